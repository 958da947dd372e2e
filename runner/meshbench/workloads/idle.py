"""What a VPN costs while nobody uses it, and how soon it answers after that."""

import time
from statistics import fmean
from typing import Annotated

from pydantic import Field

from meshbench.model.access import HOME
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
    Span,
    command_of,
    commands_of,
    json_lines,
    last_json_line,
)
from meshbench.workloads.support.path_meter import METER, Metered, PathMeter, meter_interval
from meshbench.workloads.support.scope import TrialScope

_COUNTER, _SAMPLER = "packet counter", "idle sampler"
_PAST_THE_TIMEOUT = 5
_POLL_SECONDS = 0.25
_DAY_SECONDS, _MIB = 86400, 2**20


class IdleOptions(Options):
    # Two whole cycles of the commonest rekeying, which comes every 125 s.
    duration: Seconds = 250
    settle: Annotated[float, Field(ge=0, le=3600)] = 60  # some stay lively for a while after use
    limit: Seconds = 120


class _Counted(Printed):
    seconds: Span
    packets: Count
    bytes: Count


class _Usage(Printed):
    time: Amount
    cpu_seconds: Amount | None
    resident_bytes: Count | None


class Idle(Workload[IdleOptions]):
    name = "idle"
    title = "At rest"
    description = "Traffic, CPU and memory of an unused mesh, and the time that it takes to wake"
    options = IdleOptions
    headline = "idle_traffic"
    needs = Needs.OWN_START
    toolsets = ((PYTHON,),)
    lengths = ("duration", "settle", "limit")
    links = "members"
    only_when_named = True

    def nat(self, options: IdleOptions) -> str:
        return HOME

    def suits_bare_link(self, options: IdleOptions) -> bool:
        return False

    def estimate(self, options: IdleOptions) -> float:
        return max(options.settle + options.duration, 120 + _PAST_THE_TIMEOUT) + 1

    def demand(self, options: IdleOptions, path: Path) -> Demand:
        return WAITING

    def run(self, scope: TrialScope, options: IdleOptions) -> None:
        overlay, fell_silent = scope.overlay, time.monotonic()
        hub, *members = overlay.testbed.hosts
        _rest(scope, fell_silent + options.settle)
        watchers = in_parallel(lambda h: _watch(scope, overlay.ends[h.name], options), members)
        _rest(scope, time.monotonic() + options.duration)
        in_parallel(Job.stop, [job for jobs in watchers for job in jobs])

        timeout = max((access.mapping_seconds for access in overlay.testbed.accesses), default=0)
        _rest(scope, fell_silent + (timeout and timeout + _PAST_THE_TIMEOUT))
        scope.facts["silence"] = round(time.monotonic() - fell_silent)
        ends, interval = (scope.source, scope.target), meter_interval(scope.path)
        meter = PathMeter(scope.work_folder, ends, hub, options.limit, interval)
        scope.adopt(meter.job)
        while meter.read().first_reply is None and meter.clock < options.limit + _POLL_SECONDS:
            meter.sleep_until(meter.clock + _POLL_SECONDS, overlay.require_alive)

    def parse(self, attempt: Attempt, options: IdleOptions) -> Reading:
        counted = {
            command.host: last_json_line(command, f"the {_COUNTER}", _Counted)
            for command in commands_of(attempt, _COUNTER)
        }
        if not counted:
            raise TrialError(Status.FAILED, f"the {_COUNTER} never ran")
        daily = {host: e.bytes / e.seconds * _DAY_SECONDS / 1e6 for host, e in counted.items()}
        packets = fmean(60 * each.packets / each.seconds for each in counted.values())
        reading = Reading({"idle_traffic": fmean(daily.values()), "idle_packets": packets})
        reading.series += [
            Series("idle_traffic", [(counted[host].seconds, mb)], host)
            for host, mb in daily.items()
        ]
        _add_usage(attempt, reading)
        woke = Metered.parse(command_of(attempt, METER).stdout).first_reply
        if woke is None:
            reading.exceeded["wake_time"] = options.limit
        else:
            reading.metrics["wake_time"] = woke
        return reading


def _rest(scope: TrialScope, until: float) -> None:
    while (left := until - time.monotonic()) > 0:
        scope.overlay.require_alive()
        time.sleep(min(left, 2))


def _watch(scope: TrialScope, end: Endpoint, options: IdleOptions) -> list[Job]:
    """Only the mesh's own hosts count: in the lab, no attempt to call home gets an answer."""
    testbed = scope.overlay.testbed
    others = [
        p for host in testbed.hosts if host is not end.host for p in host.placement.sends_from
    ]
    others += testbed.beacon.addresses if testbed.beacon else []
    pids = scope.overlay.pids(end.name)
    commands = {
        _COUNTER: scope.probe(end, "idle_counter", end.host.interface, ",".join(others)),
        _SAMPLER: scope.probe(end, "resources", f"every={options.duration / 5}", *pids),
    }
    deadline = options.duration + 4 * scope.patience
    jobs = {role: scope.start(end, role, argv, deadline) for role, argv in commands.items()}
    for role, job in jobs.items():
        scope.await_ready(job, role, job.output)
    return list(jobs.values())


def _add_usage(attempt: Attempt, reading: Reading) -> None:
    cores, peaks = [], []
    for sampler in commands_of(attempt, _SAMPLER):
        samples = list(json_lines(sampler.stdout, _Usage))
        used = [(e.time, e.cpu_seconds) for e in samples if e.cpu_seconds is not None]
        is_whole = len(used) == len(samples) > 1 and used[-1][0] > used[0][0]
        if attempt.facts.get("data_plane") != "userspace" or not is_whole:
            reason = f"the VPN on {sampler.host} works in the kernel, or its processes changed"
            reading.unavailable |= dict.fromkeys(("vpn_cpu", "vpn_memory"), reason)
            return
        cores.append((used[-1][1] - used[0][1]) / (used[-1][0] - used[0][0]))
        peaks += [(sample.resident_bytes or 0) / _MIB for sample in samples]
    if cores:
        reading.metrics |= {"vpn_cpu": sum(cores), "vpn_memory": max(peaks)}
