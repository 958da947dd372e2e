"""Makes one attempt at a trial, and records all that the checks will need."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from meshbench.execute.evidence import Snapshot, evidence_between, take_snapshot
from meshbench.model.errors import HostError
from meshbench.model.events import RebootHost
from meshbench.model.network import Link
from meshbench.model.plan import Cell
from meshbench.model.reading import TrialError
from meshbench.model.records import Attempt, Command, Evidence, Interference, now
from meshbench.model.settings import Setting
from meshbench.model.trial import ALL_HOSTS, DIRECT, Outcome, Status
from meshbench.system.host import wait_until
from meshbench.vpn.cores import limit_cores
from meshbench.vpn.detours import detours
from meshbench.workloads.base import Needs
from meshbench.workloads.registry import WORKLOADS
from meshbench.workloads.support.proof import send_proof
from meshbench.workloads.support.scope import TrialScope

_DIRECT_SECONDS = 30


class Attempter:
    """After `run`, says whether the mesh is broken."""

    def __init__(self, scope: TrialScope, cell: Cell) -> None:
        self.broke_mesh = False
        self._scope = scope
        self._cell = cell
        self._workload = WORKLOADS[cell.case.workload]
        self._commands: list[Command] = []

    @property
    def needs_a_new_start(self) -> bool:
        """To be tried again."""
        return self._workload.needs.has_own_start or self._is_unreachable

    @property
    def _is_unreachable(self) -> bool:
        start = self._scope.mesh.cold_start
        return bool(start and start.unreachable)

    @property
    def is_about_the_start(self) -> bool:
        return self._workload.needs is Needs.COLD_START or self._is_unreachable

    def run(self, leftovers: Sequence[str], interference: Callable[[], Interference]) -> Attempt:
        scope, started, clock = self._scope, now(), time.monotonic()
        directions = self._cell.network.impairment.directions
        evidence = fault = None
        try:
            evidence = self._measure()
            known = {
                "profile_delay_ms": sum(direction.delay_ms for direction in directions) / 2,
                "profile_corrupt": sum(direction.corrupt for direction in directions) / 2,
                "other_vpns": [*evidence.other_vpns, *leftovers],
            }
            evidence = evidence.model_copy(update=known)
        except TrialError as error:
            fault = error.outcome
        except HostError as error:
            fault, self.broke_mesh = Outcome(status=Status.FAILED, reason=str(error)), True
        facts: dict[str, Setting] = {
            "data_plane": scope.mesh.data_plane,
            "shared_cores": scope.mesh.testbed.info.shared_cores,
        }
        if not self._is_unreachable:
            facts["mtu"] = min(end.mtu for end in scope.ends)
        return Attempt(
            trial=scope.trial,
            number=scope.attempt,
            started=started,
            elapsed=time.monotonic() - clock,
            settings=self._cell.case.settings,
            facts=facts | scope.facts,
            commands=self._commands,
            evidence=evidence,
            interference=self._interference(interference()),
            fault=fault,
        )

    def _measure(self) -> Evidence:
        scope, mesh = self._scope, self._scope.mesh
        workload, relay = self._workload, self._cell.network.relay
        mesh.require_alive()
        if (start := mesh.cold_start) and start.unreachable:
            self._commands = [start.meter] if start.meter else []
            scope.facts["waited"] = round(start.waited, 1)
            raise TrialError(Status.UNREACHABLE, start.unreachable)
        if start:
            scope.facts["path_at_start"] = start.path
        if mesh.disturbed:
            mesh.await_mesh()
        if mesh.overlay.relay and relay and relay.cores:
            limit_cores(mesh.overlay.relay, mesh.daemons[relay.name], relay.cores)
        # An answer also shows that the queues hold nothing from the last trial.
        mesh.await_answers(self._links())
        before = take_snapshot(mesh.testbed, scope.ends)
        try:
            workload.run(scope, workload.options.model_validate(self._cell.case.settings))
            if mesh.disturbed and not scope.overran:
                before = self._prove_restart(before)
        except TrialError:
            mesh.require_alive()  # its death would be the better explanation
            raise
        finally:
            self._commands = scope.close()
        mesh.require_alive()
        evidence = evidence_between(before, take_snapshot(mesh.testbed, scope.ends), scope.ends)
        if mesh.overlay.relay:
            role = "hub" if mesh.is_behind_nat else "relay"
            return evidence.model_copy(update={role: mesh.overlay.relay.name})
        if mesh.overlay.centre:
            return evidence.model_copy(update={"relay": mesh.overlay.centre.name})
        relayed = [] if mesh.disturbed else mesh.relayed(self._links())
        return evidence.model_copy(update={"relayed": [">".join(link) for link in relayed]})

    def _prove_restart(self, before: Snapshot) -> Snapshot:
        """Returns the counters to start from, since a new tunnel's begin at zero."""
        scope, mesh, links = self._scope, self._scope.mesh, self._links()
        mesh.read_ends_again()
        was_direct = mesh.cold_start.path == DIRECT if mesh.cold_start else not mesh.overlay.relay
        if was_direct:  # many VPNs answer through a relay first
            wait_until(lambda: not set(links) & set(detours(mesh)), _DIRECT_SECONDS)
        anew = replace(take_snapshot(mesh.testbed, scope.ends), impairment=before.impairment)
        send_proof(scope, list({frozenset(link): link for link in reversed(links)}.values()))
        return anew

    def _interference(self, seen: Interference) -> Interference:
        """Only the trial's own hosts count, and not one whose boot was the trial."""
        scope = self._scope
        if scope.mesh.testbed.info.shared_cores:
            return seen
        names = {*scope.end_names, *(each.name for each in [scope.overlay.relay] if each)}
        loads = [] if RebootHost in self._workload.events else seen.loads
        return seen.model_copy(update={"loads": [load for load in loads if load.machine in names]})

    def _links(self) -> list[Link]:
        trial = self._scope.trial
        if trial.source == ALL_HOSTS:
            return self._scope.overlay.watched_links
        return [(trial.source, trial.target), (trial.target, trial.source)]
