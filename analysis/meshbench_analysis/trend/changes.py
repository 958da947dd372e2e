"""Finds where a series of runs moved to another level, and stayed there."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median

from scipy import special

FEWEST_RUNS = 2  # on each side of a change
# Runs that agree more closely than this were lucky: the same machine wanders more between days.
_LEAST_SPREAD = 0.01
_SPIKE = 5


def lasting_changes(levels: Sequence[float], threshold: float, risk: float) -> list[int]:
    """`levels` are logarithms. Returns the index of the first run of each new level.

    The runs' own scatter is the noise, so drift between runs cannot pass for a change.
    """
    # One odd run is no level, and should not hide a change either.
    steadied = [
        median(levels[n - 1 : n + 2]) if _is_spike(levels, n, threshold) else each
        for n, each in enumerate(levels)
    ]
    return [start for start, _ in _best_levels(steadied, threshold, risk)[1:]]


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
        squares = sum(
            (v - m) ** 2 for (a, b), m in zip(spans, means, strict=True) for v in levels[a:b]
        )
        freedom = len(levels) - len(spans)
        spread = max(math.sqrt(squares / freedom), _LEAST_SPREAD) if freedom else math.inf
        # Any of the runs could have been the first of a level, and the steps were picked to fit.
        chance = risk / 2 / math.comb(len(levels) - 1, len(spans) - 1)
        needed = -float(special.stdtrit(max(freedom, 1), chance))
        steps = []
        for n in range(len(spans) - 1):
            counts = [b - a for a, b in spans[n : n + 2]]
            step, error = abs(means[n + 1] - means[n]), math.hypot(*(c**-0.5 for c in counts))
            holds = min(counts) >= FEWEST_RUNS and step > max(
                math.log1p(threshold), needed * spread * error
            )
            steps.append((holds, step / error, n))
        holds, _, weakest = min(steps)
        if holds:
            break
        spans[weakest : weakest + 2] = [(spans[weakest][0], spans[weakest + 1][1])]
    return spans
