"""Writes attempts down, and knows which trials a run still needs."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from meshbench.execute.precision import Measured, is_hopeless, precision_of
from meshbench.judge.checks import AttemptResult, judge
from meshbench.judge.spoiling import crowding
from meshbench.model.plan import Block, Plan, PlannedTrial
from meshbench.model.reading import Reading
from meshbench.model.records import Attempt, SettledCell
from meshbench.model.trial import CellKey, Outcome
from meshbench.results.folder import RunWriter
from meshbench.results.run import Run

Enough = Callable[[CellKey], bool]


class Ledger:
    def __init__(self, plan: Plan, writer: RunWriter, has_enough: Enough | None = None) -> None:
        """`has_enough` is asked about each cell before a further start is made for it."""
        self.writer = writer
        self.due = {planned.position for planned in plan.own_trials}
        self._has_enough = has_enough
        self._begun: set[int] = set()  # positions that a lab has taken on
        self._lock = threading.RLock()
        self._plan = plan
        self._trials: dict[int, list[PlannedTrial]] = defaultdict(list)  # by their block's id
        for planned in plan.trials:
            self._trials[id(planned.block)].append(planned)
        self._last_numbers: dict[int, int] = {}
        self._settled: set[CellKey] = set()
        self._values: dict[CellKey, list[Measured]] = defaultdict(list)

    def recall(self, run: Run, retry_failed: bool) -> None:
        """Take up a run where it stopped."""
        self.due = set()
        self._settled = {each.cell for each in run.settled}
        for result in run.results():
            position = result.planned.position
            status, last = result.outcome.status, result.attempts[-1:]
            cut_short = not result.files or any(not each.final for each in last)
            if cut_short or (retry_failed and status.spoils_run):
                self.due.add(position)
                self._last_numbers[position] = result.last_number
            else:
                self._keep(position, result.outcome, result.reading, last)

    def due_blocks(self) -> list[Block]:
        return [
            own[0].block
            for own in self._trials.values()
            if any(e.position in self.due for e in own)
        ]

    def take(self, block: Block) -> list[PlannedTrial]:
        """Those of its trials that are still wanted. Cells may have reached their precision."""
        with self._lock:
            due = [
                e for e in self._trials[id(block)] if e.position in self.due and self._is_wanted(e)
            ]
            self._begun.update(planned.position for planned in due)
        return due

    def record(self, position: int, attempt: Attempt, may_retry: bool) -> AttemptResult:
        """The trial stays due if another attempt should follow."""
        judged = judge(attempt)
        final = not (may_retry and judged.outcome.deserves_retry)
        number = self._last_numbers[position] = self._last_numbers.get(position, 0) + 1
        update = {"number": number, "outcome": judged.outcome, "final": final}
        self.writer.add_attempt(position, attempt.model_copy(update=update))
        with self._lock:
            if final:
                self.due.discard(position)
                del self._last_numbers[position]
                self._keep(position, judged.outcome, judged.reading, [attempt])
        return judged

    def settle(self, cells: Iterable[CellKey]) -> list[int]:
        """Under --precision, drops the remaining trials of those that need no more."""
        dropped = []
        with self._lock:
            for cell in sorted(set(cells) - self._settled) if self._plan.precision else []:
                reached = precision_of(cell.workload, self._values[cell])
                hopeless = is_hopeless(cell.workload, self._values[cell])
                if hopeless or reached <= (self._plan.precision or 0):
                    dropped += self._drop(cell, None if hopeless else reached)
        return dropped

    def _is_wanted(self, planned: PlannedTrial) -> bool:
        if self._has_enough and self._has_enough(planned.trial.cell):
            self._drop(planned.trial.cell, None)
        return planned.position in self.due

    def _drop(self, cell: CellKey, precision: float | None) -> list[int]:
        untried = (n for n in self.due - self._begun if not self._last_numbers.get(n))
        rest = sorted(n for n in untried if self._plan.trials[n].trial.cell == cell)
        self.writer.add_settled(SettledCell(cell=cell, precision=precision, skipped=rest))
        self._settled.add(cell)
        self.due.difference_update(rest)
        return rest

    def _keep(
        self, position: int, outcome: Outcome, reading: Reading | None, last: Sequence[Attempt]
    ) -> None:
        if self._plan.precision:
            planned, is_crowded = self._plan.trials[position], any(map(crowding, last))
            measured = Measured.of(planned.block.number, outcome, reading, is_crowded)
            self._values[planned.trial.cell].append(measured)
