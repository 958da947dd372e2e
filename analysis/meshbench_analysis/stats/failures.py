"""Whether something goes badly more often on one side than on the other, by more than chance."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy import stats

from meshbench_analysis.data.trials import grouped

Outcomes = Sequence[tuple[int, bool]]  # each trial's start, and whether it went badly

# From here on, starts alone can show a difference: four against four is one chance in seventy.
_STARTS_ALONE = 4
_FEWEST_TRIALS = 2


def bad_share(outcomes: Outcomes) -> float:
    return fmean(is_bad for _, is_bad in outcomes) if outcomes else 0.0


def broke_outright(before: Outcomes, after: Outcomes) -> bool:
    """It always went well, and now it never does. One trial against one is a toss."""
    is_enough = min(len(before), len(after)) >= _FEWEST_TRIALS
    return is_enough and (bad_share(before), bad_share(after)) == (0, 1)


def fail_more(pairs: Sequence[tuple[Outcomes, Outcomes]], risk: float) -> list[bool]:
    """For each pair, whether its second side does. Fisher's test, at a false discovery rate."""
    chances = {}
    for index, pair in enumerate(pairs):
        if not all(pair) or not any(map(bad_share, pair)):
            continue
        (bad_before, before), (bad_after, after) = _counts(*pair)
        bad = bad_before + bad_after
        beyond = np.array([min(bad, after), bad_after]) - 1
        least, chance = stats.hypergeom.sf(beyond, before + after, bad, after)
        # Pairs with too few failures to ever show anything take no share of the risk (Tarone).
        if least <= risk:
            chances[index] = min(1.0, float(chance))
    adjusted = dict(zip(chances, stats.false_discovery_control([*chances.values()]), strict=True))
    return [bool(adjusted.get(index, 1) < risk) for index in range(len(pairs))]


def _counts(*sides: Outcomes) -> list[tuple[int, int]]:
    """On each side, how many units went badly and how many there are."""
    shares = [list(map(bad_share, grouped(side, lambda pair: pair[0]).values())) for side in sides]
    best = min(shares[0] + shares[1])
    # With fewer starts, trials stand in for them, but only if every start shows the failures.
    if min(map(len, shares)) < _STARTS_ALONE and len(shares[1]) > 1 and min(shares[1]) > best:
        return [(sum(is_bad for _, is_bad in side), len(side)) for side in sides]
    return [(sum(share > best for share in side), len(side)) for side in shares]
