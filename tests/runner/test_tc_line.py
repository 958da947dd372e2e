"""A profile as a tutorial or a bug report has it."""

from pathlib import Path

import pytest

from meshbench.model.netem import parse_netem
from meshbench.model.tc_line import netem_words
from meshbench.network.fate import deviations

PLAIN = "delay 100ms 20ms distribution normal loss 0.3% duplicate 1% corrupt 0.1%"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"tc qdisc add dev eth0 root netem {PLAIN}", PLAIN),
        (
            f"$ sudo /sbin/tc qdisc change dev eth0 parent 1:1 handle 10: netem \\\n  {PLAIN};\r\n",
            PLAIN,
        ),
        (
            "# tc qdisc replace dev lo root netem latency 0.1s 500usec drop 1 # bad",
            "delay 100ms 0.5ms loss 1",
        ),
        (
            "`tc qdisc add dev eth0 root netem delay 1000 200 25% dup 1%`",
            "delay 1ms 0.2ms 25% duplicate 1%",
        ),
        ("netem rate 1MBps", "rate 8mbit"),
        ("tc qdisc add dev eth0 root netem rate 1Mibit limit 50", "rate 1.048576mbit limit 50"),
        (
            "qdisc netem 8001: dev eth0 root refcnt 2 limit 1000 delay 1e+03ms  10ms 25% "
            "reorder 25% 50% rate 512Kbit seed 1234567890123456789 gap 1\n Sent 0 bytes 0 pkt",
            "delay 1000ms 10ms 25% reorder 25% 50% rate 0.512mbit",
        ),
        (
            "qdisc netem 10: parent 1:1 limit 1000 loss gemodel p 1% r 25% 1-h 100% 1-k 0%",
            "loss gemodel 1% 25% 100% 0%",
        ),
        ("qdisc netem 8002: root refcnt 2 limit 1000", ""),
    ],
)
def test_it_means_what_tc_would_make_of_it(line, words):
    assert netem_words(line) == words and parse_netem(line) == parse_netem(words)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("loss 1% ecn", "'ecn'"),
        ("slot 1ms 2ms", "'slot'"),
        ("delay 10ms reorder 25% gap 5", "'gap'"),
        ("loss state 1% 10%", "'loss state'"),
        ("delay 9ms 2ms distribution experimental", "'experimental'"),
        ("delay 9ms distribution normal", "'distribution' needs"),
        ("duplicate 1% 25%", "'duplicate' cannot have a correlation"),
        ("corrupt 1% reverse delay 1ms", "'corrupt' cannot be combined"),
        ("rate 1mbit packetoverhead 14", "'packetoverhead'"),
        ("mtu 9000", "'mtu' must be"),
        ("delay 1ms; tc qdisc add dev b root netem loss 1%", "one tc command"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(options, named):
    with pytest.raises(ValueError, match=named):
        parse_netem(f"tc qdisc add dev eth0 root netem {options}")


def test_another_qdisc_is_refused():
    with pytest.raises(ValueError, match="netem qdisc"):
        parse_netem("tc qdisc add dev eth0 root tbf rate 1mbit burst 32kbit latency 400ms")


@pytest.mark.parametrize("name", ["normal", "pareto", "paretonormal"])
def test_a_distribution_is_the_one_in_tcs_own_table(name):
    tables = [
        *Path("/usr/lib").glob(f"tc/{name}.dist"),
        *Path("/usr/lib").glob(f"*/tc/{name}.dist"),
    ]
    if not tables:
        pytest.skip("needs iproute2's tables")
    lines = (line for line in tables[0].read_text().splitlines() if not line.startswith("#"))
    theirs = sorted(int(word) / 8192 for line in lines for word in line.split())
    ours = deviations(name)
    for percent in (1, 10, 25, 50, 75, 90, 99):
        expected = theirs[len(theirs) * percent // 100]
        assert ours[len(ours) * percent // 100] == pytest.approx(expected, abs=0.03)
