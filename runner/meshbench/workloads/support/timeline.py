"""Bytes that had arrived by each moment, and the rates that follow from them."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from meshbench.model.reading import Window
from meshbench.workloads.support.output import mbit_per_second

_SHORTEST_INTERVAL_SECONDS = 0.25
_WINDOW_PARTS = 10


@dataclass(frozen=True)
class ByteTimeline:
    points: list[tuple[float, float]]  # seconds, and bytes so far

    @property
    def is_sound(self) -> bool:
        steps = list(pairwise(self.points))
        return bool(steps) and all(a[0] < b[0] < 1e6 and a[1] <= b[1] for a, b in steps)

    @property
    def begin(self) -> float:
        return self.points[0][0]

    @property
    def end(self) -> float:
        return self.points[-1][0]

    def rate(self, begin: float, end: float) -> float:
        return mbit_per_second(self._at(end) - self._at(begin), end - begin)

    def series(self, begin: float, end: float) -> list[tuple[float, float]]:
        """The rate in each second, counted from `begin`."""
        edges = [*(begin + second for second in range(math.ceil(end - begin))), end]
        return [
            (round(b - begin, 3), self.rate(a, b))
            for a, b in pairwise(edges)
            if b - a >= _SHORTEST_INTERVAL_SECONDS
        ]

    def window(self, begin: float, end: float, zero: float | None, warmup: float) -> Window | None:
        """`zero` is when its clock began, on the runner's. Old records do not say."""
        if zero is None:
            return None
        edges = [begin + (end - begin) * n / _WINDOW_PARTS for n in range(_WINDOW_PARTS + 1)]
        rates = [self.rate(*part) for part in pairwise(edges)]
        return Window(zero + begin, end - begin, rates, is_warmed_up=bool(warmup))

    def _at(self, time: float) -> float:
        after = bisect_left(self.points, time, 1, len(self.points) - 1, key=lambda point: point[0])
        (begin, before), (end, size) = self.points[after - 1 : after + 1]
        return before + (size - before) * (time - begin) / (end - begin)
