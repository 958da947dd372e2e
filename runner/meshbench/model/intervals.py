"""What a cell's trials amount to, for a run's --precision and for its report alike.

Trials that share a start of their VPN share its ports, its threads' placement and that minute of
the machine. So each start gives one value, and only starts count as evidence.
"""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

STARTS_FOR_INTERVAL = 6  # the fewest that give a distribution-free 95% interval for a median


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float
    starts: int


def spread_over_starts(trials: Iterable[tuple[int, float]]) -> Spread:
    """`trials` has each one's start and value. Too few starts give the range of the trials."""
    starts: dict[int, list[float]] = {}
    for start, value in trials:
        starts.setdefault(start, []).append(value)
    median, low, high = median_with_interval(list(map(statistics.median, starts.values())))
    if len(starts) < STARTS_FOR_INTERVAL:
        low, high = min(map(min, starts.values())), max(map(max, starts.values()))
    return Spread(median, low, high, len(starts))


def median_with_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The median and its 95% interval; the range, where the values are too few for one."""
    ordered = sorted(values)
    trimmed = _trimmed_for_interval(len(ordered))
    return statistics.median(ordered), ordered[trimmed], ordered[-1 - trimmed]


@cache
def _trimmed_for_interval(n: int) -> int:
    """The most values that can go from each end while the sign test still covers 95%."""
    trimmed, ways, tail = 0, n, 1 + n
    while 40 * tail <= 2**n:
        trimmed += 1
        ways = ways * (n - trimmed) // (trimmed + 1)
        tail += ways
    return trimmed
