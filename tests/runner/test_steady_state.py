"""Warm-ups and windows that follow from the profile, and rates that have not levelled off."""

import random

import pytest

from meshbench.judge.levelling import withdraw_unlevelled
from meshbench.model.netem import parse_netem
from meshbench.model.reading import Reading, Window
from meshbench.model.records import ImpairmentCounters, Interference, Load
from meshbench.network.fate import fate_drawer
from meshbench.network.qdiscs import chain_commands
from runner.recorded import attempt, with_evidence
from runner.test_plan import plan
from running import measure


def settings(profile, workload="tcp", **options):
    trials = plan(profiles=[profile], workloads=[workload], **options).trials
    (only,) = {tuple(each.cell.case.settings.items()) for each in trials}  # for every VPN
    assert len({each.trial.variant for each in trials}) == 1
    return dict(only)


@pytest.mark.parametrize(
    ("profile", "levels_off", "window"),
    [
        ("baseline", 0.2, 2),
        ("medium", 3, 20),
        ("high", 5, 25),
        ("satellite-geo", 24, 12),
        ("satellite-leo", 5, 2),
        ("wan", 9, 25),
        ("delay 150ms rate 20mbit", 3, 6),
        ("delay 45ms loss 0.15% rate 500mbit", 9, 25),
    ],
)
def test_the_warm_up_outlasts_the_ramp_that_was_measured(profile, levels_off, window):
    found = settings(profile)
    assert levels_off <= found["warmup"] <= 30 and window <= found["duration"] <= 40


@pytest.mark.parametrize(
    "workload", ["udp:rate=5", "parallel", "fan:direction=in", "quic", "qperf:protocol=tcp"]
)
def test_every_bulk_workload_warms_up(workload):
    assert settings("satellite-geo", workload)["warmup"] >= 24


def test_what_the_user_gives_stays():
    usual = settings("satellite-geo")
    assert settings("satellite-geo", duration=3) == usual | {"duration": 3}
    assert settings("satellite-geo", "tcp:warmup=2")["warmup"] == 2
    assert settings("satellite-geo", "tcp:warmup=AUTO") == usual
    assert settings("baseline", preset="standard")["duration"] == 10
    thesis = settings("satellite-geo", preset="thesis")
    assert (thesis["warmup"], thesis["duration"]) == (0, 30)


def test_real_hosts_that_are_far_apart_warm_up_for_longer(tmp_path, rig, alpha):
    rig.clean_rtt_ms = 100
    (result, _) = measure(tmp_path, **alpha | {"workloads": ["tcp"]}, links=1)
    assert result.planned.cell.case.settings["warmup"] > 10


@pytest.mark.parametrize("workload", ["ping", "loaded-latency:load=up"])
def test_pings_leave_a_slow_link_idle(workload):
    slow = settings("delay 250ms rate 100kbit", workload)
    assert 8 * 200 / slow["interval"] < 0.06 * 100e3 and slow["duration"] / slow["interval"] > 30
    assert settings("medium", workload)["interval"] == 0.005


@pytest.mark.parametrize(
    ("profile", "wire_ms"),
    [
        ("low", 0.3),
        ("high", 0.3),
        ("loss 1%", 0.3),
        ("delay 20ms reorder 1%", 0.3),
        ("delay 10ms 3ms distribution normal", 0.3),
        ("baseline", 0),
        ("lossy", 0),
        ("rate 10mbit", 0),
        ("delay 10ms 3ms", 0),
    ],
)
def test_the_lab_has_a_wire_where_packets_could_pass_undelayed(profile, wire_ms):
    assert plan(profiles=[profile]).networks[0].wire_ms == wire_ms
    hosts = ["a=192.0.2.1", "b=192.0.2.2"]
    assert plan(profiles=[profile], hosts=hosts).networks[0].wire_ms == 0


def test_both_back_ends_add_the_wire_to_every_packet():
    netem = parse_netem("delay 4ms 7ms reorder 20%").with_wire(0.3)
    draw = fate_drawer(netem, random.Random(1))
    assert min(draw() for _ in range(1000)) == pytest.approx(0.3e-3)
    first, second, _ = chain_commands("port1", netem, 1000, shaped=True)
    assert "delay 300us 0us" in first and "delay 4000us 7000us" in second


def judged(rates, drops=0, is_warmed_up=True, interference=None, **evidence):
    evidence.setdefault("impairment", ImpairmentCounters(profile_drops=drops))
    recorded = with_evidence(attempt("tcp"), **evidence)
    recorded = recorded.model_copy(update={"interference": interference})
    window = Window(0, recorded.elapsed, rates, is_warmed_up)
    reading = Reading({"throughput": sum(rates) / len(rates)}, window=window)
    withdraw_unlevelled(recorded, recorded.evidence, reading)
    return reading


RISING = [1.2, 8, 17, 20, 23.7, 26, 28.3, 29, 30.9, 31]
FALLING = [39, 38, 17, 10, 7, 5.8, 4.3, 3.9, 4.4, 3.8]


def test_a_rate_that_has_not_levelled_off_is_a_bound():
    assert (judged(RISING).metrics, judged(RISING).exceeded) == ({}, {"throughput": 21.5})
    assert (judged(FALLING, 60).metrics, judged(FALLING, 60).below) == ({}, {"throughput": 13.3})
    assert "tcp:warmup=SECONDS" in judged(RISING).notes[0]
    assert judged(RISING, is_warmed_up=False).metrics  # as the thesis measured


@pytest.mark.parametrize("workload", ["tcp", "quic", "qperf:protocol=tcp"])
def test_one_repair_cannot_lift_a_rate_over_the_link(workload):
    round_trip, full_queue = 0.3, 1000 * 1514 * 8 / 20e6
    window = settings("delay 150ms rate 20mbit", workload)["duration"]
    assert (round_trip + full_queue) / window < 0.03


def test_slow_starts_bursts_are_a_rise():
    assert judged([0.6, 1.2, 0, 2.4, 4.7, 0, 15.5, 2.3, 28.8, 25.6]).exceeded


def test_damaged_packets_make_a_rate_wander_as_lost_ones_do():
    wandering, counters = [4, 5, 4, 6, 5, 9, 8, 10, 9, 8], ImpairmentCounters(packets=3000)
    assert judged(wandering, impairment=counters).exceeded
    assert judged(wandering, impairment=counters, profile_corrupt=0.02).metrics


def test_other_work_that_moves_a_clean_links_rate_is_no_ramp():
    load = Load(
        machine="lab", cores=2, seconds=2, busy_seconds=4, other_seconds=2, stolen_seconds=0
    )
    busy = Interference(loads=[load], busy_allowed=True)
    assert judged(RISING, interference=busy, profile_delay_ms=0).metrics
    assert judged(RISING, interference=busy, profile_delay_ms=150).exceeded


def test_noise_is_no_trend():
    rng = random.Random(1)
    steady = [judged([rng.lognormvariate(0, 0.15) for _ in range(10)]) for _ in range(2000)]
    assert sum(not each.metrics for each in steady) <= 10
    assert judged([100 + n / 2 for n in range(10)]).metrics  # too little to matter
    # Between rare losses, CUBIC climbs for many seconds.
    climb = [10 + n for n in range(10)]
    assert judged(climb, drops=60).metrics and not judged(climb, drops=6000).metrics
