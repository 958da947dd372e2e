"""How closely a cell's starts so far pin down the metric that ranks it."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from meshbench.model.counting import CountsAs, counts_as
from meshbench.model.intervals import STARTS_FOR_INTERVAL, spread_over_starts
from meshbench.model.reading import Reading
from meshbench.model.trial import Outcome
from meshbench.workloads.registry import headline_metric


@dataclass(frozen=True)
class Measured:
    start: int
    counts_as: CountsAs
    metrics: dict[str, float]  # one that is only bounded is infinite
    path: str

    @classmethod
    def of(
        cls, start: int, outcome: Outcome, reading: Reading | None, is_crowded: bool
    ) -> "Measured":
        reading = reading or Reading({})
        bounds = dict.fromkeys(reading.exceeded, math.inf) | dict.fromkeys(reading.below, -math.inf)
        kind = counts_as(outcome, is_bounded=bool(bounds), is_crowded=is_crowded)
        return cls(start, kind, reading.metrics | bounds, reading.path)


def is_hopeless(workload: str, trials: Sequence[Measured]) -> bool:
    """No trial gave the value, in starts enough for an interval."""
    metric = _headline(workload, trials)
    has_value = any(math.isfinite(trial.metrics.get(metric, math.inf)) for trial in trials)
    return not has_value and len({trial.start for trial in trials}) >= STARTS_FOR_INTERVAL


def precision_of(workload: str, trials: Sequence[Measured]) -> float:
    """How far the median's interval reaches, as a share of the median.

    A setback, or a value on another path, could lie anywhere. So it lies beyond all the others.
    """
    metric = _headline(workload, trials)
    counted = [trial for trial in trials if trial.counts_as is not CountsAs.NOTHING]
    if not (measured := [trial for trial in counted if metric in trial.metrics]):
        return math.inf
    path = statistics.mode(trial.path for trial in measured)
    spread = spread_over_starts(
        (trial.start, trial.metrics.get(metric, math.inf) if trial.path == path else math.inf)
        for trial in counted
    )
    if spread.starts < STARTS_FOR_INTERVAL or not 0 < spread.median < math.inf:
        return math.inf
    return max(spread.median - spread.low, spread.high - spread.median) / spread.median


def _headline(workload: str, trials: Sequence[Measured]) -> str:
    return headline_metric(workload, (name for trial in trials for name in trial.metrics))
