import json
import re
from collections import Counter

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from meshbench.judge.checks import judge
from meshbench.model.reading import TrialError
from meshbench.model.trial import Status
from meshbench.workloads.registry import WORKLOADS
from runner.recorded import attempt, command, with_command
from running import shared

IDLE_SECONDS = 0.008  # the recorded profile's round trip


def read(workload, text, **changes):
    altered = with_command(attempt(workload), "client", stdout=text, elapsed=4000, **changes)
    altered = with_command(altered, "server", stdout="")
    return WORKLOADS[workload].read(altered)


def document(workload):
    return json.loads(command(attempt(workload), "client").stdout)


def thesis_files(name):
    return [json.loads(file.read_text()) for file in shared("thesis/data").rglob(name)]


def test_the_thesis_tcp_documents():
    outcomes = Counter()
    for file in thesis_files("tcp_iperf3.json"):
        if file["status"] != "success":
            continue
        end = file["data"]["end"]
        try:
            metrics = read("tcp", json.dumps(file["data"], indent=1)).metrics
        except TrialError as error:
            assert end["sum_received"]["bytes"] == 0
            outcomes[error.outcome.status] += 1
            continue
        outcomes[Status.OK] += 1
        # Higher by the idle round trip, and by half a block if there were few.
        own, half_block = end["sum_received"]["bits_per_second"] / 1e6, 2**19 / 1e6 / 30
        assert own * 0.999 <= metrics["throughput"] <= own * 1.001 + half_block
        assert metrics["retransmits"] == end["sum_sent"]["retransmits"]
        assert metrics["mss"] == file["data"]["start"]["tcp_mss_default"]
    assert outcomes[Status.STALLED] == 3 and outcomes[Status.OK] > 130


def test_the_thesis_udp_documents():
    read_well = refused = 0
    for file in thesis_files("udp_iperf3.json"):
        if file["status"] == "success":
            end = file["data"]["end"]
            metrics = read("udp", json.dumps(file["data"], indent=1)).metrics
            for metric, side in (("throughput", "sum_received"), ("offered_rate", "sum_sent")):
                own = end[side]["bits_per_second"] / 1e6
                assert metrics[metric] == pytest.approx(own, rel=0.001)
            assert metrics["jitter"] == end["sum_received"]["jitter_ms"]
            read_well += 1
        elif "stdout" in file["error"]:
            with pytest.raises(TrialError):
                read("udp", file["error"]["stdout"])
            refused += 1
    assert read_well > 40 and refused > 50


@seed(2)
@settings(database=None, deadline=None)
@given(st.integers(10**8, 10**12), st.floats(1, 3600), st.integers(0, 10**6))
def test_throughput_is_the_receivers(size, seconds, unread):
    fields = document("tcp")
    fields["end"]["sum_received"] |= {"bytes": size, "seconds": seconds + IDLE_SECONDS}
    fields["end"]["sum_sent"] |= {"bytes": size + unread, "seconds": 1}
    assert read("tcp", json.dumps(fields)).metrics["throughput"] == pytest.approx(
        size * 8 / 1e6 / seconds
    )


@seed(3)
@settings(database=None, deadline=None)
@given(st.data())
def test_a_document_that_is_cut_short_has_no_value(data):
    text = command(attempt("tcp"), "client").stdout.rstrip()
    with pytest.raises(TrialError):
        read("tcp", text[: data.draw(st.integers(0, len(text) - 1))])


def test_a_warning_before_the_document_is_kept():
    reading = read("tcp", "warning: block size > MSS\n" + json.dumps(document("tcp")))
    assert reading.notes == ["iperf3 said: warning: block size > MSS"]


def test_nan_is_missing():
    text = re.sub(r'("jitter_ms":\s*)[\d.e-]+', r"\1-nan", json.dumps(document("udp")))
    reading = read("udp", text)
    assert "jitter" not in reading.metrics and "jitter" in reading.unavailable


def test_conflicting_duplicate_keys_are_refused():
    text = json.dumps(document("tcp")).replace('"sum_sent"', '"sum_sent": {}, "sum_sent"')
    with pytest.raises(TrialError, match="two values for 'sum_sent'"):
        read("tcp", text)


def test_another_congestion_control_than_the_one_asked_for_is_invalid():
    fields = document("tcp")
    fields["end"]["sender_tcp_congestion"] = "bbr"
    with pytest.raises(TrialError, match="used bbr and not cubic"):
        read("tcp", json.dumps(fields))


def test_udp_loss_counts_a_link_that_died_half_way():
    fields = document("udp")
    fields["end"]["sum_received"] |= {"bytes": fields["end"]["sum_sent"]["bytes"] // 2}
    assert read("udp", json.dumps(fields)).metrics["loss"] == pytest.approx(50)


@pytest.mark.parametrize(("workload", "retried"), [("udp", True), ("tcp", False)])
def test_only_a_failed_udp_set_up_is_retried(workload, retried):
    text = '{"start": {"connected": []}, "error": "interrupt - the client has terminated"}'
    verdict = judge(with_command(attempt(workload), "client", stdout=text, ending="deadline"))
    assert verdict.reading is None and verdict.outcome.deserves_retry == retried
