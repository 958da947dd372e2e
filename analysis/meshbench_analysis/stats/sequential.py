"""Tests that may be looked at after every repeat.

Each gives the logarithm of an e-value. If its hypothesis is true, the chance that the e-value ever
reaches 1 / risk is at most that risk (Ville's inequality), however often one looks.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy import optimize

from meshbench_analysis.stats.values import LEAST_SPREAD

_PRIOR_PRECISION = 0.5  # of the effect, in standard deviations; any value keeps the guarantee
_BIASES = (0.75, 0.97)  # of a coin that is not fair


def against_mean(values: Sequence[float], mean: float) -> float:
    """For normal values of unknown spread: the t-test, mixed over the size of the effect."""
    count, scale = len(values), len(values) + _PRIOR_PRECISION
    total = sum(value - mean for value in values)
    squares = sum((value - mean) ** 2 for value in values) + count * LEAST_SPREAD**2
    fit = scale * squares / (scale * squares - total**2)
    return (math.log(_PRIOR_PRECISION / scale) + count * math.log(fit)) / 2


def against_fair_coin(heads: int, tails: int) -> float:
    """That heads come at most half of the time."""
    logs = [heads * math.log(2 * p) + tails * math.log(2 * (1 - p)) for p in _BIASES]
    return float(np.logaddexp.reduce(logs)) - math.log(len(logs))


def mean_interval(values: Sequence[float], risk: float) -> tuple[float, float] | None:
    """The means that `against_mean` leaves standing; none while that is all of them."""
    middle, farthest = fmean(values), 30.0

    def excess(reach: float) -> float:
        return against_mean(values, middle + reach) + math.log(risk)

    if excess(farthest) <= 0:
        return None
    reach = float(optimize.brentq(excess, 0, farthest))
    return middle - reach, middle + reach
