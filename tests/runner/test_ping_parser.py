import re
import statistics

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from meshbench.model.reading import TrialError
from meshbench.model.records import Command
from meshbench.workloads.support.pings import latency_reading, parse_pings
from running import shared


def parse(text):
    return parse_pings(Command(role="ping", host="lom", argv=[], stdout=text))


def output(sent, replies, decimal="."):
    lines = [
        f"64 bytes from 10.0.0.2: icmp_seq={number} ttl=64 time={rtt:.3f} ms".replace(
            f"{rtt:.3f} ms", f"{rtt:.3f} ms".replace(".", decimal)
        )
        for number, rtt in replies
    ]
    return "\n".join([*lines, "", f"{sent} packets transmitted, {len(replies)} received"])


def test_real_output_agrees_with_its_own_summary():
    files = sorted(shared("tool-output/ping").glob("*.out"))
    assert len(files) >= 6
    for file in files:
        text = file.read_text()
        pings = parse(text)
        sent, received = re.search(r"(\d+) packets transmitted, (\d+)", text).groups()
        assert (pings.sent, len(pings.replies)) == (int(sent), int(received)), file.name
        assert pings.loss_percent == float(re.search(r"([\d.]+)% packet loss", text)[1])
        if duplicates := re.search(r"\+(\d+) duplicates", text):
            # ping's own times include the duplicates, which are no answers to a new request.
            assert pings.duplicates == int(duplicates[1])
        elif times := re.search(r"= ([\d./]+) ms", text):
            metrics = latency_reading(pings, "a", "b", 1).metrics
            ours = [metrics[name] for name in ("rtt_min", "rtt", "rtt_max", "jitter")]
            theirs = [float(each) for each in times[1].split("/")]
            assert ours[: len(theirs)] == pytest.approx(theirs, rel=0.02, abs=0.001), file.name


@seed(1)
@settings(database=None, deadline=None)
@given(
    st.lists(st.none() | st.integers(1, 5_000_000), min_size=1, max_size=150).filter(any),
    st.randoms(),
    st.sampled_from(".,"),
)
def test_statistics_come_from_the_replies_in_any_order(microseconds, rng, decimal):
    replies = [(number, each / 1e3) for number, each in enumerate(microseconds, 1) if each]
    rtts = [rtt for _, rtt in replies]
    rng.shuffle(replies)
    pings = parse(output(len(microseconds), replies + replies[:2], decimal))
    reading = latency_reading(pings, "a", "b", 0.01)

    assert reading.metrics["rtt"] == pytest.approx(statistics.fmean(rtts))
    assert reading.metrics["loss"] == pytest.approx(100 * microseconds.count(None) / pings.sent)
    assert reading.metrics["duplicates"] == len(replies[:2])
    assert [rtt for _, rtt in reading.series[0].points] == rtts
    assert (
        ("rtt_p99" in reading.metrics) == (len(rtts) >= 100) != ("rtt_p99" in reading.unavailable)
    )


def test_percentiles_are_nearest_ranks():
    pings = parse(output(1000, [(number, number) for number in range(1, 1001)]))
    metrics = latency_reading(pings, "a", "b", 0.01).metrics
    assert [metrics[f"rtt_p{rank}"] for rank in (50, 90, 99, 999)] == [500, 900, 990, 999]


def test_sequence_numbers_wrap():
    pings = parse(output(70_000, [(number % 2**16, 1) for number in range(1, 70_001)]))
    assert (pings.loss_percent, pings.duplicates) == (0, 0)


@pytest.mark.parametrize(
    ("text", "reason"),
    [(output(3, []), "none of 3 pings"), ("PING 10.0.0.2\n", "cut short"), ("", "sent nothing")],
)
def test_no_reply_is_no_value(text, reason):
    with pytest.raises(TrialError, match=reason):
        latency_reading(parse(text), "a", "b", 1)
