"""Makes one attempt at a trial, and records all that the checks will need."""

import time
from collections.abc import Sequence
from dataclasses import replace

from meshbench.campaign.evidence import Snapshot, evidence_between, take_snapshot
from meshbench.campaign.watch import Watch
from meshbench.errors import HostError
from meshbench.mesh import Link
from meshbench.mesh.cores import limit_cores
from meshbench.mesh.detours import detours
from meshbench.results.manifest import Layout
from meshbench.results.reading import TrialError
from meshbench.results.records import Attempt, Command, Evidence, Interference, now
from meshbench.results.trial import ALL_HOSTS, Outcome, Setting, Status
from meshbench.rigs.host import wait_until
from meshbench.workloads import WORKLOADS
from meshbench.workloads.support.proof import send_proof
from meshbench.workloads.support.stage import Stage

_DIRECT_SECONDS = 30


class Attempter:
    """After `run`, says whether the attempt deserves a retry, and whether the mesh is broken."""

    def __init__(self, stage: Stage, settings: dict[str, Setting], layout: Layout) -> None:
        self.retry = False
        self.broke_mesh = False
        self._stage = stage
        self._settings = settings
        self._layout = layout
        self._commands: list[Command] = []

    def run(self, profile_delay_ms: float, leftovers: Sequence[str], watch: Watch) -> Attempt:
        stage, mark, started, clock = self._stage, watch.mark(), now(), time.monotonic()
        evidence = fault = None
        try:
            evidence = self._measure()
            known = {
                "profile_delay_ms": profile_delay_ms,
                "other_vpns": [*evidence.other_vpns, *leftovers],
            }
            evidence = evidence.model_copy(update=known)
        except TrialError as error:
            fault, self.retry = error.outcome, error.retry
        except HostError as error:
            fault, self.broke_mesh = Outcome(status=Status.FAILED, reason=str(error)), True
        facts: dict[str, Setting] = {
            "data_plane": stage.mesh.data_plane,
            "mtu": min(end.mtu for end in stage.ends),
            "shared_cores": stage.mesh.rig.info.shared_cores,
        }
        return Attempt(
            trial=stage.trial,
            number=stage.attempt,
            started=started,
            elapsed=time.monotonic() - clock,
            settings=self._settings,
            facts=facts | stage.facts,
            commands=self._commands,
            evidence=evidence,
            interference=self._interference(watch.since(mark)),
            fault=fault,
        )

    def _measure(self) -> Evidence:
        stage, mesh = self._stage, self._stage.mesh
        workload = WORKLOADS[stage.trial.workload]
        mesh.require_alive()
        if mesh.disturbed:
            mesh.settle()
        if mesh.relay and self._layout.relay_cores:
            limit_cores(mesh.relay, mesh.daemons[mesh.relay.name], self._layout.relay_cores)
        # An answer also shows that the queues hold nothing from the last trial.
        mesh.await_answers(self._links())
        before = take_snapshot(mesh.rig, stage.ends)
        try:
            workload.run(stage, workload.options.model_validate(self._settings))
            if mesh.disturbed and not stage.overran:
                before = self._prove_restart(before)
        except TrialError:
            mesh.require_alive()  # its death would be the better explanation
            raise
        finally:
            self._commands = stage.close()
        mesh.require_alive()
        evidence = evidence_between(before, take_snapshot(mesh.rig, stage.ends), stage.ends)
        if mesh.relay:
            return evidence.model_copy(update={"relay": mesh.relay.name})
        relayed = [] if mesh.disturbed else mesh.relayed(self._links())
        return evidence.model_copy(update={"relayed": [">".join(link) for link in relayed]})

    def _prove_restart(self, before: Snapshot) -> Snapshot:
        """Returns the counters to start from, since a new tunnel's begin at zero."""
        stage, mesh, links = self._stage, self._stage.mesh, self._links()
        if not mesh.relay:  # many VPNs answer through a relay first
            wait_until(lambda: not set(links) & set(detours(mesh)), _DIRECT_SECONDS)
        anew = replace(take_snapshot(mesh.rig, stage.ends), impairment=before.impairment)
        send_proof(stage, list({frozenset(link): link for link in reversed(links)}.values()))
        return anew

    def _interference(self, seen: Interference) -> Interference:
        """Only the trial's own hosts count, and not one whose boot was the trial."""
        stage = self._stage
        if stage.mesh.rig.info.shared_cores:
            return seen
        names = {end.name for end in stage.ends} | {
            each.name for each in [stage.mesh.relay] if each
        }
        loads = [] if WORKLOADS[stage.trial.workload].needs_real_hosts else seen.loads
        return seen.model_copy(update={"loads": [each for each in loads if each.machine in names]})

    def _links(self) -> list[Link]:
        trial = self._stage.trial
        if trial.source == ALL_HOSTS:
            return self._stage.mesh.watched_links
        return [(trial.source, trial.target), (trial.target, trial.source)]
