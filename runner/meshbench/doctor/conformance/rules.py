"""Puts one VPN through each rule in turn."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import Module
from meshbench.doctor.conformance.contacts import ContactWatch, undeclared
from meshbench.doctor.conformance.leaks import find_leaks
from meshbench.doctor.conformance.links import path_faults, size_faults
from meshbench.doctor.conformance.remains import processes_and_files
from meshbench.model.errors import HostError
from meshbench.rigs.rig import Testbed
from meshbench.vpn.builds import identify_build
from meshbench.vpn.detours import detours
from meshbench.vpn.leftovers import Baseline
from meshbench.vpn.mesh import Mesh

RuleStatus = Literal["passed", "failed", "not checked", "not declared"]

# Long enough for what a daemon does at start, also if it meshed at once.
_SHORTEST_WATCH_SECONDS = 3
# A run repeats a failed start once. A module that fails most starts seldom passes so many.
_FURTHER_STARTS, _TOLERATED_FAILURES = 5, 1


@dataclass(frozen=True)
class RuleResult:
    rule: str
    outcome: RuleStatus
    details: Sequence[str] = ()


class ConformanceCheck:
    """One VPN in an open lab."""

    def __init__(self, lab: Testbed, choice: VpnChoice, module: Module) -> None:
        self._hosts = lab.hosts
        self._vpn = module.vpn
        self._mesh = Mesh(lab, choice)
        self._logs = {host.name: "" for host in lab.hosts}
        self._version = ""

    def rule_results(self) -> Iterator[RuleResult]:
        """Each rule's, as soon as it is known."""
        mesh = self._mesh
        before = processes_and_files(self._hosts)
        watch = ContactWatch(self._hosts)
        baseline = Baseline(self._hosts, programs=[])
        began = time.monotonic()
        try:
            meshes = self._judge("meshes", self._bring_up)
            yield meshes
            is_up = is_sound = meshes.outcome == "passed"
            for rule, find_faults in (
                ("full-size", lambda: size_faults(mesh)),
                ("direct", lambda: path_faults(mesh)),
                ("restart", self._restart),
            ):
                found = self._judge(rule, find_faults) if is_up else RuleResult(rule, "not checked")
                is_sound &= found.outcome == "passed"
                yield found
            time.sleep(max(0, began + _SHORTEST_WATCH_SECONDS - time.monotonic()))
            for name in mesh.daemons:
                self._keep_log(name)
            nodes = [daemons.node for daemons in mesh.daemons.values()]
            leaked = find_leaks(mesh.secrets, self._vpn, nodes, self._logs.values(), self._version)
            was_deployed = bool(mesh.daemons)
            yield self._judge_starts() if is_sound else RuleResult("starts", "not checked")
        finally:
            mesh.down()
        seen = watch.finish()
        remains = sorted(processes_and_files(self._hosts) - before)
        for result in (
            self._judge_contacts(seen),
            self._judge("leftovers", lambda: baseline.additions() + remains),
            self._judge("secrets", lambda: leaked),
        ):
            yield result if was_deployed else RuleResult(result.rule, "not checked")

    def logs(self) -> dict[str, str]:
        """By host, with keys masked."""
        return {name: self._mesh.scrub(log) for name, log in self._logs.items()}

    def _judge(self, rule: str, find_faults: Callable[[], Sequence[str]]) -> RuleResult:
        try:
            faults = find_faults()
        except HostError as error:
            faults = [self._mesh.scrub(str(error))]
        return RuleResult(rule, "failed" if faults else "passed", faults)

    def _judge_starts(self) -> RuleResult:
        faults = []
        for number in range(2, 2 + _FURTHER_STARTS):
            self._mesh.down()
            faults += [f"start {number}: {fault}" for fault in self._start_faults()[:1]]
            if len(faults) > _TOLERATED_FAILURES:
                return RuleResult("starts", "failed", faults)
        return RuleResult("starts", "passed", faults)

    def _start_faults(self) -> list[str]:
        try:
            self._mesh.up()
            return [f"{a}>{b} went through another host" for a, b in detours(self._mesh)]
        except HostError as error:
            return [str(error)]

    def _judge_contacts(self, seen: set[str]) -> RuleResult:
        if unknown := undeclared(seen, self._vpn.contacts):
            faults = [f"it tried to reach {contact}, which is not declared" for contact in unknown]
            return RuleResult("contacts", "failed", faults)
        declared = [f"it tried to reach {', '.join(sorted(seen))}, as declared"] if seen else []
        return RuleResult("contacts", "passed", declared)

    def _bring_up(self) -> list[str]:
        mesh = self._mesh
        mesh.up()
        carriers = mesh.choice.carriers(mesh.data_plane)
        build = identify_build(self._vpn, self._hosts, mesh.daemons, carriers, masked=False)
        self._version = build.version
        return []

    def _restart(self) -> list[str]:
        """The hub and one other, in turn, so that their peers hold stale sessions."""
        for host in (self._hosts[-1], self._hosts[0]):
            self._mesh.outlast_handshakes()
            self._mesh.daemons[host.name].stop(kill=True)
            self._keep_log(host.name)
            self._mesh.start_on(host.name)
            self._mesh.await_mesh()
        return []

    def _keep_log(self, name: str) -> None:
        """Not `Mesh.log`, which hides the keys that are looked for."""
        host = next(host for host in self._hosts if host.name == name)
        log = host.run(self._mesh.daemons[name].command("log")).stdout
        self._logs[name] += log.decode(errors="replace")
