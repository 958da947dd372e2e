"""Follows a gate's run, and says when a cell needs no more starts."""

import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from meshbench.judge.checks import Ruling
from meshbench.model.metrics import headline_metric, metric_info, overdue
from meshbench.model.plan import Plan, PlannedTrial
from meshbench.model.records import MeshRecord
from meshbench.model.trial import DEFAULT_TUNING, CellKey, Status
from meshbench.workloads.registry import WORKLOADS
from meshbench_analysis.evidence.verdicts import RISK
from meshbench_analysis.gate.decisions import (
    Decision,
    GateAnswer,
    StartResult,
    decide_cell,
    decide_expectation,
)
from meshbench_analysis.text import distinct

Place = tuple[str, ...]  # a cell without its VPN
Covers = Callable[[PlannedTrial], bool]


@dataclass(frozen=True)
class Bound:
    name: str
    covers: Covers
    metric: str
    bounds: tuple[float, float]


@dataclass
class Question:
    place: Place
    bound: Bound | None  # none: is the new build worse than the old?
    metric: str = ""
    decision: Decision = field(
        default=Decision(GateAnswer.UNDECIDED, "it has not been measured", 0)
    )

    @property
    def title(self) -> str:
        profile, tuning, workload, variant = self.place
        cell = " ".join(
            distinct([workload, variant, f"at {profile}", tuning * (tuning != DEFAULT_TUNING)])
        )
        return f"{self.bound.name} ({cell})" if self.bound else cell


class Referee:
    def __init__(
        self,
        builds: tuple[str, str],
        is_compared: Covers,
        bounds: Sequence[Bound],
        threshold: float,
        budget: float,
    ) -> None:
        """`builds` are the names of the old and the new, and `budget` is in seconds."""
        self.questions: list[Question] = []
        self.threshold = threshold
        self._old, self._new = builds
        self._is_compared = is_compared
        self._bounds = bounds
        self._deadline = time.monotonic() + budget
        self._lock = threading.Lock()
        self._planned: dict[tuple[tuple[str, ...], int], list[PlannedTrial]] = defaultdict(list)
        self._rulings: dict[int, Ruling] = {}  # by position
        self._failed_starts: dict[int, str] = {}  # by block

    @property
    def answer(self) -> GateAnswer:
        answers = {each.decision.answer for each in self.questions}
        return next(
            each
            for each in (GateAnswer.FAIL, GateAnswer.UNDECIDED, GateAnswer.PASS)
            if each in answers
        )

    def begin(self, plan: Plan) -> None:
        for planned in plan.trials:
            self._planned[planned.trial.cell, planned.trial.repeat].append(planned)
        places = {each.trial.cell[1:]: each for each in plan.trials}
        for place, planned in sorted(places.items()):
            asked = [None] * self._is_compared(planned) + [
                b for b in self._bounds if b.covers(planned)
            ]
            self.questions += [Question(place, bound) for bound in asked]

    def has_enough(self, cell: CellKey) -> bool:
        still_open = (
            each for each in self.questions if each.decision.answer is GateAnswer.UNDECIDED
        )
        wanting = [
            e for e in still_open if e.place == cell[1:] and (cell[0] == self._new or not e.bound)
        ]
        return not wanting or time.monotonic() > self._deadline

    def started(self, planned: PlannedTrial, record: MeshRecord) -> None:
        if record.error:  # a second start may well hide it from the trials
            self._failed_starts[planned.block.number] = f"a start failed: {record.error}"

    def finished(self, planned: PlannedTrial, ruling: Ruling) -> None:
        with self._lock:
            self._rulings[planned.position] = ruling
            for question in self.questions:
                if question.place == planned.trial.cell[1:]:
                    self._look(question)

    def _look(self, question: Question) -> None:
        """Repeat by repeat, as planned: those that end first are not a fair sample."""
        builds = [self._new] if question.bound else [self._old, self._new]
        rows: list[list[StartResult]] = []
        risk, repeat = RISK / len(self.questions), 1
        while question.decision.answer is GateAnswer.UNDECIDED:
            sides = [self._planned.get(((b, *question.place), repeat), []) for b in builds]
            if not all(side and all(t.position in self._rulings for t in side) for side in sides):
                return
            repeat += 1
            row = [each for side in sides if (each := self._result(side))]
            if len(row) < len(builds):
                continue
            rows.append(row)
            if len(rows) <= question.decision.starts:
                continue
            if bound := question.bound:
                question.metric = bound.metric
                starts = [new for (new,) in rows]
                question.decision = decide_expectation(starts, bound.metric, bound.bounds, risk)
            else:
                measured = distinct(name for each in rows for side in each for name in side.metrics)
                question.metric = _ranking_metric(question.place[2], measured)
                pairs = [(old, new) for old, new in rows]
                question.decision = decide_cell(pairs, question.metric, self.threshold, risk)

    def _result(self, trials: Sequence[PlannedTrial]) -> StartResult | None:
        """None if it says nothing of the build: the machine spoiled it, or cannot run it."""
        rulings = [self._rulings[each.position] for each in trials]
        statuses = {each.outcome.status for each in rulings}
        if statuses <= {Status.INVALID, Status.UNSUPPORTED}:
            return None
        readings = [each.reading for each in rulings if each.reading]
        names = distinct(name for each in readings for name in each.metrics)
        metrics = {
            n: statistics.median(r.metrics[n] for r in readings if n in r.metrics) for n in names
        }
        if statuses == {Status.UNREACHABLE}:
            metrics = dict(WORKLOADS[trials[0].trial.workload].when_unreachable)
        mishaps = [
            self._failed_starts.get(trials[0].block.number, ""),
            *(
                f"{e.outcome.status}: {e.outcome.reason}"
                for e in rulings
                if _is_mishap(e.outcome.status)
            ),
            *(f"{name} was past its limit" for each in readings for name in overdue(each.exceeded)),
        ]
        mishap = next(filter(None, mishaps), "")
        is_finding = bool(mishap) and not any(each.spoils_run for each in statuses)
        paths = distinct(each.path for each in readings)
        return StartResult(metrics, mishap, is_finding, " and ".join(paths))


def _is_mishap(status: Status) -> bool:
    return status not in (Status.OK, Status.INVALID, Status.UNSUPPORTED)


def _ranking_metric(workload: str, measured: Sequence[str]) -> str:
    """Where no trial recovered, the time is still what is asked about."""
    usual = headline_metric(workload, [])
    return usual if metric_info(usual).stepped else headline_metric(workload, measured)
