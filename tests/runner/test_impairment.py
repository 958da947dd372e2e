import itertools
import random
import statistics

import pytest

from meshbench.model.impairment import runs_in_reverse
from meshbench.model.netem import parse_netem
from meshbench.network.fate import fate_drawer
from meshbench.network.verification import discrepancy, disorder, expectation, probing

LOW = "delay 2ms 2ms loss 0.25% reorder 0.5% 25%"
MEDIUM = "delay 4ms 7ms loss 1% reorder 2.5% 50%"
HIGH = "delay 6ms 15ms loss 2.5% reorder 5% 50%"
BURSTY = "delay 10ms loss gemodel 1% 25%"


def round_trips(words, count, seed):
    rng = random.Random(seed)
    there, back = (fate_drawer(parse_netem(words), rng) for _ in range(2))
    trips = [(there(), back()) for _ in range(count)]
    return [(a + b) * 1e3 for a, b in trips if a is not None and b is not None]


def verify(asked, actual, seed, path_ms=0.05):
    netem = parse_netem(asked)
    count = probing(netem).count
    rtts = [path_ms + rtt for rtt in round_trips(actual, count, seed)]
    return discrepancy(netem, count, rtts, [path_ms] * 100, 0)


@pytest.mark.parametrize(("words", "rtt"), [(LOW, 4.0), (MEDIUM, 8.6), (HIGH, 14.7), (BURSTY, 20)])
def test_the_emulators_draws_match_the_prediction(words, rtt):
    expected = expectation(parse_netem(words))
    rtts = round_trips(words, 100_000, seed=1)
    assert expected.rtt_ms == pytest.approx(rtt, abs=0.06)
    assert statistics.fmean(rtts) == pytest.approx(rtt, abs=0.15)
    assert 1 - len(rtts) / 100_000 == pytest.approx(expected.loss, rel=0.12)


def test_a_correlation_destroys_the_rate_as_in_netem():
    def skipped(words):
        draw = fate_drawer(parse_netem(words), random.Random(1))
        return sum(draw() == 0 for _ in range(3000))

    assert skipped("delay 4ms reorder 2.5% 50%") <= 3
    assert 50 < skipped("delay 4ms reorder 2.5%") < 105


@pytest.mark.parametrize("words", [LOW, MEDIUM, HIGH, BURSTY, "", "loss 30%"])
def test_a_profile_in_effect_passes(words):
    assert [verify(words, words, seed) for seed in range(30)] == [""] * 30


@pytest.mark.parametrize(
    ("asked", "actual", "complaint"),
    [
        (LOW, "delay 2ms 2ms", "lost 0.00%"),
        (MEDIUM, "loss 1%", "should add 8.64 ms"),
        (MEDIUM, HIGH.replace("2.5%", "1%"), "should add 8.64 ms"),
        ("delay 40ms", "delay 20ms", "added 40.00 ms"),
        ("delay 40ms", "delay 40ms loss 1%", "should lose 0.00%"),
    ],
)
def test_a_profile_that_is_not_in_effect_is_caught(asked, actual, complaint):
    for path_ms in (0.05, 2):
        assert all(complaint in verify(asked, actual, seed, path_ms) for seed in range(10))


def test_a_pause_of_the_machine_is_not_taken_for_a_wrong_delay():
    netem, clean = parse_netem("delay 1ms"), [0.05] * 100
    paused_for_100_ms = [2.05] * 900 + [2.05 + waited for waited in range(100)]
    assert discrepancy(netem, 1000, paused_for_100_ms, clean, 0) == ""
    assert "added 4.00 ms" in discrepancy(netem, 1000, [4.05] * 1000, clean, 0)


def test_a_long_path_hides_no_missing_delay():
    assert "added 0.00 ms" in verify(MEDIUM, "loss 1%", seed=1, path_ms=30).replace("-0.", "0.")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("delay", "needs a value"),
        ("delay 40", "one of the units"),
        ("loss 101%", "from 0% to 100%"),
        ("delay 1ms delay 2ms", "given twice"),
        ("reorder 5%", "needs a 'delay'"),
        ("delay 1ms reorder 5% ordered", "contradict"),
        ("reverse delay 1ms reverse", "given twice"),
        ("garble 1%", "not one of"),
        ("delay 1ms; reboot", "one of the units"),
    ],
)
def test_wrong_words_are_named(words, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse_netem(words)


def test_each_direction_adds_its_own_share():
    expected = expectation(parse_netem("delay 10ms loss 1% reverse delay 30ms"))
    assert (expected.rtt_ms, expected.loss) == (40, pytest.approx(0.01))
    assert parse_netem("delay 1ms reverse delay 1ms") == parse_netem("delay 1ms")
    assert parse_netem("reverse loss 1%").touches_packets


@pytest.mark.parametrize("hosts", [2, 3, 4, 7])
def test_each_pair_has_one_forward_way_and_the_ring_follows_it(hosts):
    for one, other in itertools.combinations(range(hosts), 2):
        assert runs_in_reverse(one, other, hosts) != runs_in_reverse(other, one, hosts)
    assert not any(runs_in_reverse(place, place + 1, hosts) for place in range(hosts - 1))
    assert runs_in_reverse(hosts - 1, 0, hosts) == (hosts == 2)


def test_replies_out_of_order_contradict_a_profile_that_keeps_it():
    shuffled = random.Random(1).sample(range(100), 100)
    assert "should keep their order" in disorder(parse_netem("delay 5ms 5ms ordered"), shuffled)
    assert not disorder(parse_netem("delay 5ms 5ms ordered"), range(100))
    assert not disorder(parse_netem("delay 5ms 5ms"), shuffled)
