"""Finds how a series of runs moved: by lasting steps, by a drift, or only in its newest run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

import numpy as np
from scipy import special, stats

from meshbench_analysis.stats.pairs import USUAL_DRIFT

FEWEST_RUNS = 2  # on each side of a change
# Runs that agree more closely than this were lucky: the same machine wanders more between days.
_LEAST_SPREAD = 0.01
_SPIKE = 5


@dataclass(frozen=True)
class Change:
    kind: str  # "step", "drift" or "newest"
    first: int  # the run in which it first shows
    factor: float  # in all


def changes_in(levels: Sequence[float], threshold: float, risk: float) -> list[Change]:
    """`levels` are logarithms. Their own scatter is the noise."""
    # One odd run is no level, and should not hide a change either.
    steadied = [
        median(levels[n - 1 : n + 2]) if _is_spike(levels, n, threshold) else level
        for n, level in enumerate(levels)
    ]
    newest = _newest(steadied, threshold, risk / 4)
    steadied = steadied[: len(steadied) - len(newest)]
    spans = _best_levels(steadied, threshold, risk / 2)
    means = [fmean(steadied[a:b]) for a, b in spans]
    steps = zip(spans[1:], pairwise(means), strict=True)
    found = [Change("step", first, math.exp(new - old)) for (first, _), (old, new) in steps]
    rival = _squares(steadied, spans) / max(1, len(steadied) - 2 * len(found) - 1)
    return (_drift(steadied, rival, threshold, risk / 4) or found) + newest


def _squares(levels: Sequence[float], spans: Sequence[tuple[int, int]]) -> float:
    return sum((b - a) * float(np.var(levels[a:b])) for a, b in spans)


def _newest(levels: Sequence[float], threshold: float, risk: float) -> list[Change]:
    """Far from the two runs before it, by the distances between earlier neighbours."""
    *earlier, last = levels
    if not earlier:
        return []
    jump = min((last - level for level in earlier[-FEWEST_RUNS:]), key=abs)
    moves = [abs(b - a) for a, b in pairwise(earlier)]
    needed = math.log1p(USUAL_DRIFT) + _SPIKE / 2 * median(moves or [0])
    if len(moves) > 1:
        spread = max(_LEAST_SPREAD, math.sqrt(fmean(move**2 for move in moves)))
        needed = min(needed, -float(special.stdtrit(len(moves) - 1, risk / 2)) * spread)
    is_odd = abs(jump) > max(math.log1p(threshold), needed)
    return [Change("newest", len(earlier), math.exp(last - earlier[-1]))] if is_odd else []


def _drift(levels: Sequence[float], rival: float, threshold: float, risk: float) -> list[Change]:
    """A level and then a slope, if that leaves less variance than the `rival` steps do."""
    runs, fits = np.arange(len(levels)), []
    for bend in range(len(levels) - 2 * FEWEST_RUNS + 1):
        since = np.maximum(0, runs - bend)
        fit = stats.linregress(since, levels)
        squares = float(np.sum((np.array(levels) - fit.intercept - fit.slope * since) ** 2))
        fits.append((squares / (len(levels) - 3), bend, float(fit.slope), float(np.std(since))))
    if not fits:
        return []
    variance, bend, slope, width = min(fits)
    error = max(math.sqrt(variance), _LEAST_SPREAD) / width / math.sqrt(len(levels))
    needed = -float(special.stdtrit(len(levels) - 2, risk / 2 / len(fits)))
    total = slope * (len(levels) - 1 - bend)
    holds = variance < rival and abs(slope) > needed * error and abs(total) > math.log1p(threshold)
    return [Change("drift", bend + 1, math.exp(total))] if holds else []


def _is_spike(levels: Sequence[float], n: int, threshold: float) -> bool:
    """Far from both neighbours on one side, by the usual distance between neighbours."""
    if not 0 < n < len(levels) - 1:
        return False
    usual = median(abs(b - a) for a, b in pairwise(levels))
    return abs(levels[n] - median(levels[n - 1 : n + 2])) > max(threshold, _SPIKE * usual)


def _best_levels(levels: Sequence[float], threshold: float, risk: float) -> list[tuple[int, int]]:
    """Merges neighbours from the finest split up, until every step that is left is proven."""
    spans = [(n, n + 1) for n in range(len(levels))]
    while len(spans) > 1:
        means = [fmean(levels[a:b]) for a, b in spans]
        squares, freedom = _squares(levels, spans), len(levels) - len(spans)
        spread = max(math.sqrt(squares / freedom), _LEAST_SPREAD) if freedom else math.inf
        # Any of the runs could have been the first of a level, and the steps were picked to fit.
        chance = risk / 2 / math.comb(len(levels) - 1, len(spans) - 1)
        needed = -float(special.stdtrit(max(freedom, 1), chance))
        steps = []
        for n in range(len(spans) - 1):
            counts = [b - a for a, b in spans[n : n + 2]]
            step, error = abs(means[n + 1] - means[n]), math.hypot(*(c**-0.5 for c in counts))
            least = max(math.log1p(threshold), needed * spread * error)
            steps.append((min(counts) >= FEWEST_RUNS and step > least, step / error, n))
        holds, _, weakest = min(steps)
        if holds:
            break
        spans[weakest : weakest + 2] = [(spans[weakest][0], spans[weakest + 1][1])]
    return spans
