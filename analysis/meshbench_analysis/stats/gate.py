"""What the starts so far say of one cell, or of one expectation."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench.model.metrics import metric_info
from meshbench.model.trial import DIRECT
from meshbench_analysis.data.judged import floor_of
from meshbench_analysis.data.text import distinct
from meshbench_analysis.data.trials import Trials, measured_metrics
from meshbench_analysis.stats.pairs import RISK
from meshbench_analysis.stats.sequential import against_fair_coin, against_mean, mean_interval
from meshbench_analysis.stats.values import Ratio

_MOST_BOUNDED = 0.1  # the share of repeats that may lack a ratio for that reason


class GateAnswer(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class StartResult:
    """One build's trials of a cell in one repeat."""

    metrics: dict[str, float]  # a bound is infinite
    failure: str = ""
    path: str = ""  # behind NAT
    is_ok: bool = True  # something got through

    @classmethod
    def of(cls, trials: Trials) -> "StartResult":
        metrics = {
            name: statistics.median(v for t in trials if (v := t.value(name)) is not None)
            for name in measured_metrics(trials)
        }
        failure = next((trial.failure for trial in trials if trial.failure), "")
        path = " and ".join(distinct(trial.found_path for trial in trials if trial.ok))
        return cls(metrics, failure, path, any(trial.ok for trial in trials))

    def has(self, metric: str) -> bool:
        return math.isfinite(self.metrics.get(metric, math.nan))


@dataclass(frozen=True)
class GateResult:
    answer: GateAnswer
    why: str
    starts: int = 0
    old: float | None = None  # the median, which is infinite if it is only a bound
    new: float | None = None
    ratio: Ratio | None = None
    is_hopeless: bool = False  # more repeats would not decide it

    @property
    def is_open(self) -> bool:
        return self.answer is GateAnswer.UNDECIDED and not self.is_hopeless


Pairs = Sequence[tuple[StartResult, StartResult]]  # old and new, in the order of the repeats


def decide_cell(pairs: Pairs, metric: str, threshold: float, risk: float) -> GateResult:
    """Each way to fail has this `risk`. A pass needs every test to agree, so it shares none."""
    info, bar, floor = metric_info(metric), -math.log(risk), floor_of(metric)
    values = [
        (old.metrics[metric] + floor, new.metrics[metric] + floor)
        for old, new in pairs
        if old.has(metric) and new.has(metric) and old.is_ok and new.is_ok
        if old.path == new.path or info.yes_or_no
    ]
    shifts = [math.log(new / old) for old, new in values if min(old, new) > 0]
    setbacks = [setback for old, new in pairs if (setback := _setback(old, new, metric))]
    gains = sum(bool(_setback(new, old, metric)) for old, new in pairs)

    def result(answer: GateAnswer, why: str, is_hopeless: bool = False) -> GateResult:
        old, new = (_median(metric, side) for side in zip(*pairs, strict=True))
        own = risk if answer is GateAnswer.FAIL else RISK
        ratio = _ratio(shifts, own) if shifts and not info.yes_or_no else None
        return GateResult(answer, why, len(pairs), old, new, ratio, is_hopeless)

    told = f"in {len(setbacks)} of {len(pairs)} repeats, {statistics.mode(setbacks or [''])}"
    if against_fair_coin(len(setbacks), gains) >= bar:
        return result(GateAnswer.FAIL, told)
    is_harm_up = info.better == "lower"
    limit = math.log1p(threshold if is_harm_up else -threshold)
    evidence = against_mean(shifts, limit) if shifts else 0
    is_worse = bool(shifts) and (statistics.fmean(shifts) > limit) == is_harm_up
    if evidence >= bar and is_worse and not info.yes_or_no:
        return result(GateAnswer.FAIL, f"worse by more than {threshold * 100:g}%")
    if len(setbacks) > gains:
        return result(GateAnswer.UNDECIDED, told)
    if len(pairs) < STARTS_FOR_INTERVAL:
        return result(GateAnswer.UNDECIDED, f"it takes {STARTS_FOR_INTERVAL} repeats to pass")
    lacking = [new for _, new in pairs if not (new.is_ok and new.has(metric))]
    if 2 * len(lacking) > len(pairs):
        why = f"the new build has no value in {len(lacking)} of {len(pairs)} repeats"
        why = ": ".join(distinct([why, lacking[-1].failure]))
        return result(GateAnswer.UNDECIDED, why, is_hopeless=len(lacking) == len(pairs))
    if sum(not new.failure for new in lacking) > _MOST_BOUNDED * len(pairs):
        return result(GateAnswer.UNDECIDED, "some repeats gave only a bound, or no value")
    if info.yes_or_no or (not values and gains == len(pairs)):
        return result(GateAnswer.PASS, "it does no worse than before")
    if evidence >= -math.log(RISK) and not is_worse:
        return result(GateAnswer.PASS, f"not worse by more than {threshold * 100:g}%")
    why = "the interval still holds the threshold" if shifts else "no repeat gave a ratio"
    return result(GateAnswer.UNDECIDED, why)


def decide_expectation(
    starts: Sequence[StartResult], metric: str, bounds: tuple[float, float], risk: float
) -> GateResult:
    """Of the usual start. One without the value does not meet it."""
    met = sum(s.has(metric) and bounds[0] <= s.metrics[metric] <= bounds[1] for s in starts)
    missed, answer = len(starts) - met, GateAnswer.UNDECIDED
    if against_fair_coin(max(met, missed), min(met, missed)) >= -math.log(risk):
        answer = GateAnswer.PASS if met > missed else GateAnswer.FAIL
    why = f"met in {met} of {len(starts)} starts"
    if not any(start.has(metric) for start in starts):
        why += f", none of which gave {metric}"
    return GateResult(answer, why, len(starts), new=_median(metric, starts))


def _setback(old: StartResult, new: StartResult, metric: str) -> str:
    """What went well for the one and not for the other."""
    if new.failure or old.failure:
        return "" if old.failure else new.failure
    if old.path == DIRECT != new.path:
        return f"the path was direct before and is {new.path} now"
    has_fallen = old.metrics.get(metric, 0) > new.metrics.get(metric, 0)
    return f"{metric} fell to 0" if metric_info(metric).yes_or_no and has_fallen else ""


def _median(metric: str, starts: Sequence[StartResult]) -> float | None:
    """None if most starts have no value: it would describe only the survivors."""
    values = [start.metrics[metric] for start in starts if metric in start.metrics]
    return statistics.median(values) if 2 * len(values) > len(starts) else None


def _ratio(shifts: Sequence[float], risk: float) -> Ratio:
    interval = mean_interval(shifts, risk) or ()
    return Ratio(*map(math.exp, [statistics.fmean(shifts), *interval]))
