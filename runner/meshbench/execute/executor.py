"""Runs blocks on one testbed: bring a VPN up, try each trial, and take it down again."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from meshbench.catalog.choice import VpnChoice
from meshbench.execute.attempt import Attempter
from meshbench.execute.conditions import Conditions
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.watch import Mark, Watch
from meshbench.judge.spoiling import crowding, leaves_room
from meshbench.model.errors import HostError
from meshbench.model.plan import Block, Plan, PlannedTrial
from meshbench.model.records import Attempt, Load, MeshRecord, now
from meshbench.model.trial import ALL_HOSTS, Outcome, Status
from meshbench.rigs.rig import Testbed
from meshbench.system.tools import Tool
from meshbench.vpn.builds import Build, identify_build
from meshbench.vpn.detours import detours
from meshbench.vpn.leftovers import Baseline
from meshbench.vpn.mesh import Mesh
from meshbench.workloads.registry import WORKLOADS
from meshbench.workloads.support.cold_start import missing_fallback, start_behind_nat, traversal_of
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.work_folder import WorkFolder

MAX_ATTEMPTS = 4
MAX_STARTS = 2  # some VPNs lose a race in one start of a hundred

Due = Sequence[PlannedTrial]  # of one block


class Executor:
    def __init__(
        self,
        testbed: Testbed,
        plan: Plan,
        vpns: Sequence[VpnChoice],
        tools: Mapping[str, Sequence[Tool]],
        ledger: Ledger,
        observer: Observer,
    ) -> None:
        self._testbed = testbed
        self._plan = plan
        self._ledger = ledger
        self._observer = observer
        self._conditions = Conditions(testbed, plan.seed, ledger.writer, observer)
        self._meshes = {
            (choice.name, relayed): Mesh(testbed, choice, through_hub=relayed)
            for choice in vpns
            for relayed in (False, True)
        }
        self._builds: dict[str, Build] = {}
        self._work_folder = WorkFolder(testbed.hosts, tools)
        self._baseline = Baseline(testbed.hosts, [name for each in vpns for name in each.programs])
        self._leftovers: list[str] = []
        self._tries = Counter[int]()  # by position, while the trial is due
        self._watch = Watch(testbed, plan.allow_busy)

    def run(self, blocks: Iterable[tuple[Block, Due]]) -> None:
        with self._watch, contextlib.ExitStack() as afterwards:
            afterwards.callback(self._work_folder.clear)
            opening: Mark | None = self._watch.mark()
            for block, due in blocks:
                self._conditions.prepare(block, due[0].trial.repeat)
                if opening:
                    self._warn_if_busy(self._watch.since(opening).loads)
                    opening = None
                self._run_block(block, due)
                if dropped := self._ledger.settle(planned.trial.cell for planned in due):
                    self._observer.dropped([self._plan.trials[position] for position in dropped])

    def _warn_if_busy(self, loads: Sequence[Load]) -> None:
        if busy := [each.machine for each in loads if not leaves_room(each)]:
            fate = "is marked, and enters no comparison" if self._plan.allow_busy else "is invalid"
            self._observer.warn(
                f"Other work keeps {', '.join(busy)} busy. A trial that it crowds {fate}. "
                "End that work, or measure later."
            )

    def _run_block(self, block: Block, due: Due) -> None:
        """A mesh that breaks is started afresh for the trials that remain."""
        mesh = self._meshes[block.subject.name, block.network.relay is not None]
        if obstacle := self._obstacle(block, mesh):
            self._abandon(due, obstacle)
            return
        failed_starts = pauses = 0
        while due:
            is_last = failed_starts + 1 >= MAX_STARTS
            try:
                mark = self._watch.mark()
                record = self._bring_up(mesh, due[0], is_last)
                if self._watch.since(mark).paused_seconds and (pauses := pauses + 1) < MAX_ATTEMPTS:
                    continue  # its deadlines and its time to connect ran through the pause
                # At once, so that no kill leaves trials without the version that they measured.
                self._keep(record)
                if not record.error:
                    due = self._work(mesh, due, mark)
                elif not is_last:
                    failed_starts += 1
                else:
                    reason = f"{record.vpn} did not come up: {record.error}"
                    due = self._abandon(due, Outcome(status=Status.FAILED, reason=reason))
            finally:
                mesh.down()
            self._look_for_leftovers(mesh, record)

    def _obstacle(self, block: Block, mesh: Mesh) -> Outcome | None:
        if problem := self._conditions.wrong_gateway:
            return Outcome(status=Status.INVALID, reason=problem)
        if any(each.blocks_udp for each in block.network.accesses) and (
            lack := missing_fallback(mesh)
        ):
            return Outcome(status=Status.UNSUPPORTED, reason=lack)
        return None

    def _start(self, mesh: Mesh, first: PlannedTrial) -> None:
        if not mesh.is_behind_nat:
            mesh.up()
            return
        source, target = first.trial.source, first.trial.target
        if source == ALL_HOSTS:
            source, target, *_ = mesh.measured_hosts
        workload = WORKLOADS[first.cell.case.workload]
        limit = workload.start_limit(workload.options.model_validate(first.cell.case.settings))
        rtt_seconds = self._conditions.rtt_ms / 1e3
        start_behind_nat(
            mesh, self._work_folder, (source, target), rtt_seconds, traversal_of(mesh, limit)
        )

    def _bring_up(self, mesh: Mesh, first: PlannedTrial, is_last: bool) -> MeshRecord:
        choice, started, clock = mesh.choice, now(), time.monotonic()
        self._observer.doing(f"starting {choice.name}")
        userspace, error = False, ""
        try:
            self._start(mesh, first)
            userspace = mesh.data_plane == "userspace"
            if choice.module and choice.name not in self._builds:
                self._builds[choice.name] = identify_build(
                    choice.module.vpn,
                    self._testbed.hosts,
                    mesh.daemons,
                    userspace,
                    choice.hub_programs,
                )
            # After the last start, the checks spoil only the trials on such a link.
            if choice.module and not mesh.relay and not is_last and (links := detours(mesh)):
                error = f"it sent {', '.join(map('>'.join, links))} through another host"
        except HostError as failure:
            error = str(failure)
        build = self._builds.get(choice.name, Build("", {}))
        fell_back = userspace and choice.module and choice.module.vpn.kernel
        return MeshRecord(
            vpn=choice.name,
            profile=first.trial.profile,
            repeat=first.trial.repeat,
            started=started,
            setup_seconds=time.monotonic() - clock,
            title=choice.subject.title + (" (userspace)" if fell_back else ""),
            version=build.version,
            binaries=build.binaries,
            data_plane=mesh.data_plane,
            mtu=min((end.mtu for end in mesh.ends.values()), default=None),
            family=choice.module.vpn.family if choice.module else 4,
            error=error,
        )

    def _work(self, mesh: Mesh, due: Due, start: Mark) -> Due:
        """Returns the trials that a broken mesh left undone."""
        conditions, ledger, watch = self._conditions, self._ledger, self._watch
        while due:
            position, planned = due[0].position, due[0]
            self._observer.doing(str(planned.trial))
            self._tries[position] += 1
            number = self._tries[position]
            scope = TrialScope(
                mesh, self._work_folder, planned.trial, number, conditions.rtt_ms, self._plan.seed
            )
            if conditions.not_tuned:
                scope.facts["not_tuned"] = "; ".join(conditions.not_tuned)
            attempter = Attempter(scope, planned.cell)
            attempt = attempter.run(self._leftovers, watch, start)
            in_vain = watch.stays_busy and number > 1 and bool(crowding(attempt))
            may_retry = number < MAX_ATTEMPTS and not in_vain
            ruling = ledger.record(position, attempt, may_retry)
            if position not in ledger.due:
                del self._tries[position]
                self._observer.finished(planned, ruling)
                due = due[1:]
            elif crowding(attempt) and not watch.allow_busy:
                self._observer.doing("waiting for other work to end")
                watch.await_room()
            if attempter.broke_mesh:
                self._work_folder.forget()
            # Some VPNs queue without bound, and a backlog would be the next trial's delay.
            overran = any(command.ending == "deadline" for command in attempt.commands)
            paused = attempt.interference and attempt.interference.paused_seconds
            if position in ledger.due and attempter.needs_a_new_start:
                break
            if attempter.broke_mesh or overran or paused or ruling.outcome.status is Status.TIMEOUT:
                break
        return due

    def _abandon(self, due: Due, fault: Outcome) -> Due:
        for planned in due:
            attempt = Attempt(
                trial=planned.trial,
                number=1,
                started=now(),
                elapsed=0,
                settings=planned.cell.case.settings,
                fault=fault,
            )
            ruling = self._ledger.record(planned.position, attempt, may_retry=False)
            self._observer.finished(planned, ruling)
        self._work_folder.forget()
        return []

    def _look_for_leftovers(self, mesh: Mesh, start: MeshRecord) -> None:
        known = self._leftovers
        if mesh.choice.module:
            with contextlib.suppress(HostError):  # a lost host cleans up by itself
                self._leftovers = self._baseline.additions()
        if new := [each for each in self._leftovers if each not in known]:
            update = {"leftovers": new, "setup_seconds": 0.0, "error": ""}
            self._keep(start.model_copy(update=update))

    def _keep(self, record: MeshRecord) -> None:
        self._ledger.writer.add_mesh(record)
        for notice in record.notices:
            self._observer.warn(notice)
