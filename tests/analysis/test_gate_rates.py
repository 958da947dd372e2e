"""The gate's error rates, although it looks after every repeat."""

import math
import random

import pytest

from analysis.trials import FAILED, gate_on, observed
from meshbench_analysis.stats.gate import (
    GateAnswer,
    StartResult,
    decide_cell,
    decide_expectation,
)
from meshbench_analysis.stats.pairs import RISK

METRICS = ("throughput", "vpn_memory", "throughput_per_core")


def answers(tries, factor, noise, repeats, failing=(0, 0), threshold=0.05, changed="throughput"):
    """Of the whole gate on one cell, with memory and CPU judged too."""
    rng, found = random.Random(1), []

    def trial(build, repeat, scale, chance):
        noisy = {name: 100 * math.exp(rng.gauss(0, noise)) for name in METRICS}
        noisy[changed] *= scale
        return FAILED if rng.random() < chance else {"metrics": noisy}, build, repeat

    for _ in range(tries):
        sides = (("old", 1, failing[0]), ("new", factor, failing[1]))
        drawn = (trial(b, n, *rest) for n in range(1, repeats + 1) for b, *rest in sides)
        found.append(gate_on((observed(*one) for one in drawn), repeats, threshold).answer)
    return {answer: found.count(answer) / tries for answer in GateAnswer}


@pytest.mark.parametrize(("noise", "threshold"), [(0.03, 0.05), (0.2, 0.05), (0.03, 0)])
def test_twins_are_seldom_called_worse(noise, threshold):
    assert answers(100, 1, noise, 30, (0.1, 0.1), threshold)[GateAnswer.FAIL] <= 0.05


@pytest.mark.parametrize("noise", [0.03, 0.1])
def test_a_build_just_past_the_threshold_seldom_passes(noise):
    assert answers(150, 0.949, noise, 30)[GateAnswer.PASS] <= 0.05


def test_a_tenth_lost_at_three_percent_of_noise_is_caught():
    shares = answers(200, 0.9, 0.03, 50)
    assert shares[GateAnswer.FAIL] >= 0.95 and not shares[GateAnswer.PASS]


@pytest.mark.parametrize(
    ("metric", "factor"), [("vpn_memory", 1.15), ("throughput_per_core", 0.85)]
)
def test_a_build_that_only_costs_more_is_caught(metric, factor):
    assert answers(50, factor, 0.03, 50, changed=metric)[GateAnswer.FAIL] >= 0.95


def test_quiet_twins_pass_and_a_build_that_fails_half_its_trials_does_not():
    assert answers(100, 1, 0.03, 50)[GateAnswer.PASS] >= 0.95
    assert answers(100, 1, 0.03, 50, (0, 0.5))[GateAnswer.FAIL] >= 0.95


def test_direct_before_and_relayed_after_is_a_regression_whatever_the_values():
    old, new = (StartResult({"rtt": 5}, path=path) for path in ("direct", "relayed"))
    assert decide_cell([(old, new)] * 8, "rtt", 0.05, RISK).answer is GateAnswer.FAIL
    assert decide_cell([(new, old)] * 8, "rtt", 0.05, RISK).answer is GateAnswer.PASS


def test_two_builds_that_never_give_a_value_do_not_pass():
    broken = StartResult({}, "failed", is_ok=False)
    assert decide_cell([(broken, broken)] * 30, "rtt", 0.05, RISK).answer is GateAnswer.UNDECIDED


def test_a_start_that_never_recovers_misses_an_expectation_on_its_downtime():
    never = StartResult({"recovered": 0}, "downtime was past its limit")
    assert decide_expectation([never] * 6, "downtime", (0, 2), RISK).answer is GateAnswer.FAIL
