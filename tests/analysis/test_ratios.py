"""The verdicts' error rates, on seeded samples."""

import math
import random
from dataclasses import replace

import pytest
from scipy import stats

from meshbench.results.trial import Outcome, Status, Trial
from meshbench_analysis.campaign import Observation
from meshbench_analysis.compare.verdicts import Pair, Verdict, judge_pairs
from meshbench_analysis.ratios import Sample, ratio_between

TRIES = 200
LINKS = {"a": 900, "b": 700, "c": 300}


def trials(rng, repeats, noise, drift, factor=1.0):
    """`drift` is what all trials of one repeat share."""
    found = []
    for repeat in range(1, repeats + 1):
        shared = rng.gauss(0, drift)
        for link, rate in LINKS.items():
            trial = Trial(
                vpn="x", profile="p", workload="tcp", source=link, target="z", repeat=repeat
            )
            value = factor * rate * math.exp(shared + rng.gauss(0, noise))
            found.append(Observation(trial, Outcome(status=Status.OK), [], {"throughput": value}))
    return found


def verdicts(rng, cells, *conditions, slowed=1.0, metric="throughput"):
    pairs = [
        Pair((str(n),) * 5, metric, trials(rng, *conditions), trials(rng, *conditions, factor))
        for n, factor in enumerate([slowed, *[1.0] * (cells - 1)])
    ]
    return [each.verdict for each in judge_pairs(pairs, 0.05)]


@pytest.mark.parametrize(
    ("cells", "repeats", "noise", "drift"),
    [(1, 2, 0.2, 0), (20, 2, 0.2, 0), (20, 2, 0.03, 0), (1, 2, 0.02, 0.1), (20, 4, 0.02, 0.1)],
)
def test_a_build_is_rarely_a_regression_against_itself(cells, repeats, noise, drift):
    rng = random.Random(1)
    alarms = sum(Verdict.WORSE in verdicts(rng, cells, repeats, noise, drift) for _ in range(TRIES))
    assert alarms <= TRIES / 20


@pytest.mark.parametrize(
    ("cells", "repeats", "noise", "drift"),
    [(1, 2, 0.005, 0), (1, 4, 0.03, 0.01), (20, 4, 0.02, 0), (20, 10, 0.05, 0)],
)
def test_a_link_slowed_by_a_tenth_is_caught(cells, repeats, noise, drift):
    rng = random.Random(2)
    caught = sum(
        verdicts(rng, cells, repeats, noise, drift, slowed=0.9)[0] is Verdict.WORSE
        for _ in range(TRIES)
    )
    assert caught >= TRIES * 19 / 20


@pytest.mark.parametrize(
    ("factor", "repeats", "noise", "verdict"),
    [
        (1.2, 3, 0.01, Verdict.BETTER),
        (0.98, 3, 0.001, Verdict.SAME),
        (1.0, 3, 0.3, Verdict.INCONCLUSIVE),
        (0.5, 1, 0.001, Verdict.INCONCLUSIVE),
    ],
)
def test_the_other_verdicts(factor, repeats, noise, verdict):
    rng = random.Random(3)
    found = [verdicts(rng, 1, repeats, noise, 0, slowed=factor)[0] for _ in range(40)]
    assert found.count(verdict) >= 35


def test_on_one_link_the_interval_is_students():
    before, after = (10, 12, 11, 13), (14, 13, 17, 15, 16)
    ratio = ratio_between(*([Sample("a", n, v) for n, v in enumerate(s)] for s in (before, after)))
    test = stats.ttest_ind(list(map(math.log, after)), list(map(math.log, before)))
    assert (ratio.low, ratio.high) == pytest.approx(list(map(math.exp, test.confidence_interval())))


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([0] * 6, [4, 5, 6, 4.5, 7, 5], Verdict.WORSE),
        ([4, 5, 6, 4.5, 7, 5], [0, 0, 0.1, 0, 0, 0], Verdict.BETTER),
        ([0] * 6, [0, 0, 0, 0, 0, 30], Verdict.INCONCLUSIVE),
        ([0] * 6, [4, 5, 6], Verdict.INCONCLUSIVE),
        ([0] * 6, [0] * 6, Verdict.SAME),
    ],
)
def test_a_loss_that_was_or_is_zero_is_judged_by_rank(before, after, verdict):
    def losses(values):
        usual = trials(random.Random(0), 2, 0, 0)
        return [replace(each, metrics={"loss": v}) for each, v in zip(usual, values, strict=False)]

    pair = Pair(("x", "p", "default", "udp", ""), "loss", losses(before), losses(after))
    assert judge_pairs([pair], 0.05)[0].verdict is verdict
