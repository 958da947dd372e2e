"""The lab inside a guest, whose kernel has netem, as most users' kernels do."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.qemu


def test_the_lab_impairs_by_netem_and_tells_its_drops_apart(guests):
    script = Path(__file__).with_name("in_the_lab.py")
    seen = json.loads(guests.all[2].succeed(shlex.join([sys.executable, "-P", str(script)]), 600))
    assert seen["backend"] == "netem"

    lost = 400 - int(re.search(r"(\d+) received", seen["ping"])[1])
    assert 35 < lost < 120  # 19%, within five standard deviations
    assert float(re.search(r"= ([\d.]+)/", seen["ping"])[1]) >= 100

    def drops(case):
        return [seen[case][f"{kind}_drops"] for kind in ("profile", "overflow", "queue")]

    # ARP and IPv6 add a few packets of their own.
    assert drops("ping_counters") == [pytest.approx(lost, abs=8), 0, 0]
    assert drops("packets") == [pytest.approx(200, abs=8), 0, 0]
    assert drops("batches") == [pytest.approx(20, abs=8), 0, 0]
    assert drops("overflow") == [0, pytest.approx(150, abs=8), 0]
    assert drops("queue")[:2] == [0, 0] and drops("queue")[2] > 0

    order = list(map(int, re.findall(r"icmp_seq=(\d+)", seen["ordered"])))
    assert len(order) == 100 and order == sorted(order)
    assert 210 <= float(re.search(r"= ([\d.]+)/", seen["ordered"])[1]) < 400
    assert drops("forward")[0] < 19  # only answers: port unreachable

    for case in ("", "duplicate 1%", "loss 1%"):
        assert 40 <= float(re.search(r"= ([\d.]+)/", seen[f"wire {case}"])[1]) < 75

    netem, emulator = seen["words by netem"], seen["words by emulator"]
    print(netem, emulator)
    for count, expected in (("lost", 50), ("duplicates", 110), ("damaged", 42)):
        both = netem[count] + emulator[count]
        assert abs(netem[count] - emulator[count]) < 4 * both**0.5 and both > expected
    assert emulator["quartiles"] == pytest.approx(netem["quartiles"], rel=0.1)
    assert netem["mtu"] == emulator["mtu"] == ""
