"""What the starts so far say of one cell, or of one expectation."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench.model.metrics import metric_info
from meshbench.model.trial import DIRECT
from meshbench_analysis.evidence.values import Ratio
from meshbench_analysis.gate.sequential import against_fair_coin, against_mean, mean_interval

# Added to both sides, where a metric is often about zero: 0.02 s against 0.04 s is no doubling.
_FLOORS = {"s": 0.5, "%": 1.0}


class GateAnswer(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class StartResult:
    """One build's trials of a cell in one repeat."""

    metrics: dict[str, float]
    mishap: str = ""  # a failed start, a trial without a value, or no recovery
    is_finding: bool = False  # that mishap is the VPN's answer, and not a failure to measure
    path: str = ""


@dataclass(frozen=True)
class Decision:
    answer: GateAnswer
    why: str
    starts: int
    old: float | None = None  # the median
    new: float | None = None
    ratio: Ratio | None = None


Pairs = Sequence[tuple[StartResult, StartResult]]  # old and new, in the order of the repeats


def decide_cell(pairs: Pairs, metric: str, threshold: float, risk: float) -> Decision:
    """`risk` is shared between the test of values and that of mishaps."""
    info, bar = metric_info(metric), -math.log(risk / 2)
    values = [(a.metrics[metric], b.metrics[metric]) for a, b in pairs if _has(metric, a, b)]
    floor = _FLOORS.get(info.unit, 0) if info.stepped else 0
    shifts = [math.log((b + floor) / (a + floor)) for a, b in values if min(a, b) + floor > 0]
    setbacks = [each for old, new in pairs if (each := _setback(old, new, metric))]
    gains = sum(bool(_setback(new, old, metric)) for old, new in pairs)

    def decision(answer: GateAnswer, why: str) -> Decision:
        old, new = (
            (_median(metric, side) for side in zip(*pairs, strict=True)) if pairs else (None, None)
        )
        ratio = _ratio(shifts, risk / 2) if shifts and not info.yes_or_no else None
        return Decision(answer, why, len(pairs), old, new, ratio)

    told = f"in {len(setbacks)} of {len(pairs)} repeats, {statistics.mode(setbacks or [''])}"
    if against_fair_coin(len(setbacks), gains) >= bar:
        return decision(GateAnswer.FAIL, told)
    is_harm_up = info.better == "lower"
    limit = math.log1p(threshold if is_harm_up else -threshold)
    is_clear = bool(shifts) and against_mean(shifts, limit) >= bar
    if is_clear and not info.yes_or_no and (statistics.fmean(shifts) > limit) == is_harm_up:
        return decision(GateAnswer.FAIL, f"worse by more than {threshold * 100:g}%")
    if len(setbacks) > gains:
        return decision(GateAnswer.UNDECIDED, told)
    if len(pairs) < STARTS_FOR_INTERVAL:
        return decision(GateAnswer.UNDECIDED, f"it takes {STARTS_FOR_INTERVAL} repeats to pass")
    if not values or info.yes_or_no:
        if values or all(old.is_finding for old, _ in pairs):
            return decision(GateAnswer.PASS, "it does no worse than before")
        return decision(
            GateAnswer.UNDECIDED, f"no repeat has a value for both: {pairs[-1][0].mishap}"
        )
    if is_clear:
        return decision(GateAnswer.PASS, f"not worse by more than {threshold * 100:g}%")
    return decision(GateAnswer.UNDECIDED, "the interval still holds the threshold")


def decide_expectation(
    starts: Sequence[StartResult], metric: str, bounds: tuple[float, float], risk: float
) -> Decision:
    """Of the usual start. One without the value does not meet it."""
    met = sum(bounds[0] <= each.metrics.get(metric, math.nan) <= bounds[1] for each in starts)
    missed, answer = len(starts) - met, GateAnswer.UNDECIDED
    if against_fair_coin(max(met, missed), min(met, missed)) >= -math.log(risk):
        answer = GateAnswer.PASS if met > missed else GateAnswer.FAIL
    why = f"met in {met} of {len(starts)} starts"
    if starts and not any(metric in each.metrics for each in starts):
        why += f", none of which gave {metric}"
    return Decision(answer, why, len(starts), new=_median(metric, starts))


def _has(metric: str, *starts: StartResult) -> bool:
    return all(metric in each.metrics for each in starts)


def _setback(old: StartResult, new: StartResult, metric: str) -> str:
    """What went well for the one and not for the other."""
    if new.mishap or old.mishap:
        return "" if old.mishap else new.mishap
    if old.path == DIRECT != new.path:
        return f"the path was direct before and is {new.path} now"
    is_lost = metric_info(metric).yes_or_no and old.metrics.get(metric, 0) > new.metrics.get(
        metric, 0
    )
    return f"{metric} fell to 0" * is_lost


def _median(metric: str, starts: Sequence[StartResult]) -> float | None:
    values = [each.metrics[metric] for each in starts if metric in each.metrics]
    return statistics.median(values) if values else None


def _ratio(shifts: Sequence[float], risk: float) -> Ratio:
    return Ratio(
        math.exp(statistics.fmean(shifts)), *map(math.exp, mean_interval(shifts, risk) or ())
    )
