from itertools import pairwise

import pytest
from scipy.stats import binom

from meshbench.model.intervals import Spread, median_with_interval, spread_over_starts
from meshbench_analysis.data.text import number
from meshbench_analysis.render.scales import ColourScale


@pytest.mark.parametrize("n", [*range(6, 40), 100, 1001])
def test_the_interval_is_the_narrowest_that_covers_95_percent(n):
    _, low, high = median_with_interval(range(n))
    assert high == n - 1 - low
    assert 1 - 2 * binom.cdf(low, n, 0.5) >= 0.95 > 1 - 2 * binom.cdf(low + 1, n, 0.5)


def test_fewer_than_six_starts_give_the_range_of_the_trials():
    trials = [(1, 9), (1, 1), (1, 2), (2, 4), (2, 4), (2, 3), (3, 30)]
    assert spread_over_starts(trials) == Spread(median=4, low=1, high=30, starts=3)


def test_the_interval_is_of_starts_however_many_trials_each_has():
    trials = [(start, 10 * start + n) for start in range(6) for n in (-1, 0, 1)]
    assert spread_over_starts(trials) == Spread(median=25, low=0, high=50, starts=6)


def test_the_colour_scale_separates_slow_results_beside_fast_ones():
    values = [2, 4, 8, 30, 300, 900]
    fractions = list(map(ColourScale(values).fraction, values))
    assert min(b - a for a, b in pairwise(fractions)) > 0.1


@pytest.mark.parametrize(
    ("value", "text"),
    [(1398.2, "1,398"), (9.996, "10.0"), (0.000044, "0.000044"), (0.6001, "0.600"), (12, "12")],
)
def test_numbers(value, text):
    assert number(value) == text
