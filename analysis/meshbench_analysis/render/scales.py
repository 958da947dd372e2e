"""Axes and colour scales, shared by the figures and the page."""

import math
from collections.abc import Sequence

from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator

INK = "#1c2430"

# Beyond this ratio a linear scale would paint all the small values alike.
_LOGARITHMIC_FROM = 12.0


def linear_ticks(top: float, count: int = 4, bottom: float = 0) -> list[float]:
    """Round numbers from `bottom` to `top` or just past it."""
    ticks = MaxNLocator(count, steps=[1, 2, 2.5, 5, 10]).tick_values(
        bottom, top if top > 1e-9 else 1
    )
    return [float(f"{tick:.10g}") for tick in ticks if tick >= 0]


def log_ticks(low: float, high: float) -> list[float]:
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    factors = (1, 2, 5) if high < 100 * low else (1, 3) if high < 3000 * low else (1,)
    decades = range(first, last + 1, 1 + (last - first) // 7)
    ticks = [float(f"{factor}e{decade}") for decade in decades for factor in factors]
    return [tick for tick in ticks if low <= tick <= high]


def tick_label(value: float) -> str:
    return f"{value:,.12f}".rstrip("0").rstrip(".")


class ColourScale:
    """Darker is better, which also works in grey and for every kind of colour blindness."""

    def __init__(self, values: Sequence[float], lower_is_better: bool = False) -> None:
        self._is_reversed = lower_is_better
        positive = [value for value in values if value > 0] or [1.0]
        self.high = max(positive)
        self.logarithmic = self.high > _LOGARITHMIC_FROM * min(positive)
        self.low = min(positive) if self.logarithmic else 0.0

    def fraction(self, value: float) -> float:
        if value <= self.low:
            return 0.0
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return value / self.high

    def fill(self, value: float) -> str:
        return self.shade(self.fraction(value))

    def shade(self, fraction: float) -> str:
        return to_hex(_COLOURS(0.04 + 0.88 * (1 - fraction if self._is_reversed else fraction)))

    def ink(self, value: float) -> str:
        """Whichever has more contrast by WCAG's measure, which is then 4.5 or more."""
        linear = [((each + 0.055) / 1.055) ** 2.4 for each in to_rgb(self.fill(value))]
        luminance = 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
        return "#000000" if luminance > 0.179 else "#ffffff"

    def ticks(self) -> list[float]:
        if self.logarithmic:
            return log_ticks(self.low, self.high)
        return [tick for tick in linear_ticks(self.high) if tick <= self.high]


_COLOURS = colormaps["YlGnBu"]
