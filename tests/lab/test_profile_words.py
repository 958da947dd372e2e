"""The words beyond delay and loss take effect, and their absence is caught."""

import pytest

from meshbench.model.errors import MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.rigs.lab.testbed import Lab
from meshbench.workloads.support.pings import parse_pings, ping_command
from running import measure, metrics

pytestmark = pytest.mark.alone


@pytest.mark.parametrize(
    ("words", "loaded", "complaint"),
    [
        ("delay 40ms 10ms distribution normal", "delay 40ms 10ms", "spread by"),
        ("duplicate 3%", "delay 10us", "duplicated 0 packets"),
        ("corrupt 3%", "loss 2.8%", "corrupted 0 packets"),
        ("mtu 1300", "", "1301 bytes pass"),
        ("mtu 1300 blackhole", "mtu 1300", "an ICMP message"),
    ],
)
def test_a_word_is_verified(verify, words, loaded, complaint):
    with Lab(["near", "far"]) as lab:
        assert [check.problem for check in verify(lab, words)] == ["", ""]
        with pytest.raises(MissingRequirementError, match=complaint):
            verify(lab, words, loaded)


def test_a_damaged_reply_is_lost_and_never_timed():
    with Lab(["near", "far"]) as lab:
        near, far = lab.hosts
        lab.apply(Impair(parse_netem("delay 5ms corrupt 25%")))
        done = near.start(ping_command(far.address, 400, 0.005, 0.1), deadline=30).finish()
    pings = parse_pings(done)
    assert not (pings.altered or pings.clock_stepped) and 30 < pings.loss_percent < 55


def test_a_pasted_line_is_measured(tmp_path):
    line = "sudo tc qdisc add dev eth0 root netem delay 5ms 1ms distribution normal duplicate 5% "
    profiles, workloads = [f"{line}corrupt 2%"], ["ping:duration=2,tcp:duration=1"]
    results = measure(tmp_path, vpns=["internal"], profiles=profiles, workloads=workloads, links=1)
    pings = metrics(results, workload="ping")
    assert 10 < pings["duplicates"] < 80 and 0.4 < pings["loss"] < 9
    assert metrics(results, workload="tcp")["throughput"] > 1
