"""The gate's error rates, although it looks after every repeat."""

import math
import random

import pytest

from meshbench_analysis.evidence.verdicts import RISK
from meshbench_analysis.gate.decisions import (
    GateAnswer,
    StartResult,
    decide_cell,
    decide_expectation,
)


def answers(tries, factor, noise, repeats, failing=(0, 0), threshold=0.05):
    rng, found = random.Random(1), []

    def start(level, chance):
        if rng.random() < chance:
            return StartResult({}, "failed")
        return StartResult({"throughput": level * math.exp(rng.gauss(0, noise))})

    for _ in range(tries):
        pairs, answer = [], GateAnswer.UNDECIDED
        while answer is GateAnswer.UNDECIDED and len(pairs) < repeats:
            pairs.append((start(100, failing[0]), start(100 * factor, failing[1])))
            answer = decide_cell(pairs, "throughput", threshold, RISK).answer
        found.append(answer)
    return {each: found.count(each) / tries for each in GateAnswer}


@pytest.mark.parametrize(("noise", "threshold"), [(0.03, 0.05), (0.2, 0.05), (0.03, 0)])
def test_twins_are_seldom_called_worse(noise, threshold):
    assert answers(100, 1, noise, 30, (0.1, 0.1), threshold)[GateAnswer.FAIL] <= 0.05


def test_a_tenth_lost_at_three_percent_of_noise_is_caught():
    shares = answers(200, 0.9, 0.03, 50)
    assert shares[GateAnswer.FAIL] >= 0.95 and not shares[GateAnswer.PASS]


def test_quiet_twins_pass_and_a_build_that_fails_half_its_trials_does_not():
    assert answers(100, 1, 0.03, 50)[GateAnswer.PASS] >= 0.95
    assert answers(100, 1, 0.03, 50, (0, 0.5))[GateAnswer.FAIL] >= 0.95


def test_direct_before_and_relayed_after_is_a_regression_whatever_the_values():
    old, new = (StartResult({"rtt": 5}, path=path) for path in ("direct", "relayed"))
    assert decide_cell([(old, new)] * 8, "rtt", 0.05, RISK).answer is GateAnswer.FAIL
    assert decide_cell([(new, old)] * 8, "rtt", 0.05, RISK).answer is GateAnswer.PASS


def test_two_builds_that_never_give_a_value_do_not_pass():
    broken = StartResult({}, "failed")
    assert decide_cell([(broken, broken)] * 30, "rtt", 0.05, RISK).answer is GateAnswer.UNDECIDED


def test_a_start_that_never_recovers_misses_an_expectation_on_its_downtime():
    never = StartResult({"recovered": 0}, "downtime was past its limit", is_finding=True)
    assert decide_expectation([never] * 6, "downtime", (0, 2), RISK).answer is GateAnswer.FAIL
