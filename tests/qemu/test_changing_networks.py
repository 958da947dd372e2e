"""Events and NAT on real hosts."""

from dataclasses import replace

import pytest

from meshbench.catalog.declarations import Machine
from meshbench.execute.nat_check import check_gateways
from meshbench.model.events import Heal, Obstruct, Roam
from meshbench.model.network import Network, nodes_of
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed

pytestmark = pytest.mark.qemu

# The guest's own address is a private one, which its last step out rewrites, as a router would.
BEHIND_A_ROUTER = """
ip address add 192.168.7.2/24 dev eth0
ip route add 10.199.0.1 dev eth0 src 192.168.7.2
nft -f - <<END
table ip router {
  chain out { type nat hook postrouting priority 100; ip saddr 192.168.7.2 snat to 10.199.0.3; }
  chain in { type filter hook input priority 0; ip saddr 10.199.0.1 ct state new drop; }
}
END
"""
BACK = "nft delete table ip router; ip route del 10.199.0.1; ip address del 192.168.7.2/24 dev eth0"


def test_an_obstacle_stops_the_peers_and_never_ssh(rig):
    hub, struck, other = rig.hosts

    def passes(source, size=56):
        pings = ["-c", "2", "-i", "0.2", "-W", "2", "-M", "do", "-s", str(size)]
        return source.run(["ping", *pings, hub.address]).returncode == 0

    assert "could be cut off" in rig.refusal(Roam(struck.name))
    rig.apply(Obstruct(struck.name, "all"))
    assert (passes(struck), passes(other)) == (False, True)
    rig.apply(Heal())
    rig.apply(Obstruct(struck.name, "large", 1280))
    assert (passes(struck, 1252), passes(struck, 1272)) == (True, False)
    rig.apply(Heal())
    # It is left in place, for the end of the lease to remove.
    rig.apply(Obstruct(struck.name, "udp"))
    assert passes(struck, 1272)


def test_a_hosts_own_nat_is_classified(guests):
    luna = guests.all[2]
    luna.succeed(BEHIND_A_ROUTER)
    try:
        targets = parse_hosts(guests.specs, {})
        machine = Machine(index=3, address="192.168.7.2")
        guests.client.configure(f"Host behind-nat\nHostName {luna.address}")
        targets[2] = replace(targets[2], address="behind-nat", machine=machine)
        with SshTestbed(targets) as rig:
            assert [each.name for each in rig.accesses] == ["none", "port-restricted"]
            placement = rig.hosts[2].placement
            assert (placement.reached_at, placement.sends_from[0]) == ((), luna.address)
            network = Network(nodes=nodes_of([each.name for each in targets])).behind(rig.accesses)
            assert [each.problem for each in check_gateways(rig, network)] == ["", ""]
    finally:
        luna.succeed(BACK)
