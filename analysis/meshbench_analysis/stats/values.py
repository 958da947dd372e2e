"""How far one side's values lie from the other's, with starts as the unit of evidence.

The model is a linear one of the logarithms, with a level for each link, so that links which always
differ are not noise. Each start is then one value, and Welch's interval compares the starts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import special

from meshbench_analysis.data.text import CROSS
from meshbench_analysis.data.trials import Trials

FEWEST_STARTS = 2
# Starts that agree more closely than this were lucky, or their tool rounds.
LEAST_SPREAD = 0.005
_MOST_STARTS = 1000
_POWER = 0.9

_Side = dict[str, list[tuple[int, float]]]  # by link, each trial's start and value


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float | None = None  # none where the starts are too few
    high: float | None = None

    def __str__(self) -> str:
        return f"{_factor(self.value)}{CROSS}"

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"{_factor(self.low)} to {_factor(self.high)}"


@dataclass(frozen=True)
class Shift:
    """From before to after, on the links that both have."""

    means: tuple[float, float]  # geometric, unless a zero is among the values
    starts: tuple[int, int]
    logarithmic: bool
    error: float = 0.0  # of the difference; zero where the starts are too few to know it
    freedom: float = 0.0

    def reach(self, risk: float) -> float:
        """Of the difference's interval to either side, which misses with this chance."""
        return self.error * float(special.stdtrit(self.freedom, 1 - risk / 2))

    def ratio(self, risk: float) -> Ratio | None:
        if not self.logarithmic:
            return None
        value = self.means[1] / self.means[0]
        if not self.error:
            return Ratio(value)
        factor = math.exp(min(self.reach(risk), 300))
        return Ratio(value, value / factor, value * factor)

    def starts_to_show(self, gap: float, risk: float) -> int:
        """How many starts a side would show a true gap of this share in nine runs of ten."""
        spread = self.error / math.hypot(*(n**-0.5 for n in self.starts))
        starts = np.arange(FEWEST_STARTS, _MOST_STARTS)
        needed = special.stdtrit(starts - 1, 1 - risk / 2) + special.stdtrit(starts - 1, _POWER)
        enough = needed * spread * np.sqrt(2 / starts) <= math.log1p(gap)
        return int(starts[enough][0]) if enough.any() else _MOST_STARTS


def shift_between(before: Trials, after: Trials, metric: str) -> Shift | None:
    """None if no link has a value on both sides."""
    sides = [_by_link(side, metric) for side in (before, after)]
    links = [link for link in sides[0] if link in sides[1]]
    if not links:
        return None
    logarithmic = all(value > 0 for side in sides for link in links for _, value in side[link])
    scale = math.log if logarithmic else float
    sides = [{link: [(n, scale(v)) for n, v in side[link]] for link in links} for side in sides]
    levels, imbalance = _link_levels(*sides)
    starts: list[dict[int, list[tuple[str, float]]]] = [{}, {}]
    for side, own in zip(sides, starts, strict=True):
        for link, trials in side.items():
            for start, value in trials:
                own.setdefault(start, []).append((link, value - levels[link]))
    old, new = ([fmean([v for _, v in start]) for start in own.values()] for own in starts)
    first, second = (math.exp(fmean(each)) if logarithmic else fmean(each) for each in (old, new))
    counts = (len(old), len(new))
    # Where starts measured different links, the links' levels are fitted at the starts' expense.
    link_sets = {frozenset(link for link, _ in start) for own in starts for start in own.values()}
    whole = sum(counts) - 2
    left = whole - (min(len(link_sets), len(links)) - 1)
    if min(counts) < FEWEST_STARTS or left < 1:
        return Shift((first, second), counts, logarithmic)

    least = LEAST_SPREAD * (1 if logarithmic else max(first, second) or 1)
    variances = [max(float(np.var(each, ddof=1)) * whole / left, least**2) for each in (old, new)]
    variance, freedom = _welch(variances, counts)
    error = math.sqrt(variance * imbalance)
    return Shift((first, second), counts, logarithmic, error, freedom * left / whole)


def _by_link(trials: Trials, metric: str) -> _Side:
    side: _Side = {}
    for trial in trials:
        if metric in trial.metrics and trial.counts:
            side.setdefault(trial.link, []).append((trial.start, trial.metrics[metric]))
    return side


def _link_levels(before: _Side, after: _Side) -> tuple[dict[str, float], float]:
    """By least squares, around zero; and by what factor unequal counts raise the variance."""
    weights = {link: 1 / (1 / len(before[link]) + 1 / len(after[link])) for link in before}
    old, new = ({link: fmean([v for _, v in s[link]]) for link in s} for s in (before, after))
    shift = fmean([new[link] - old[link] for link in weights], list(weights.values()))
    levels = {
        link: fmean([old[link], new[link] - shift], [len(before[link]), len(after[link])])
        for link in weights
    }
    middle = fmean(levels.values())
    balanced = sum(1 / sum(map(len, side.values())) for side in (before, after))
    return {k: v - middle for k, v in levels.items()}, 1 / sum(weights.values()) / balanced


def _welch(variances: Sequence[float], counts: Sequence[int]) -> tuple[float, float]:
    """The variance of the difference between two means, and its degrees of freedom."""
    sides = list(zip(variances, counts, strict=True))
    own = sum(variance / n for variance, n in sides)
    freedom = own**2 / sum((variance / n) ** 2 / (n - 1) for variance, n in sides)
    # A side of few starts that agree by luck would otherwise narrow the interval.
    pooled = sum(variance * (n - 1) for variance, n in sides) / (sum(counts) - 2)
    return max(own, pooled * sum(1 / n for n in counts)), freedom


def _factor(value: float) -> str:
    if value >= 1e4:
        return "10,000+"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
