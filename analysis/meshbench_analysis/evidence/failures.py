"""Whether one side fails more often than the other, by more than chance."""

import math
from collections.abc import Sequence

from meshbench_analysis.campaign import Observation
from meshbench_analysis.findings import grouped

Trials = Sequence[Observation]

# From here on, starts alone can show a difference: four against four is one chance in seventy.
_STARTS_ALONE = 4


def failure_share(trials: Trials) -> float:
    counted = [each.went_well for each in trials if each.is_evidence]
    return counted.count(False) / len(counted) if counted else 0.0


def broke_outright(before: Trials, after: Trials) -> bool:
    """It always worked, and now it never does."""
    old, new = ({each.went_well for each in side if each.is_evidence} for side in (before, after))
    return (old, new) == ({True}, {False})


def fail_more(pairs: Sequence[tuple[Trials, Trials]], risk: float) -> list[bool]:
    """For each pair, whether its second side does. Fisher's test, and Simes's rule over all."""
    chances = {}
    for index, pair in enumerate(pairs):
        if all(each.went_well for side in pair for each in side):
            continue
        (bad_before, before), (bad_after, after) = _counts(*pair)
        bad = bad_before + bad_after
        # Pairs with too few failures to ever show anything take no share of the risk (Tarone).
        if _at_least(min(bad, after), after, before, bad) <= risk:
            chances[index] = _at_least(bad_after, after, before, bad)
    ordered = enumerate(sorted(chances.values()), start=1)
    bound = max((chance for n, chance in ordered if chance < risk * n / len(chances)), default=0)
    return [chances.get(index, 1) <= bound for index in range(len(pairs))]


def _counts(before: Trials, after: Trials) -> list[tuple[int, int]]:
    """On each side, how many units went badly and how many there are."""
    sides = [[each for each in side if each.is_evidence] for side in (before, after)]
    shares = [list(map(failure_share, grouped(side, lambda t: t.start).values())) for side in sides]
    best = min(shares[0] + shares[1], default=0)
    # With fewer starts, trials stand in for them, but only if every start shows the failures.
    if min(map(len, shares)) < _STARTS_ALONE and len(shares[1]) > 1 and min(shares[1]) > best:
        return [(sum(not each.went_well for each in side), len(side)) for side in sides]
    return [(sum(share > best for share in side), len(side)) for side in shares]


def _at_least(count: int, own: int, others: int, bad: int) -> float:
    """The chance that so many of `bad` units, dealt at random, fall among `own`."""
    ways = sum(math.comb(own, n) * math.comb(others, bad - n) for n in range(count, bad + 1))
    return ways / math.comb(own + others, bad)
