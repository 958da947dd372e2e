"""How long a mesh takes from a standstill until every host has heard from every other."""

import time

from meshbench.model.demand import WAITING, Demand
from meshbench.model.reading import Reading, Series, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Status
from meshbench.network.path import Path
from meshbench.system.host import Job, in_parallel
from meshbench.system.tools import PYTHON
from meshbench.vpn.contact import Endpoint
from meshbench.workloads.base import Needs, Options, Seconds, Workload
from meshbench.workloads.support.output import (
    Amount,
    Count,
    Printed,
    commands_of,
    last_json_line,
    require_possible_time,
)
from meshbench.workloads.support.scope import TrialScope

_ROLE = "roll call"


class FullMeshOptions(Options):
    limit: Seconds = 120


class _PingAll(Printed):
    peers: Count
    answers: list[Amount]  # seconds after it was ready


class FullMesh(Workload[FullMeshOptions]):
    name = "full-mesh"
    title = "Full mesh"
    description = "Time from starting the VPN on all hosts until each has heard from every other"
    options = FullMeshOptions
    headline = "mesh_time"
    needs = Needs.RESTART
    toolsets = ((PYTHON,),)
    links = "all"
    restarted_share = 0.7
    only_when_named = True

    def estimate(self, options: FullMeshOptions) -> float:
        return 0.2

    def demand(self, options: FullMeshOptions, path: Path) -> Demand:
        return WAITING

    def run(self, scope: TrialScope, options: FullMeshOptions) -> None:
        mesh = scope.mesh
        hub, *others = (host.name for host in mesh.testbed.hosts)
        mesh.disturbed = True
        in_parallel(lambda host: mesh.daemons[host].stop(), others)
        mesh.daemons[hub].stop()

        def call(end: Endpoint) -> tuple[Job, float]:
            peers = [other.address for other in scope.ends if other is not end]
            probe = scope.probe(end, "ping_all", end.interface, *peers)
            job = scope.start(end, _ROLE, probe, options.limit)
            scope.await_ready(job, _ROLE, job.output)
            return job, time.monotonic()

        with scope.staggered():
            try:
                calls = in_parallel(call, scope.ends)
            finally:
                started = time.monotonic()
                mesh.start_on(hub)
                in_parallel(mesh.start_on, others)
            scope.facts["head_starts"] = " ".join(
                f"{job.host.name}={started - ready:.3f}" for job, ready in calls
            )
            for job, _ in calls:
                scope.finish(job)

    def parse(self, attempt: Attempt, options: FullMeshOptions) -> Reading:
        try:
            pairs = (each.split("=") for each in str(attempt.facts["head_starts"]).split())
            head_starts = {host: float(seconds) for host, seconds in pairs}
            commands = {command.host: command for command in commands_of(attempt, _ROLE)}
            calls = {h: last_json_line(commands[h], "the roll call", _PingAll) for h in head_starts}
        except (KeyError, ValueError) as error:
            raise TrialError(Status.FAILED, "the record lacks a host's roll call") from error
        times = sorted(t - head_starts[host] for host, call in calls.items() for t in call.answers)
        wanted = sum(call.peers for call in calls.values())
        if len(times) < wanted or not times:
            reason = f"{len(times)} of {wanted} links had answered after {options.limit:g} s"
            raise TrialError(Status.TIMEOUT, reason)
        for host, call in calls.items():
            require_possible_time(commands[host], "the roll call", max(call.answers, default=0))
        if times[0] < 0:
            raise TrialError(Status.INVALID, "a link answered while its VPN was stopped")
        share = [(seconds, 100 * n / wanted) for n, seconds in enumerate(times, start=1)]
        return Reading({"mesh_time": times[-1]}, series=[Series("links_up", share)])
