"""Says of each cell whether it got better or worse, allowing for how many are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

from meshbench.results.trial import Cell
from meshbench_analysis.campaign import Observation
from meshbench_analysis.ratios import FEWEST_REPEATS, Ratio, Sample, ratio_between, samples_of
from meshbench_analysis.text import metric_info

RISK = 0.05  # that any interval of one comparison misses


class Verdict(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    INCONCLUSIVE = "inconclusive"
    SAME = "same"


@dataclass(frozen=True)
class Pair:
    cell: Cell
    metric: str
    before: Sequence[Observation]
    after: Sequence[Observation]


@dataclass(frozen=True)
class Judgement:
    pair: Pair
    verdict: Verdict
    ratio: Ratio | None = None
    note: str = ""


def judge_pairs(pairs: Sequence[Pair], threshold: float) -> list[Judgement]:
    return [_judge(pair, threshold, RISK / len(pairs)) for pair in pairs]


def verdict_of(ratio: Ratio, higher_is_better: bool, threshold: float) -> Verdict:
    """A change needs an interval that is clear of 1, and an estimate past the threshold."""
    if ratio.low is None or ratio.high is None:
        return Verdict.INCONCLUSIVE
    if ratio.low > 1 and ratio.value > 1 + threshold:
        return Verdict.BETTER if higher_is_better else Verdict.WORSE
    if ratio.high < 1 and ratio.value < 1 - threshold:
        return Verdict.WORSE if higher_is_better else Verdict.BETTER
    if round(ratio.low, 9) >= 1 - threshold and round(ratio.high, 9) <= 1 + threshold:
        return Verdict.SAME
    return Verdict.INCONCLUSIVE


def _judge(pair: Pair, threshold: float, risk: float) -> Judgement:
    before, after = (samples_of(side, pair.metric) for side in (pair.before, pair.after))
    failures = {"before": _failures(pair.before), "after": _failures(pair.after)}
    note = "; ".join(f"{side}: {text}" for side, text in failures.items() if text)
    if not before or not after:
        return Judgement(pair, _without_values(pair), note=note or "unavailable on one side")
    higher_is_better = metric_info(pair.metric).better != "lower"
    if ratio := ratio_between(before, after, risk):
        verdict = verdict_of(ratio, higher_is_better, threshold)
        if ratio.low is None:
            note = note or f"it takes {FEWEST_REPEATS} repeats or more"
    else:
        verdict = _by_rank(before, after, higher_is_better, threshold, risk)
        note = note or "zeros have no ratio, so the trials were ranked"
    # The verdict describes the survivors alone, and so cannot clear a side that has others.
    if failures["after"] and verdict is not Verdict.WORSE:
        verdict = Verdict.INCONCLUSIVE
    return Judgement(pair, verdict, ratio, note)


def _by_rank(
    before: Sequence[Sample],
    after: Sequence[Sample],
    higher_is_better: bool,
    threshold: float,
    risk: float,
) -> Verdict:
    """For a metric such as loss, which may go from none to much."""
    from scipy.stats import mannwhitneyu  # slow to import, and seldom needed

    old, new = ([each.value for each in side] for side in (before, after))
    if not any(old + new):
        return Verdict.SAME
    repeats = min(len({each.repeat for each in side}) for side in (before, after))
    test, change = mannwhitneyu(new, old), fmean(new) - fmean(old)
    rose = test.statistic > len(old) * len(new) / 2
    is_clear = repeats >= FEWEST_REPEATS and test.pvalue < risk and rose == (change > 0)
    if not is_clear or abs(change) <= threshold * fmean(old):
        return Verdict.INCONCLUSIVE
    return Verdict.BETTER if rose == higher_is_better else Verdict.WORSE


def _without_values(pair: Pair) -> Verdict:
    """To have stopped working is a regression, and a run that was cut short is none."""

    def works(trials: Sequence[Observation]) -> bool:
        return all(each.ok for each in trials)

    def is_broken(trials: Sequence[Observation]) -> bool:
        return all(each.attempts and not each.ok for each in trials)

    if works(pair.before) and is_broken(pair.after):
        return Verdict.WORSE
    return Verdict.BETTER if is_broken(pair.before) and works(pair.after) else Verdict.INCONCLUSIVE


def _failures(trials: Sequence[Observation]) -> str:
    failed = [each.outcome for each in trials if not each.ok]
    if not failed:
        return ""
    return f"{len(failed)} of {len(trials)} without a value ({failed[0].reason[:120]})"
