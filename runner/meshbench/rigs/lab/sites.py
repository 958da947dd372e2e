"""The lab behind NAT: each member has a site of gateways, between it and the centre."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from meshbench.model.access import Access
from meshbench.model.network import MAX_LAB_HOSTS
from meshbench.model.records import Traffic
from meshbench.network.beacon import Beacon
from meshbench.rigs.lab import gateway, network
from meshbench.rigs.lab.namespaces import Namespace
from meshbench.system.host import Host, Placement, in_parallel, shell

# Some VPNs take the ranges that are set aside for tests for private ones, and would never try
# them. These are ordinary public addresses, and the lab has no route to their owners.
PUBLIC_IPV4, PUBLIC_IPV6 = "2.200", "2a00:200"
_STUN_PORTS = (3478, 3479)
_WEB_PORTS = (80, 443)

_LAN = """
set -e
echo 1 > /proc/sys/net/ipv4/ip_forward
[ ! -d /proc/sys/net/ipv6 ] || echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad
case $1 in *:*) echo 1 > /proc/sys/net/ipv6/conf/all/forwarding ;; esac
ip link add lan type bridge mcast_snooping 0
ip address add "$1" dev lan
ip link set lan up
shift
for device; do ip link set "$device" master lan up; done
"""

_RENUMBER_LAN = 'ip address flush dev lan scope global && ip address add "$1" dev lan'

NewNamespace = Callable[[str, int, str], Namespace]  # by name, index and address


@dataclass
class Site:
    """A public host alone, or members behind one or two gateways."""

    number: int
    access: Access | None
    members: list[Namespace] = field(default_factory=list)
    gateways: list[Namespace] = field(default_factory=list)  # from the members outwards

    @property
    def edge(self) -> Namespace:
        """What the centre is wired to."""
        return (self.gateways or self.members)[-1]


class Sites:
    def __init__(self, names: Sequence[str], accesses: Sequence[Access], new: NewNamespace) -> None:
        self.has_ipv6 = any(access.family == 6 for access in accesses)
        self.all: list[Site] = []
        self._beacon_host = new("beacon", 0, _public(0))
        for index, (name, access) in enumerate(zip(names, [None, *accesses], strict=True), 1):
            shared = [
                each for each in self.all if access and access.shared and each.access == access
            ]
            site = shared[0] if shared else Site(index, access)
            if not shared:
                self.all.append(site)
            if not (access and access.has_gateway):
                site.members.append(new(name, index, _public(index)))
                continue
            site.members.append(new(name, index, _private(site, 2 + len(site.members))))
            outer = ([f"100.64.{index}.2"] if access.carrier else []) + [_public(index)]
            site.gateways = site.gateways or [new(name, index, address) for address in outer]

    @property
    def hosts(self) -> list[Namespace]:
        return sorted((each for site in self.all for each in site.members), key=lambda h: h.index)

    def site_of(self, host: Host) -> Site:
        return next(site for site in self.all if host in site.members)

    def connect(self, centre: Namespace) -> Beacon:
        edges = [self._beacon_host, *(site.edge for site in self.all)]
        network.connect(centre, edges)
        # The internet says nothing about a packet for somebody's private address.
        centre.succeed(["ip", "route", "add", "blackhole", "default"])
        self._beacon_host.succeed(["ip", "address", "add", f"{_public(0, 3)}/24", "dev", "eth0"])
        addresses = [_public(0), _public(0, 3)]
        if self.has_ipv6:
            network.add_ipv6(centre, edges, PUBLIC_IPV6)
            addresses += [f"{PUBLIC_IPV6}::2", f"{PUBLIC_IPV6}::3"]
            self._beacon_host.succeed(["ip", "address", "add", f"{addresses[3]}/64", "dev", "eth0"])
        in_parallel(lambda site: self._connect_site(centre, site), self.all)
        in_parallel(self._count_arrivals, self.hosts[1:])
        allowed = [p for s in self.all if s.access for p in s.access.only_tcp_ports or ()]
        tcp_ports = sorted({*_WEB_PORTS, _STUN_PORTS[0], *allowed})
        return Beacon(self._beacon_host, addresses, _STUN_PORTS, tcp_ports)

    def forget_mappings(self) -> None:
        in_parallel(self.configure, self.all)

    def configure(self, site: Site, new_ports: bool = False) -> None:
        if site.access:
            for each, access in zip(site.gateways, (site.access, gateway.CARRIER), strict=False):
                timeouts = site.access.model_dump(include={"mapping_seconds", "unanswered_seconds"})
                gateway.configure(each, access.model_copy(update=timeouts), new_ports)

    def move(self, site: Site, away: bool) -> None:
        """Renumbers it from the inside out, which is all that sets another gateway apart."""
        number = 4 if away else 2
        for host in site.members if site.gateways else ():
            address = _private(site, 2, away)
            site.gateways[0].succeed(
                shell(_RENUMBER_LAN, network.with_prefix(network.router_of(address)))
            )
            network.renumber(host, address)
        network.renumber(site.edge, _public(site.number, number), is_replugged=not site.gateways)
        if self.has_ipv6 and not site.gateways:
            network.add_ipv6_address(site.edge, f"{PUBLIC_IPV6}:{site.number}", number)
        self.configure(site)

    def traffic(self) -> list[Traffic]:
        """What arrived at the members. At the centre, all that a gateway turns away would count."""

        def read(target: Host) -> list[Traffic]:
            listing = target.succeed(["nft", "list", "counters", "netdev"])
            found = re.findall(r"counter from(\d+) \{\s*packets (\d+) bytes (\d+)", listing)
            return [
                Traffic(source=names[index], target=target.name, bytes=size, packets=packets)
                for index, packets, size in (map(int, each) for each in found)
            ]

        names = {host.index: host.name for host in self.hosts}
        return [each for found in in_parallel(read, self.hosts[1:]) for each in found]

    def _connect_site(self, centre: Host, site: Site) -> None:
        layers = [site.members, *([each] for each in site.gateways)]
        for inner, (outer,) in itertools.pairwise(layers):
            address = network.router_of(inner[0].address)
            devices = {f"to{host.index}": host for host in inner}
            # Only the centre sees the processes of both ends.
            cables = [
                f"link add {device} netns /proc/{outer.pid}/ns/net "
                f"type veth peer name eth0 netns /proc/{host.pid}/ns/net"
                for device, host in devices.items()
            ]
            centre.succeed(["ip", "-batch", "-"], stdin="\n".join(cables).encode())
            outer.succeed(shell(_LAN, network.with_prefix(address), *devices))
            for host in inner:
                network.bring_up(host)
        self.configure(site)
        for host in site.members:
            host.place(self._placement(site, host))

    def _placement(self, site: Site, host: Host) -> Placement:
        """Every host listens on all its addresses, since it may be given another."""
        seen = (f"{PUBLIC_IPV4}.{site.number}.0/24", f"{PUBLIC_IPV6}:{site.number}::/48")
        if site.access and site.gateways:
            on_the_lan = (host.address, "fe80::/10") * site.access.shared
            listen = "0.0.0.0" if site.access.family == 4 else "::"
            return Placement(
                listen, (), (site.access.family,), on_the_lan or seen, site.access.shared
            )
        if self.has_ipv6:
            return Placement("::", (host.address, f"{PUBLIC_IPV6}:{site.number}::2"), (4, 6), seen)
        return Placement("0.0.0.0", (host.address,), (4,), seen)

    def _count_arrivals(self, target: Host) -> None:
        sources = [host for host in self.hosts if host is not target]
        lines = ["table netdev arrivals {", *(f"counter from{s.index} {{}}" for s in sources)]
        lines.append('chain arrivals { type filter hook ingress device "eth0" priority 0')
        lines += [
            f"{'ip6' if ':' in prefix else 'ip'} saddr {prefix} counter name from{source.index}"
            for source in sources
            for prefix in source.placement.sends_from
        ]
        target.succeed(["nft", "-f", "-"], stdin="\n".join([*lines, "}", "}\n"]).encode())


def _public(site: int, host: int = 2) -> str:
    return f"{PUBLIC_IPV4}.{site}.{host}"


def _private(site: Site, host: int, away: bool = False) -> str:
    if site.access and site.access.family == 6:
        return f"{PUBLIC_IPV6}:{site.number}:{1 + away}::{host}"
    return f"192.168.{site.number + MAX_LAB_HOSTS * away}.{host}"
