"""A rate and a limit are verified on real hosts."""

import pytest

from meshbench.execute.bottleneck_check import check_bottlenecks
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.rigs.ssh.filters import IFB

pytestmark = pytest.mark.qemu

WORDS = "delay 5ms loss 1% rate 2mbit limit 60 reverse rate 500kbit"


def test_each_directions_queue_is_found_and_a_lost_filter_is_noticed(rig):
    lom, yuki, _ = rig.hosts

    def check():
        return list(check_bottlenecks(rig, parse_netem(WORDS), [(lom, yuki)]).values())

    rig.apply(Impair(parse_netem(WORDS)))
    found = [(each.rate_mbit, each.limit, fault) for each, fault in check()]
    assert found == [(2, 60, ""), (0.5, 1000, "")]
    lom.succeed(["tc", "filter", "del", "dev", IFB, "parent", "9:"])
    assert [fault for _, fault in check()] == ["", "its rate is 2 Mbit/s, and should be 0.5 Mbit/s"]
