"""The one place that says whether A differs from B, allowing for how many pairs are judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from meshbench.model.metrics import metric_info, overdue
from meshbench_analysis.campaign import Observation
from meshbench_analysis.evidence.failures import broke_outright, fail_more, failure_share
from meshbench_analysis.evidence.values import Ratio, Shift, shift_between
from meshbench_analysis.findings import links_without
from meshbench_analysis.text import listed

RISK = 0.05  # that a whole report or comparison states a difference where there is none
SMALLEST_DIFFERENCE = 0.02  # that a report states


class Verdict(StrEnum):
    """Of the side after, against the side before."""

    WORSE = "worse"
    BETTER = "better"
    INCONCLUSIVE = "inconclusive"
    SAME = "same"


@dataclass(frozen=True)
class Pair:
    metric: str
    before: Sequence[Observation]
    after: Sequence[Observation]
    drift: float = 0.0  # the share by which sides that were not interleaved may differ anyway


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    shift: Shift | None
    risk: float  # its own share
    why: str = ""  # where the ratio and its interval do not explain the verdict
    by_failures: bool = False

    @property
    def ratio(self) -> Ratio | None:
        return self.shift.ratio(self.risk) if self.shift else None


def judge_pairs(pairs: Sequence[Pair], threshold: float, risk: float = RISK) -> list[Judgement]:
    """The risk is divided among the pairs that have starts enough to be judged (Bonferroni).

    Pairs with more starts get more of it, since two a side could show little with any share.
    """
    shifts = [
        None if _odd_method(each) else shift_between(each.before, each.after, each.metric)
        for each in pairs
    ]
    weights = [(sum(each.starts) - 2) ** 2 if each and each.error else 0 for each in shifts]
    total = sum(weights)
    risks = [risk * weight / total if weight else risk for weight in weights]
    broken = fail_more([(each.before, each.after) for each in pairs], risk / 2)
    mended = fail_more([(each.after, each.before) for each in pairs], risk / 2)
    judgements = []
    tests = zip(pairs, shifts, risks, broken, mended, strict=True)
    for pair, shift, own_risk, fails_more, fails_less in tests:
        verdict, why = _by_values(pair, shift, threshold, own_risk)
        by_failures = True
        if fails_more or broke_outright(pair.before, pair.after):
            verdict, why = Verdict.WORSE, "it fails more often"
        elif verdict is not Verdict.WORSE and (
            fails_less or broke_outright(pair.after, pair.before)
        ):
            verdict, why = Verdict.BETTER, "it fails less often"
        else:
            by_failures = False
            if verdict in (Verdict.BETTER, Verdict.SAME) and (gap := _gap_in(pair)):
                verdict, why = Verdict.INCONCLUSIVE, gap
        judgements.append(Judgement(verdict, shift, own_risk, why, by_failures))
    return judgements


def _by_values(
    pair: Pair, shift: Shift | None, threshold: float, risk: float
) -> tuple[Verdict, str]:
    """A change needs an interval that is clear of none, and an estimate past the threshold."""
    if odd := _odd_method(pair):
        return Verdict.INCONCLUSIVE, f"only one side was measured {odd}; measure that one again"
    is_bounded = any(pair.metric in each.bounded for each in (*pair.before, *pair.after))
    if is_bounded and not overdue([pair.metric]):  # the best or the worst trials are left out
        return Verdict.INCONCLUSIVE, "some trials gave only a bound"
    if shift is None:
        return Verdict.INCONCLUSIVE, "no link has a value on both sides"
    if not shift.error:
        return Verdict.INCONCLUSIVE, "too few starts; it takes two or more on each side"
    old, new = shift.means
    if (ratio := shift.ratio(risk)) and ratio.low is not None and ratio.high is not None:
        low, high = old * ratio.low, old * ratio.high
    else:
        low, high = new - shift.reach(risk), new + shift.reach(risk)
    if not (old or new) or old * (1 - threshold) <= low <= high <= old * (1 + threshold):
        return Verdict.SAME, ""
    if low <= old <= high or abs(new - old) <= threshold * old:
        return Verdict.INCONCLUSIVE, ""
    if low <= old * (1 + pair.drift) and high >= old / (1 + pair.drift):
        return Verdict.INCONCLUSIVE, f"two runs can differ by {pair.drift:.0%} through drift alone"
    info = metric_info(pair.metric)
    # Were each start a toss between two steps, this is the chance of such a split.
    if (info.stepped or not shift.logarithmic) and 2.0 ** (1 - sum(shift.starts)) > risk:
        return Verdict.INCONCLUSIVE, "this metric moves in steps, so it takes more starts"
    return (Verdict.BETTER if (new > old) == (info.better != "lower") else Verdict.WORSE), ""


def _odd_method(pair: Pair) -> str:
    before, after = ({each.method for each in side} for side in (pair.before, pair.after))
    return max(before ^ after, key=len, default="") if before and after else ""


def _gap_in(pair: Pair) -> str:
    """Values describe the trials that survived, and so cannot clear a side that has others."""
    if links := links_without(pair.after, pair.metric):
        return f"it has no value on {listed(links)}"
    if failure_share(pair.after) > failure_share(pair.before):
        return "more of its trials failed"
    return "some of its trials are missing" * any(not each.recorded for each in pair.after)
