"""On long and slow links, with the defaults: the values are the link's, and not the probe's."""

import pytest

from running import measure, metrics, require

SEGMENTS = 1448 / 1514


def bare(folder, profile, *workloads, **options):
    options = {"vpns": ["internal"], "profiles": [profile], "links": 1} | options
    return measure(folder, workloads=workloads, **options)


def test_tcp_on_a_long_path_is_what_the_link_sustains(tmp_path):
    tcp = metrics(bare(tmp_path, "delay 150ms rate 5mbit", "tcp"))
    assert tcp["throughput"] == pytest.approx(5 * SEGMENTS, rel=0.05)
    # Headers, and an acknowledgement for every one or two segments.
    assert 1 / SEGMENTS < tcp["wire_ratio"] < 1.15


def test_a_transfer_that_is_still_rising_gives_a_bound(tmp_path):
    (result,) = bare(tmp_path, "delay 300ms rate 50mbit", "tcp:warmup=1,duration=4")
    assert "throughput" not in result.reading.metrics
    assert 0.5 < result.reading.exceeded["throughput"] < 25


def test_ping_is_not_the_load_of_a_slow_link(tmp_path):
    require("nebula")
    results = bare(tmp_path, "delay 250ms rate 100kbit", "ping", vpns=["nebula"], bare_link=False)
    assert metrics(results)["rtt_p50"] == pytest.approx(501, abs=10)


def test_no_packet_is_faster_than_the_wire_and_no_trickle_is_scaled_up(tmp_path):
    require("nebula")
    results = bare(tmp_path, "medium", "ping:duration=2", "tcp:duration=2", vpns=["nebula"])
    assert 0.2 < metrics(results, vpn="internal", workload="ping")["rtt_min"] < 1.5
    (tcp,) = (e.reading for e in results if (e.trial.vpn, e.trial.workload) == ("nebula", "tcp"))
    assert "share the cores" in tcp.unavailable["vpn_cpu"] and tcp.metrics["vpn_memory"] > 5
    assert "gigabit" in tcp.unavailable["throughput_per_core"]


def test_a_download_takes_its_round_trips(tmp_path):
    (result,) = bare(tmp_path, "delay 100ms", "transfer:megabytes=0.01")
    assert result.reading.metrics["download_time"] == pytest.approx(0.4, abs=0.08)
