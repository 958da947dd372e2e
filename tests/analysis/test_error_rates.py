"""How often a difference is stated where there is none, and missed where there is one."""

import math
import os
import random
from dataclasses import replace

import pytest
from scipy import stats

from analysis.simulated import OK, TEN, planned, simulate
from meshbench.model.plan import Plan
from meshbench.model.trial import Outcome, Status, Trial
from meshbench.workloads.registry import WORKLOADS
from meshbench_analysis.commands.compare.comparison import compare
from meshbench_analysis.commands.compare.sides import Side
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.data.trials import Observation
from meshbench_analysis.stats.conclusions import conclude
from meshbench_analysis.stats.pairs import Pair, Verdict, judge_pairs
from meshbench_analysis.stats.values import shift_between

SCALE = int(os.environ.get("MESHBENCH_SIMULATIONS", "1"))  # more of them give the rates exactly
TRIES = 100 * SCALE
ON_THEIR_OWN_NETWORKS = ("traversal", "recovery", "idle")
EVERY_WORKLOAD = tuple(
    name for name, each in WORKLOADS.items() if not (each.events or name in ON_THEIR_OWN_NETWORKS)
)
DESIGNS = {
    "default": {},
    "standard": {"preset": "standard", "workloads": EVERY_WORKLOAD},
    "two repeats": {"repeats": 2, "workloads": EVERY_WORKLOAD},
    "ten hosts": {"preset": "standard", "lab_hosts": ("10",), "workloads": ("tcp", "fan")},
}


def conclusions(rng, plan, *conditions):
    return conclude(analyse([simulate(rng, plan, *conditions)]))


def compared(rng, plan, noise, drift, factor=1.0):
    """The verdicts of `compare` on the plan's first two VPNs."""
    campaign = simulate(rng, plan, noise, drift, {TEN[1]: factor})
    found = compare(*(Side(campaign, "vpn", name) for name in TEN[:2]), 0.05, [], 0).lines
    return {(line.cell, line.pair.metric): line.result.verdict for line in found}


def on_tcp(verdicts):
    return next(v for (cell, _), v in verdicts.items() if cell.workload == "tcp")


def conditions_of(number):
    """Noise for each trial and drift for each start, in turn."""
    return [(0.2, 0.1), (0.02, 0.1), (0.05, 0.05), (0.2, 0)][number % 4]


def share(what, found):
    print(f"\n{what}: {sum(found)} of {len(found)}")
    return sum(found) / len(found)


@pytest.mark.parametrize("design", DESIGNS)
def test_reports_on_ten_identical_vpns_rarely_state_a_difference(design):
    rng, plan, found = random.Random(1), planned(**DESIGNS[design]), []
    for number in range(SCALE * (60 if design == "default" else 20)):
        standings = conclusions(rng, plan, *conditions_of(number)).standings
        assert all(each.compared or design == "default" for each in standings)
        assert standings[0].compared
        found.append(any(each.differences for each in standings))
    assert share(f"Reports with a difference, {design}", found) <= 0.05


def test_identical_tunings_are_rarely_told_apart():
    rng = random.Random(1)
    plan = planned(TEN[:1], workloads=("tcp",), tunings=("default", "cubic"), repeats=3, links=1)
    reports = [conclusions(rng, plan, *conditions_of(n)) for n in range(TRIES)]
    words = [{g.words for each in one.contrasts for g in each.gains.values()} for one in reports]
    assert share("Tunings told apart", [each != {"cannot be told apart"} for each in words]) <= 0.05


@pytest.mark.parametrize("design", DESIGNS)
def test_compare_rarely_finds_a_change_between_twins(design):
    rng, plan = random.Random(1), planned(TEN[:2], **DESIGNS[design])
    found = [set(compared(rng, plan, *conditions_of(n)).values()) for n in range(2 * TRIES)]
    changes = [bool(each & {Verdict.WORSE, Verdict.BETTER}) for each in found]
    assert share(f"Comparisons with a change, {design}", changes) <= 0.05


@pytest.mark.parametrize("workload", ["parallel", "fan", "full-mesh"])
def test_trials_of_all_links_that_share_a_start_count_once(workload):
    """As plans of format 1 have them: six trials in two starts, each numbered as a repeat."""
    rng, plan = random.Random(1), planned(TEN[:2], workloads=(workload,), repeats=6)
    blocks = [
        each.model_copy(update={"number": 2 * TEN.index(name) + (each.steps[0].repeat > 3)})
        for each in plan.blocks
        if (name := each.subject.name) in TEN
    ]
    old = Plan.model_validate({**dict(plan), "blocks": blocks})
    alarms = [Verdict.WORSE in compared(rng, old, 0.02, 0.1).values() for _ in range(2 * TRIES)]
    assert share(f"Twins called worse, {workload}", alarms) <= 0.05


def test_a_default_run_of_ten_vpns_finds_the_one_that_is_half_as_fast():
    rng, found = random.Random(2), []
    for _ in range(20 * SCALE):
        report = conclusions(rng, planned(), 0.1, 0.03, {TEN[3]: 0.5})
        places = {each.row.vpn: each for each in report.standings[0].places}
        found.append(places[TEN[3]] in places[TEN[0]].ahead_of)
    assert share("Gap of two found", found) >= 0.95


@pytest.mark.parametrize(
    ("workloads", "repeats", "noise", "drift"),
    [(("tcp",), 2, 0.005, 0), (("tcp",), 5, 0.03, 0.01), (EVERY_WORKLOAD, 10, 0.02, 0)],
)
def test_a_link_slowed_by_a_tenth_is_caught(workloads, repeats, noise, drift):
    rng, plan = random.Random(2), planned(TEN[:2], workloads=workloads, repeats=repeats)
    caught = [on_tcp(compared(rng, plan, noise, drift, 0.9)) for _ in range(TRIES)]
    assert share("A tenth caught", [each is Verdict.WORSE for each in caught]) >= 0.95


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
    rng, plan = random.Random(3), planned(TEN[:2], workloads=("tcp",), repeats=repeats)
    assert [on_tcp(compared(rng, plan, noise, 0, factor)) for _ in range(40)].count(verdict) >= 35


def starts(values, metric="throughput"):
    """A start for each value or list of values, in which None is a failure."""
    found = []
    for start, own in enumerate(values):
        for link, value in enumerate(own if isinstance(own, list) else [own]):
            trial = Trial(
                vpn="x", profile="p", workload="w", source=str(link), target="z", repeat=1
            )
            each = Observation(trial, OK, [], {metric: value}, start=start)
            failed = replace(each, outcome=Outcome(status=Status.FAILED), metrics={})
            found.append(failed if value is None else each)
    return found


def verdict_on(before, after, metric="throughput"):
    return judge_pairs([Pair(metric, starts(before, metric), starts(after, metric))], 0.05)[
        0
    ].verdict


def test_on_one_link_the_interval_is_welchs():
    before, after = (10, 12, 11, 13), (14, 13, 19, 16)
    ratio = shift_between(starts(before), starts(after), "throughput").ratio(0.05)
    test = stats.ttest_ind(*(list(map(math.log, s)) for s in (after, before)), equal_var=False)
    assert (ratio.low, ratio.high) == pytest.approx(list(map(math.exp, test.confidence_interval())))


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([0] * 6, [4, 5, 6, 4.5, 7, 5], Verdict.WORSE),
        ([4, 5, 6, 4.5, 7, 5], [0, 0, 0.1, 0, 0, 0], Verdict.BETTER),
        ([0] * 6, [0, 0, 0, 0, 0, 30], Verdict.INCONCLUSIVE),
        ([0, 0], [0.5, 0.5], Verdict.INCONCLUSIVE),
        ([0] * 6, [0] * 6, Verdict.SAME),
    ],
)
def test_a_loss_that_was_or_is_zero(before, after, verdict):
    assert verdict_on(before, after, "loss") is verdict


def test_two_starts_that_each_hit_a_retry_timer_prove_nothing():
    assert verdict_on([0.1, 0.101], [5.1, 5.11], "reconnect_time") is Verdict.INCONCLUSIVE
    assert verdict_on([0.1, 0.101] * 2, [5.1, 5.11] * 2, "reconnect_time") is Verdict.WORSE


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([[9, 9, 9]] * 2, [[None, None, 9], [None] * 3], Verdict.WORSE),
        ([[9, 9, 9], [None, 9, 9]], [[None] * 3] * 2, Verdict.WORSE),
        ([[None, 9, 9]] * 6, [[None] * 3] * 6, Verdict.WORSE),
        ([[9] * 10] * 2, [[9] * 10, [None] * 10], Verdict.INCONCLUSIVE),  # one bad start
    ],
)
def test_failures_in_starts_of_several_trials(before, after, verdict):
    assert verdict_on(before, after) is verdict


@pytest.mark.parametrize(("count", "links"), [(2, 3), (6, 1), (6, 3)])
@pytest.mark.parametrize("by_start", [False, True])
def test_twins_that_both_fail_now_and_then_are_rarely_called_worse(count, links, by_start):
    rng = random.Random(4)

    def side():
        lost = [by_start and rng.random() < 0.15 for _ in range(count)]
        return [[None if s or rng.random() < 0.1 else 9 for _ in range(links)] for s in lost]

    alarms = [verdict_on(side(), side()) is Verdict.WORSE for _ in range(2 * TRIES)]
    assert share("Flaky twins called worse", alarms) <= 0.05
