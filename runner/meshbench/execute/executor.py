"""Runs blocks on one testbed: bring a VPN up, try each trial, and take it down again."""

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

from meshbench.catalog.choice import VpnChoice
from meshbench.execute.attempt import Attempter
from meshbench.execute.conditions import Conditions
from meshbench.execute.shared import Shared
from meshbench.execute.start import bring_up
from meshbench.execute.watch import Mark, Watch
from meshbench.judge.spoiling import crowding, crowding_by_labs, leaves_room
from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.model.plan import Block, PlannedTrial
from meshbench.model.records import Attempt, MeshRecord, now
from meshbench.model.trial import Cause, Outcome, Status
from meshbench.rigs.rig import Testbed
from meshbench.vpn.leftovers import Baseline
from meshbench.vpn.mesh import Mesh
from meshbench.workloads.registry import WORKLOADS
from meshbench.workloads.support.cold_start import missing_fallback
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.work_folder import WorkFolder

MAX_ATTEMPTS = 4
MAX_STARTS = 2  # some VPNs lose a race in one start of a hundred

Due = Sequence[PlannedTrial]  # of one block


class Executor:
    """A context manager."""

    def __init__(self, testbed: Testbed, vpns: Sequence[VpnChoice], shared: Shared) -> None:
        self._shared = shared
        self._ledger, self._observer, self._machine = shared.ledger, shared.observer, shared.machine
        self._conditions = Conditions(testbed, shared)
        self._meshes = {
            (choice.name, relayed): Mesh(testbed, choice, relayed, shared.keys)
            for choice in vpns
            for relayed in (False, True)
        }
        self._work_folder = WorkFolder(testbed.hosts, shared.tools)
        self._baseline = Baseline(testbed.hosts, [name for vpn in vpns for name in vpn.programs])
        self._leftovers: list[str] = []
        self._tries = Counter[int]()  # by position, while the trial is due
        self._is_shared = False
        self._crowded: list[PlannedTrial] = []  # of this block, to be measured alone
        self._watch = Watch(testbed, shared)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._work_folder.clear()

    def prepare(self, block: Block) -> None:
        opening = None if self._shared.verified else self._watch.mark()
        self._conditions.prepare(block)
        if opening:
            self._warn_if_busy(opening)

    def run(self, block: Block, due: Due, is_shared: bool) -> Due:
        """Returns the trials that other labs left no room for."""
        self._is_shared, self._crowded = is_shared, []
        try:
            self.prepare(block)
        except MissingRequirementError:
            if is_shared:  # a check that fails beside other labs counts only if it fails alone too
                return due
            raise
        mesh = self._meshes[block.subject.name, block.network.relay is not None]
        if obstacle := self._obstacle(block, mesh):
            self._abandon(due, obstacle)
        else:
            self._run_block(mesh, due)
        if dropped := self._ledger.settle(planned.trial.cell for planned in due):
            self._observer.dropped([self._shared.plan.trials[position] for position in dropped])
        return self._crowded

    def _warn_if_busy(self, opening: Mark) -> None:
        loads = self._watch.since(opening).loads
        if busy := [load.machine for load in loads if not leaves_room(load)]:
            allowed = self._shared.plan.allow_busy
            fate = "is marked, and enters no comparison" if allowed else "is invalid"
            self._observer.warn(
                f"Other work keeps {', '.join(busy)} busy. A trial that it crowds {fate}. "
                "End that work, or measure later."
            )

    def _obstacle(self, block: Block, mesh: Mesh) -> Outcome | None:
        if problem := self._conditions.wrong_gateway:
            return Outcome(status=Status.INVALID, reason=problem)
        is_blocked = any(access.blocks_udp for access in block.network.accesses)
        lack = missing_fallback(mesh) if is_blocked else ""
        return Outcome(status=Status.UNSUPPORTED, reason=lack) if lack else None

    def _run_block(self, mesh: Mesh, due: Due) -> None:
        """A mesh that breaks is started afresh for the trials that remain."""
        failed_starts = pauses = 0
        while due:
            is_last = failed_starts + 1 >= MAX_STARTS
            with contextlib.ExitStack() as afterwards, contextlib.ExitStack() as during_the_start:
                is_timed = any(WORKLOADS[each.trial.workload].needs.times_a_start for each in due)
                start = self._machine.timed_start if is_timed else self._machine.setup
                turn = during_the_start.enter_context(start())
                afterwards.callback(mesh.down)
                mark = self._watch.mark()
                path = self._conditions.path
                record = bring_up(
                    mesh, due[0], self._work_folder, path, self._shared, is_last, turn
                )
                if self._watch.was_paused(mark) and (pauses := pauses + 1) < MAX_ATTEMPTS:
                    continue  # its deadlines and its time to connect ran through the pause
                # At once, so that no kill leaves trials without the version that they measured.
                self._keep(record)
                self._observer.started(due[0], record)
                if not record.error:
                    due = self._work(mesh, due, mark, during_the_start.close)
                elif not is_last:
                    failed_starts += 1
                else:
                    reason = f"{record.vpn} did not come up: {record.error}"
                    due = self._abandon(due, Outcome(status=Status.FAILED, reason=reason))
                during_the_start.close()
                with self._machine.setup():
                    afterwards.close()
                    self._look_for_leftovers(mesh, record)

    def _work(self, mesh: Mesh, due: Due, start: Mark, end_the_start: Callable[[], None]) -> Due:
        """Returns the trials that a broken mesh left undone."""
        while due:
            planned = due[0]
            attempter = Attempter(self._scope(mesh, planned), planned.cell)
            if attempter.is_about_the_start:
                mark, attempt = start, self._attempt(attempter, planned, start)
            else:
                end_the_start()
                with self._machine.trial(
                    planned.demand, is_retry=self._tries[planned.position] > 1
                ):
                    mark = self._watch.mark()
                    attempt = self._attempt(attempter, planned, mark)
            outcome = self._enter(planned, attempt, mark)
            is_due = planned.position in self._tries
            due = due if is_due else due[1:]
            if attempter.broke_mesh:
                self._work_folder.forget()
            # Some VPNs queue without bound, and a backlog would be the next trial's delay.
            overran = any(command.ending == "deadline" for command in attempt.commands)
            paused = attempt.interference and attempt.interference.paused_seconds
            if attempter.broke_mesh or overran or paused or outcome.status is Status.TIMEOUT:
                break
            if is_due and attempter.needs_a_new_start:
                break
        return due

    def _scope(self, mesh: Mesh, planned: PlannedTrial) -> TrialScope:
        self._observer.doing(str(planned.trial))
        self._tries[planned.position] += 1
        number, conditions = self._tries[planned.position], self._conditions
        seed = self._shared.plan.seed
        rtt_ms = conditions.rtt_ms * (2 if mesh.overlay.centre else 1)
        scope = TrialScope(
            mesh.overlay,
            self._work_folder,
            planned.trial,
            number,
            conditions.path,
            rtt_ms,
            seed,
            self._machine.timed_start,
            mesh,
        )
        if conditions.not_tuned:
            scope.facts["not_tuned"] = "; ".join(conditions.not_tuned)
        return scope

    def _attempt(self, attempter: Attempter, planned: PlannedTrial, mark: Mark) -> Attempt:
        return attempter.run(self._leftovers, lambda: self._watch.since(mark, planned.demand))

    def _enter(self, planned: PlannedTrial, attempt: Attempt, mark: Mark) -> Outcome:
        position, watch = planned.position, self._watch
        number = self._tries[position]
        in_vain = watch.stays_busy and number > 1 and bool(crowding(attempt))
        judged = self._ledger.record(position, attempt, number < MAX_ATTEMPTS and not in_vain)
        if position not in self._ledger.due:
            del self._tries[position]
            self._observer.finished(planned, judged)
            return judged.outcome
        if crowding(attempt) and not self._shared.plan.allow_busy:
            self._observer.doing("waiting for other work to end")
            watch.await_room()
        elif crowding_by_labs(attempt):
            self._machine.shrink(planned.demand.mode, mark.at, is_first=number == 1)
        if self._is_shared and judged.outcome.cause is Cause.MACHINE and number == MAX_ATTEMPTS - 1:
            del self._tries[position]
            self._crowded.append(planned)
        return judged.outcome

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
            judged = self._ledger.record(planned.position, attempt, may_retry=False)
            self._observer.finished(planned, judged)
        self._work_folder.forget()
        return []

    def _look_for_leftovers(self, mesh: Mesh, start: MeshRecord) -> None:
        known = self._leftovers
        if mesh.choice.module:
            with contextlib.suppress(HostError):  # a lost host cleans up by itself
                self._leftovers = self._baseline.additions()
        if new := [leftover for leftover in self._leftovers if leftover not in known]:
            update = {"leftovers": new, "setup_seconds": 0.0, "error": ""}
            self._keep(start.model_copy(update=update))

    def _keep(self, record: MeshRecord) -> None:
        self._ledger.writer.add_mesh(record)
        for notice in record.notices:
            self._observer.warn(notice)
