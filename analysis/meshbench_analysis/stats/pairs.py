"""The one place that says whether A differs from B, allowing for how many pairs are judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import mode

from meshbench.model.metrics import metric_info, overdue
from meshbench.model.trial import DIRECT
from meshbench_analysis.data.text import listed
from meshbench_analysis.data.trials import Trials, links_without
from meshbench_analysis.stats.failures import Outcomes, bad_share, broke_outright, fail_more
from meshbench_analysis.stats.values import FEWEST_STARTS, Ratio, Shift, shift_between

RISK = 0.05  # that a whole report or comparison states a difference where there is none
SMALLEST_DIFFERENCE = 0.02  # that a report states
# Twice the spread of the ratio of two runs whose machine wanders by a tenth.
USUAL_DRIFT = 0.3
_FOR_VALUES = 0.8  # of the risk; the tests of failures, being discrete, use little of theirs

TOO_FEW_STARTS = "too few starts; it takes two or more on each side"
CROWDED = "other work crowded the trials"


class Verdict(StrEnum):
    """Of the side after, against the side before."""

    WORSE = "worse"
    BETTER = "better"
    INCONCLUSIVE = "inconclusive"
    SAME = "same"


@dataclass(frozen=True)
class Pair:
    metric: str
    before: Trials
    after: Trials
    drift: float = 0.0  # the share by which sides that were not interleaved may differ anyway
    follows_path: bool = False  # its sides are whole cells, so a change of path is a difference

    @property
    def sides(self) -> tuple[Trials, Trials]:
        return self.before, self.after


@dataclass(frozen=True)
class PairResult:
    verdict: Verdict
    shift: Shift | None
    risk: float  # its own share
    why: str = ""  # where the ratio and its interval do not explain the verdict
    by_failures: bool = False  # or by paths
    obstacle: str = ""  # why the sides were not compared

    @property
    def ratio(self) -> Ratio | None:
        return self.shift.ratio(self.risk) if self.shift else None


def judge_pairs(pairs: Sequence[Pair], threshold: float, risk: float = RISK) -> list[PairResult]:
    """The risk is divided among the pairs that have starts enough to be judged (Bonferroni).

    Pairs with more starts get more of it, since two a side could show little with any share.
    """
    valued = [_on_one_path(pair) if pair.follows_path else pair for pair in pairs]
    shifts = [None if _odd_method(p) else shift_between(*p.sides, p.metric) for p in valued]
    weights = [(sum(shift.starts) - 2) ** 2 if shift and shift.error else 0 for shift in shifts]
    total = sum(weights)
    risks = [_FOR_VALUES * risk * (weight / total if weight else 1) for weight in weights]
    worse = _setbacks(pairs, risk / 2, "more")
    turned = [replace(pair, before=pair.after, after=pair.before) for pair in pairs]
    better = _setbacks(turned, risk / 2, "less")
    results = []
    for pair, shift, own_risk, loss, gain in zip(pairs, shifts, risks, worse, better, strict=True):
        verdict, why = Verdict.INCONCLUSIVE, _obstacle(pair, shift)
        result = PairResult(verdict, shift, own_risk, why, obstacle=why)
        if shift and not why:
            verdict, why = _by_values(pair, shift, threshold, own_risk)
            result = PairResult(verdict, shift, own_risk, why)
        if loss:
            result = PairResult(Verdict.WORSE, shift, own_risk, loss, by_failures=True)
        elif gain and verdict is not Verdict.WORSE:
            result = PairResult(Verdict.BETTER, shift, own_risk, gain, by_failures=True)
        elif verdict in (Verdict.BETTER, Verdict.SAME) and (gap := _gap_in(pair, verdict)):
            obstacle = "some trials gave no value" if verdict is Verdict.BETTER else ""
            result = PairResult(Verdict.INCONCLUSIVE, shift, own_risk, gap, obstacle=obstacle)
        results.append(result)
    return results


def _on_one_path(pair: Pair) -> Pair:
    """Values of different paths are never pooled. This takes the commonest that both sides have."""
    old, new = ([t.apart for t in side if t.value(pair.metric) is not None] for side in pair.sides)
    path = mode([path for path in old + new if path in old and path in new] or [""])
    before, after = ([trial for trial in side if trial.apart == path] for side in pair.sides)
    return replace(pair, before=before, after=after)


def _failures(trials: Trials) -> Outcomes:
    return [(trial.start, bool(trial.failure)) for trial in trials if trial.counts]


def _losses(trials: Trials) -> Outcomes:
    return [(trial.start, trial.is_lost) for trial in trials if trial.counts]


def _detours(pair: Pair) -> tuple[Outcomes, Outcomes]:
    before, after = (
        [(t.start, t.found_path != DIRECT) for t in side if t.ok and t.counts and t.found_path]
        for side in pair.sides
    )
    return (before, after) if pair.follows_path else ([], [])


def _setbacks(pairs: Sequence[Pair], risk: float, more: str) -> list[str]:
    """For each pair, what goes badly more often on its second side."""
    paths = list(map(_detours, pairs))
    found = fail_more([*((_failures(p.before), _failures(p.after)) for p in pairs), *paths], risk)
    words = []
    for index, pair in enumerate(pairs):
        if found[index] or broke_outright(*map(_losses, pair.sides)):
            words.append(f"it fails {more} often")
        else:
            has_left = found[len(pairs) + index] or broke_outright(*paths[index])
            words.append(f"it is relayed {more} often" if has_left else "")
    return words


def _obstacle(pair: Pair, shift: Shift | None) -> str:
    """Why the values cannot be compared."""
    if odd := _odd_method(pair):
        return f"only one side was measured {odd}; measure that one again"
    is_bounded = any(t.counts and pair.metric in t.bounded for side in pair.sides for t in side)
    if is_bounded and not overdue([pair.metric]):  # the best or the worst trials are left out
        return "some trials gave only a bound"
    if shift and shift.error:
        return ""
    for side in pair.sides:
        starts = {trial.start for trial in side if trial.counts and pair.metric in trial.metrics}
        if len(starts) < FEWEST_STARTS and any(trial.crowded_by for trial in side):
            return CROWDED
        if len(starts) < min(FEWEST_STARTS, len({trial.start for trial in side})):
            return "too few of the starts gave a value"
    return TOO_FEW_STARTS if shift else "no link and path has a value on both sides"


def _by_values(pair: Pair, shift: Shift, threshold: float, risk: float) -> tuple[Verdict, str]:
    """A change needs an interval that is clear of none, and an estimate past the threshold."""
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


def _gap_in(pair: Pair, verdict: Verdict) -> str:
    """Values describe the trials that survived, and so cannot clear a side that has others."""
    if links := links_without(pair.after, pair.metric):
        return f"it has no value on {listed(links)}"
    outcomes = _failures if verdict is Verdict.SAME else _losses
    before, after = (bad_share(outcomes(side)) for side in pair.sides)
    if after > before or bad_share(_losses(pair.after)) > 0.5:
        return "more of its trials failed" if after > before else "most of its trials failed"
    before, after = map(bad_share, _detours(pair))
    if after > before:
        return "more of its trials were relayed"
    return "" if all(trial.recorded for trial in pair.after) else "some of its trials are missing"
