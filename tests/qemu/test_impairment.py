"""What the SSH rig does to packets, on a kernel with netem."""

import re

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.model.errors import HostError
from meshbench.model.events import ForceRelay, Impair, Tune
from meshbench.model.netem import parse_netem
from meshbench.plan.profiles import choose_tuning
from meshbench.system.host import shell

pytestmark = pytest.mark.qemu

_SEND_BATCHES = """
import socket, sys, time
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_UDP, 103, 1000)  # UDP_SEGMENT
for _ in range(20):
    sender.sendto(bytes(10_000), (sys.argv[1], 9))
    time.sleep(0.02)
"""
_GREET_SSHD = "exec 3< /dev/tcp/$0/22; head -c 7 <&3"


def test_only_traffic_between_the_hosts_is_impaired_and_never_ssh(rig):
    lom, yuki, _ = rig.hosts
    link_local = re.search(r"fe80::\S+(?=/)", yuki.succeed(["ip", "address", "show", "eth0"]))[0]

    def answers(address):
        return lom.run(["ping", "-c", "1", "-W", "2", address]).returncode == 0

    addresses = [yuki.address, f"{link_local}%eth0", "10.199.0.254"]
    assert [answers(address) for address in addresses] == [True, True, True]
    for mode in ("packets", "batches"):
        rig.apply(Impair(parse_netem("loss 100%"), mode))
        assert [answers(address) for address in addresses] == [False, False, True]
        assert lom.succeed(["bash", "-c", _GREET_SSHD, yuki.address]) == "SSH-2.0"


def test_each_wire_packet_or_each_batch_draws_its_own_fate(rig):
    lom, yuki, _ = rig.hosts

    def carried():
        return next(t.bytes for t in rig.traffic() if (t.source, t.target) == ("lom", "yuki"))

    for mode, draws in (("packets", 200), ("batches", 20)):
        rig.apply(Impair(parse_netem("loss 100%"), mode))
        before = carried()
        lom.succeed(["/usr/bin/python3", "-IS", "-c", _SEND_BATCHES, yuki.address])
        counters = rig.impairment_counters()
        assert draws <= counters.profile_drops < draws + 10  # IPv6 chatters a little
        assert counters.overflow_drops == counters.queue_drops == 0
        assert 200_000 < carried() - before < 215_000

    yuki.succeed(shell("tc filter del dev eth0 egress pref 179"))
    with pytest.raises(HostError, match="yuki has lost the filters"):
        rig.traffic()


def test_each_direction_has_its_own_profile(rig):
    lom, yuki, luna = rig.hosts
    for mode, draws in (("packets", 200), ("batches", 20)):
        rig.apply(Impair(parse_netem("delay 1ms 1ms ordered rate 50mbit reverse loss 100%"), mode))
        for target, lost in ((yuki, 0), (luna, draws)):
            lom.succeed(["/usr/bin/python3", "-IS", "-c", _SEND_BATCHES, target.address])
            # The few others are answers: port unreachable.
            assert lost <= rig.impairment_counters().profile_drops < lost + 19


def test_a_forced_relay_blocks_all_but_the_hub_and_ssh(rig):
    lom, yuki, luna = rig.hosts

    def answers(target):
        return yuki.run(["ping", "-c", "1", "-W", "2", target.address]).returncode == 0

    rig.apply(ForceRelay(True))
    assert answers(lom) and not answers(luna)
    assert yuki.succeed(["bash", "-c", _GREET_SSHD, luna.address]) == "SSH-2.0"
    rig.apply(ForceRelay(False))
    assert answers(luna)


def test_a_tuning_is_set_and_an_owners_qdisc_is_reported_not_replaced(rig):
    lom, yuki, _ = rig.hosts
    state = shell("cd /proc/sys/net; cat ipv4/tcp_congestion_control core/wmem_max; tc qdisc")
    assert rig.apply(Tune(choose_tuning("tailscale-style", load_catalog()))) == []
    assert yuki.succeed(state).split()[:2] == ["cubic", "6291456"]

    (refused,) = rig.apply(Tune(choose_tuning("bbr", load_catalog())))
    assert refused.startswith("qdisc fq") and refused.endswith("(on lom)")
    assert "qdisc fq " in yuki.succeed(state) and "qdisc fq " not in lom.succeed(state)
    algorithm, buffer = yuki.succeed(state).split()[:2]
    assert algorithm == "bbr" and buffer != "6291456"
