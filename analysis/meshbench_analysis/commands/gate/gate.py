"""Follows a gate's trials as every command reads them, and says when a cell needs no more."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench.model.trial import DEFAULT_TUNING, Status
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.judged import MOST_BY_DEFAULT, cost_metrics, judged_metrics
from meshbench_analysis.data.text import counted, distinct
from meshbench_analysis.data.trials import Observation
from meshbench_analysis.stats.gate import (
    GateAnswer,
    GateResult,
    StartResult,
    decide_cell,
    decide_expectation,
)
from meshbench_analysis.stats.pairs import RISK

_UNMEASURED = GateResult(GateAnswer.UNDECIDED, "it has not been measured")


@dataclass(frozen=True)
class Expectation:
    name: str
    metric: str
    bounds: tuple[float, float]


@dataclass
class Check:
    """Whether the new build is worse than the old in one cell, or else meets an expectation."""

    cell: Cell  # without its VPN
    expectation: Expectation | None = None
    results: dict[str, GateResult] = field(default_factory=lambda: {"": _UNMEASURED})  # by metric
    rows: list[list[StartResult]] = field(default_factory=list)  # of the repeats that count
    left_out: list[Observation] = field(default_factory=list)  # one for each other repeat
    is_settled: bool = False  # on its metrics
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        cell = self.cell
        tuning = "" if cell.tuning == DEFAULT_TUNING else cell.tuning
        words = " ".join(distinct([cell.workload, cell.variant, f"at {cell.profile}", tuning]))
        return f"{self.expectation.name} ({words})" if self.expectation else words

    @property
    def is_open(self) -> bool:
        results = self.results.values()
        unsupported = sum(t.outcome.status is Status.UNSUPPORTED for t in self.left_out)
        has_failed = any(result.answer is GateAnswer.FAIL for result in results)
        is_over = has_failed or (unsupported >= STARTS_FOR_INTERVAL and not self.rows)
        return not is_over and any(result.is_open for result in results)


class Gate:
    def __init__(
        self,
        builds: tuple[str, str],
        checks: Sequence[Check],
        planned: Iterable[tuple[Cell, int]],
        threshold: float,
        metrics: Sequence[str] = (),
    ) -> None:
        """`builds` names the old and the new. `planned` has each trial's cell and repeat."""
        self.builds, self.checks, self.threshold, self.metrics = builds, checks, threshold, metrics
        self._planned = Counter(planned)
        self._trials: dict[tuple[Cell, int], list[Observation]] = defaultdict(list)
        tests = 1 + (len(metrics) or MOST_BY_DEFAULT)  # its setbacks, and each metric
        self._risk = RISK / sum(1 if check.expectation else tests for check in checks)

    @property
    def results(self) -> list[tuple[Check, str, GateResult]]:
        return [(check, *item) for check in self.checks for item in check.results.items()]

    @property
    def answer(self) -> GateAnswer:
        answers = {result.answer for *_, result in self.results}
        if GateAnswer.FAIL in answers:
            return GateAnswer.FAIL
        return GateAnswer.PASS if answers == {GateAnswer.PASS} else GateAnswer.UNDECIDED

    def wants(self, cell: Cell) -> bool:
        return any(cell in self._cells(check) and check.is_open for check in self.checks)

    def add(self, trial: Observation) -> None:
        self._trials[trial.cell, trial.trial.repeat].append(trial)
        for check in (check for check in self.checks if trial.cell in self._cells(check)):
            while check.is_open and (sides := self._next_repeat(check)):
                self._enter(check, sides)

    def _cells(self, check: Check) -> list[Cell]:
        builds = self.builds[1:] if check.expectation else self.builds
        return [replace(check.cell, vpn=build) for build in builds]

    def _next_repeat(self, check: Check) -> list[list[Observation]]:
        """In the planned order, once it is whole: those that end first are not a fair sample."""
        keys = [(cell, len(check.rows) + len(check.left_out) + 1) for cell in self._cells(check)]
        is_whole = all(0 < self._planned[key] == len(self._trials[key]) for key in keys)
        return [self._trials[key] for key in keys] if is_whole else []

    def _enter(self, check: Check, sides: list[list[Observation]]) -> None:
        void = [trial for side in sides for trial in side if not trial.counts]
        sides = [[t for t in side if all(t.link != v.link for v in void)] for side in sides]
        if not all(sides):
            check.left_out.append(void[0])
            if not check.rows:
                check.results = {"": replace(_UNMEASURED, why=left_out(check))}
            return
        check.rows.append(list(map(StartResult.of, sides)))
        if expected := check.expectation:
            starts = [new for (new,) in check.rows]
            result = decide_expectation(starts, expected.metric, expected.bounds, self._risk)
            check.results = {expected.metric: result}
            return
        if not check.is_settled:
            self._choose_metrics(check, sides)
        pairs = [(old, new) for old, new in check.rows]
        for metric in (metric for metric, result in check.results.items() if result.is_open):
            check.results[metric] = decide_cell(pairs, metric, self.threshold, self._risk)

    def _choose_metrics(self, check: Check, sides: list[list[Observation]]) -> None:
        """For good, at the first repeat in which both builds gave values."""
        trials = [trial for side in sides for trial in side]
        check.is_settled = all(any(t.ok and not t.bounded for t in side) for side in sides)
        metrics = judged_metrics(trials, self.metrics)
        check.results = {metric: check.results.get(metric, _UNMEASURED) for metric in metrics}
        costs = [name for name in cost_metrics(trials) if not (self.metrics or name in metrics)]
        check.notes = distinct(
            f"{name} is not judged, since it is unavailable: {trial.unavailable[name]}"
            for name in costs
            for trial in trials
            if name in trial.unavailable
        )


def left_out(check: Check) -> str:
    if not check.left_out:
        return ""
    why = check.left_out[0].crowded_by or check.left_out[0].outcome.reason
    return f"{counted(len(check.left_out), 'repeat')} gave no evidence: {why}"
