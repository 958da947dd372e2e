"""Parsers give what was true of the link, and refuse what cannot have been."""

import json
import re

import pytest

from meshbench.judge.checks import judge
from meshbench.model.reading import TrialError
from meshbench.model.records import Command
from meshbench.model.trial import Status
from meshbench.workloads.registry import WORKLOADS
from runner.recorded import attempt, command, with_command, with_evidence
from running import shared

BLOCK = 2**17


def read(altered):
    return WORKLOADS[altered.trial.workload].read(altered)


def refusal(altered):
    with pytest.raises(TrialError) as caught:
        read(altered)
    assert caught.value.outcome.status is Status.INVALID
    return str(caught.value)


def impossible(name):
    return shared(f"tool-output/impossible/{name}").read_text()


def iperf3(workload, text=None, delay_ms=0, intervals=(), facts=None, **sums):
    """A recorded trial with other totals, and the receiver's bytes in each tenth of a second."""
    original = with_evidence(attempt(workload), profile_delay_ms=delay_ms)
    document = json.loads(text or command(original, "client").stdout)
    for side, fields in sums.items():
        document["end"][f"sum_{side}"] |= fields
    tenths = [{"sum": {"end": n / 10, "bytes": size}} for n, size in enumerate(intervals, 1)]
    altered = with_command(original, "server", stdout=json.dumps({"intervals": tenths}))
    altered = with_command(altered, "client", stdout=json.dumps(document), elapsed=5)
    return altered.model_copy(update={"facts": altered.facts | (facts or {})})


def datagrams(count, seconds, highest=1000):
    lost = max(0, highest - count)
    return {"bytes": count * 1200, "seconds": seconds, "packets": highest, "lost_packets": lost}


def replaced(workload, role, pattern, new, variant=""):
    original = attempt(workload, variant)
    said = command(original, role)
    changes = {each: re.sub(pattern, new, getattr(said, each)) for each in ("stdout", "stderr")}
    assert changes != {"stdout": said.stdout, "stderr": said.stderr}
    return with_command(original, role, **changes)


def watched(original, timelines):
    """With the kernel's count for each client's role."""
    ports = {}
    for role, timeline in timelines.items():
        port = json.loads(command(original, role).stdout)["start"]["connected"][0]["remote_port"]
        host = command(original, role.replace("client", "server")).host
        ports.setdefault(host, {})[port] = timeline
    watchers = [
        Command(role="arrivals", host=host, argv=[], stdout=json.dumps({"timelines": own}))
        for host, own in ports.items()
    ]
    facts = original.facts | {f"arrivals_offset_{host}": 0 for host in ports}
    return original.model_copy(update={"commands": original.commands + watchers, "facts": facts})


def test_an_idle_round_trip_is_not_in_udps_divisor():
    metrics = read(iperf3("udp", impossible("udp-long-path.json"), delay_ms=150)).metrics
    assert (round(metrics["throughput"], 1), metrics["loss"]) == (10, 0)


def test_duplicates_do_not_pass_for_goodput():
    assert "twice" in refusal(iperf3("udp", impossible("udp-duplicates.json")))


def test_duplicates_that_stay_below_the_number_sent_are_seen_too():
    received = datagrams(900, 1) | {"lost_packets": 250}
    assert "150 datagrams" in refusal(iperf3("udp", sent=datagrams(1000, 1), received=received))


def test_a_jitter_longer_than_the_test_is_withdrawn():
    reading = read(iperf3("udp", impossible("udp-jitter-beyond-test.json")))
    assert "jitter" not in reading.metrics and "1,500,000" in reading.unavailable["jitter"]
    assert round(reading.metrics["throughput"], 1) == 10


@pytest.mark.parametrize("warned", [True, False])
def test_a_step_of_the_clock_is_no_round_trip(warned):
    said = {"stdout": impossible("ping-clock-step.txt")}
    said["stderr"] = impossible("ping-clock-step.stderr") if warned else ""
    assert "clock" in refusal(with_command(attempt("ping"), "ping", **said))


@pytest.mark.parametrize(
    ("pattern", "new", "reason"),
    [
        (r"(icmp_seq=9 .*time=)\S+", r"\g<1>3600000", "clock"),
        (r"\[\d+(\..*icmp_seq=9 )", r"[1000\1", "clock"),
        (r"(icmp_seq=9 .*)", r"\1\nwrong data byte #20 should be 0x14 but was 0x0", "alters"),
    ],
    ids=["forwards", "backwards between replies", "damaged reply"],
)
def test_other_impossible_pings(pattern, new, reason):
    assert reason in refusal(replaced("ping", "ping", pattern, new))


def test_datagrams_that_came_after_iperf3s_last_word_are_not_lost():
    # A newer iperf3 may number one more than it sends.
    sums = {"sent": datagrams(1000, 1, highest=1001), "received": datagrams(991, 1.05)}
    facts = {"arrived_bytes": 1000 * 1200 + 4, "longest_rtt_ms": 180.0}
    metrics = read(iperf3("udp", facts=facts, **sums)).metrics
    assert (metrics["loss"], metrics["throughput"]) == (0, pytest.approx(9.6))


@pytest.mark.parametrize(
    ("intervals", "mbit"),
    [([120_000] * 10 + [0] * 5, 9.6), ([80_000] * 15, 6.4)],
    ids=["the last word was lost", "a queue drained"],
)
def test_time_after_the_senders_counts_only_if_data_came_in_it(intervals, mbit):
    sums = {"sent": datagrams(1000, 1), "received": datagrams(1000, 1.5)}
    reading = read(iperf3("udp", intervals=intervals, **sums))
    assert reading.metrics["throughput"] == pytest.approx(mbit)


def test_an_old_tcp_trial_loses_its_idle_time_and_its_loaded_minimum():
    sent = {"bytes": 3_000_000, "seconds": 2, "retransmits": 10}
    received = {"bytes": 1_000_000, "seconds": 2.3}
    reading = read(iperf3("tcp", delay_ms=150, sent=sent, received=received))
    assert reading.metrics["throughput"] == pytest.approx(4)
    assert reading.metrics["retransmit_rate"] == pytest.approx(reading.metrics["mss"] / 1e3)
    assert "rtt_min" not in reading.metrics and "under load" in reading.unavailable["rtt_min"]


def test_an_old_count_of_whole_blocks_is_not_always_low():
    sums = {"sent": {"seconds": 3}, "received": {"bytes": 2 * BLOCK, "seconds": 3}}
    reading = read(iperf3("tcp", **sums))
    assert reading.metrics["throughput"] == pytest.approx(2.5 * BLOCK * 8 / 3e6)
    assert "whole blocks" in reading.notes[0]


def test_less_than_a_block_is_no_stall():
    slow = iperf3("tcp", sent={"seconds": 2}, received={"bytes": 0, "seconds": 2})
    reading = read(watched(slow, {"client": [(0.5, 3000), (1.5, 40_500), (3.5, 115_500)]}))
    assert reading.metrics["throughput"] == pytest.approx(0.3)
    assert reading.series[0].points == [(1, pytest.approx(0.3)), (2, pytest.approx(0.3))]


def test_a_wait_for_the_first_data_counts_against_the_path():
    late = watched(iperf3("tcp", sent={"seconds": 2}), {"client": [(1.5, 2000), (2.5, 500_000)]})
    assert read(late).metrics["throughput"] == pytest.approx(2)


def staggered(seconds):
    """Two flows share 8 Mbit/s, and each has it to itself while the other does not run."""
    alone, both = seconds * 10**6, (1 - seconds) * 500_000
    first = [(0, 0), (seconds, int(alone)), (1, int(alone + both))]
    second = [(seconds, 0), (1, int(both)), (1 + seconds, int(both + alone))]
    original = attempt("parallel")
    roles = [each.role for each in original.commands if each.role.startswith("client")]
    return watched(original, dict(zip(roles, [first, second] * 3, strict=True)))


def test_flows_are_summed_only_while_all_of_them_run():
    assert read(staggered(0.5)).metrics["throughput"] == pytest.approx(3 * 8)
    assert "together" in refusal(staggered(0.9))


@pytest.mark.parametrize(
    ("sums", "reason"),
    [
        ({"received": {"bytes": 10**12}}, "more bytes than"),
        ({"received": {"seconds": 3600}}, "in a life of"),
        ({"sent": {"seconds": 0.001}, "received": {"seconds": 0.001}}, "sent for 0.00 s"),
    ],
)
def test_impossible_tcp_totals(sums, reason):
    assert reason in refusal(iperf3("tcp", **sums))


@pytest.mark.parametrize(
    ("workload", "role", "field", "metric"),
    [
        ("tcp", "client", "retransmits", "retransmits"),
        ("tcp", "client", "max_snd_cwnd", "max_cwnd"),
        ("tcp", "client", "max_snd_wnd", "max_send_window"),
        ("tcp", "client", "tcp_mss_default", "mss"),
        ("rist", "receiver", "quality", "quality"),
        ("rist", "receiver", "recovered_total", "recovered_packets"),
        ("rist", "receiver", "rtt", "rtt"),
    ],
)
def test_a_side_value_beyond_its_bound_is_withdrawn(workload, role, field, metric):
    reading = read(replaced(workload, role, rf'("{field}":\s*)[\d.]+', rf"\g<1>{2**32 - 1}"))
    assert metric not in reading.metrics and "cannot exceed" in reading.unavailable[metric]
    assert reading.metrics["throughput"] == read(attempt(workload)).metrics["throughput"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("qperf", "latency", r"(latency +=  )", r"\g<1>99"), "in a life of"),
        (("qperf", "bandwidth", r"(recv_bytes += +)", r"\g<1>9", "protocol=udp"), "more than"),
        (("quic", "download", r'("seconds": )', r"\g<1>99"), "in a life of"),
        (("quic", "short download", r'("time":)(?=[1-9])', r"\g<1>9999"), "in a life of"),
    ],
)
def test_other_tools_impossible_output(change, reason):
    assert reason in refusal(replaced(*change))


def test_qperf_counts_neither_its_idle_start_nor_only_whole_exchanges():
    near = with_evidence(attempt("qperf", "protocol=udp"), profile_delay_ms=0)
    far = with_evidence(near, profile_delay_ms=100)
    assert read(far).metrics["throughput"] == pytest.approx(read(near).metrics["throughput"] / 0.8)
    # Nine exchanges of 105 ms fit in a second.
    said = "tcp_lat:\n  latency = 55555556 ns\n  loc_recv_msgs = 9\n  rem_recv_msgs = 9\n"
    reading = read(with_command(attempt("qperf"), "latency", stdout=said))
    assert reading.metrics["tcp_latency"] == pytest.approx(52.5, rel=0.01)


def test_the_bytes_that_start_quics_clock_are_not_timed():
    meter = {"seconds": 1, "bytes": [135_000], "timeline": [[0, 10_000]], "ended": []}
    reading = read(with_command(attempt("quic"), "download", stdout=json.dumps(meter)))
    assert reading.metrics["throughput"] == 1


def test_a_step_of_the_clock_is_no_boot():
    stamps = "".join(f"[{time:.1f}] 64 bytes from 10.0.0.2\n" for time in (1, 2, 3602, 3603))
    pings = [
        Command(role=role, host="lom", argv=[], stdout=stamps, ending="stopped", elapsed=60)
        for role in ("bare-link-ping", "tunnel-ping")
    ]
    altered = attempt("ping").model_copy(update={"commands": pings, "settings": {}})
    with pytest.raises(TrialError, match="clock"):
        WORKLOADS["reboot"].read(altered)


@pytest.mark.parametrize(("workload", "role"), [("nix-cache", "copy"), ("reconnect", "contact")])
def test_a_step_of_the_clock_is_no_download_or_reconnection_time(workload, role):
    original = attempt(workload)
    stdout = command(original, role).stdout
    first, last = map(float, re.findall(r"\d{10}\.\d+", stdout))

    def with_uptime(seconds):
        said = f"uptime 100.00\n{stdout}uptime {100 + seconds:.2f}\n"
        return judge(with_command(original, role, stdout=said))

    assert with_uptime(last - first).reading
    assert "stepped" in with_uptime(last - first + 3).outcome.reason


def test_a_flood_that_the_cap_held_back_has_no_throughput():
    flood = attempt("udp", "rate=flood")

    def capped_at(mbit):
        return judge(flood.model_copy(update={"facts": flood.facts | {"flood_cap_mbit": mbit}}))

    free = capped_at(10_000.0).reading
    held = capped_at(free.metrics["throughput"] * 1.05).reading
    assert not held.metrics.keys() & {"throughput", "offered_rate", "packet_rate"}
    assert held.exceeded == {"throughput": int(free.metrics["throughput"])} and not free.exceeded
    assert "throughput" not in {each.metric for each in held.series}


def test_udp_behind_a_backlog_gives_the_pace_at_which_it_drained():
    def timed_out(intervals):
        altered = with_command(iperf3("udp", intervals=intervals), "client", ending="deadline")
        return with_command(altered, "server", elapsed=20)

    reading = read(timed_out([50_000] * 120 + [0] * 30))
    assert reading.metrics == {"throughput": pytest.approx(4)} and "loss" in reading.unavailable
    with pytest.raises(TrialError) as caught:  # nothing was queued: it is the tool that hung
        read(timed_out([50_000] * 10 + [0] * 140))
    assert caught.value.outcome.status is Status.TIMEOUT


def test_video_packets_that_came_out_altered_are_lost():
    rist = attempt("rist")
    fed = json.loads(command(rist, "feeder").stdout.splitlines()[-1])
    counted = {"packets": fed["packets"], "bytes": fed["bytes"] - 700, "whole": fed["packets"] - 3}
    reading = read(with_command(rist, "counter", stdout=json.dumps(counted)))
    assert reading.metrics["lost_packets"] == 3 and "alters datagrams" in reading.notes[0]
