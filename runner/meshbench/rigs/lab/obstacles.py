"""What the centre can put in a host's way: a dead link, a block on UDP, or a narrow path."""

from collections.abc import Sequence

from meshbench.model.events import Obstruct
from meshbench.rigs.lab.network import port_of, with_prefix
from meshbench.system.host import Host, shell

# Routing tables, each with rules of the same priority. An event's comes before the profile's.
_EVENT_TABLE, _PROFILE_TABLE = 100, 101
_LEAST_IPV6_MTU = 1280
_TOO_BIG = {
    "iptables": "-p icmp --icmp-type fragmentation-needed",
    "ip6tables": "-p icmpv6 --icmpv6-type packet-too-big",
}
_WIDEN = """
for family in $2; do
  while ip -$family rule delete priority "$1" 2> /dev/null; do :; done
  ip -$family route flush table "$1" 2> /dev/null
done
exit 0
"""


class Obstacles:
    def __init__(self, centre: Host, edges: Sequence[Host], ipv6_prefix: str | None) -> None:
        self._centre = centre
        self._edges = edges
        self._ipv6_prefix = ipv6_prefix
        self._tables = ["iptables", "ip6tables"] if ipv6_prefix else ["iptables"]
        self._path_mtu: int | None = None

    def obstruct(self, edge: Host, event: Obstruct) -> None:
        """After the impairment, so that what is under way is lost too."""
        port = port_of(edge)
        if event.packets == "large":
            self._add_rules("-A POSTROUTING {too_big} -j DROP")
            self._narrow(_EVENT_TABLE, min(event.mtu, self._path_mtu or event.mtu), edge)
        else:
            only = "-p udp" if event.packets == "udp" else ""
            ways = (f"-A PREROUTING -i {port}", f"-A POSTROUTING -o {port}")
            self._add_rules(*(f"{way} {only} -j DROP" for way in ways))

    def clear(self) -> None:
        self._add_rules("-F PREROUTING", "-F POSTROUTING")
        self._widen(_EVENT_TABLE)

    def set_path_mtu(self, mtu: int | None, is_blackhole: bool) -> bool:
        """Between all hosts. Returns whether it is or was narrow, which they may remember."""
        if not (mtu or self._path_mtu):
            return False
        self._path_mtu = mtu
        self._widen(_PROFILE_TABLE)
        self._add_rules("-F OUTPUT", *(["-A OUTPUT {too_big} -j DROP"] if is_blackhole else []))
        if mtu:
            self._narrow(_PROFILE_TABLE, mtu)
        return True

    def _add_rules(self, *rules: str) -> None:
        for tables in self._tables:
            text = "\n".join(["*mangle", *rules, "COMMIT\n"]).format(too_big=_TOO_BIG[tables])
            self._centre.succeed([f"{tables}-restore", "--noflush"], stdin=text.encode())

    def _narrow(self, table: int, mtu: int, only: Host | None = None) -> None:
        """By routes: a match on length would see offload batches, and drop the wrong packets."""
        for version in (4, 6) if self._ipv6_prefix else (4,):
            size = mtu if version == 4 else max(mtu, _LEAST_IPV6_MTU)
            ways = {edge: self._way_to(edge, version) for edge in self._edges}
            commands = [
                f"route add {' '.join(way)} mtu lock {size} table {table}" for way in ways.values()
            ]
            selectors = [f"iif {port_of(only)}", f"to {ways[only][0]}"] if only else [""]
            commands += [f"rule add {each} priority {table} table {table}" for each in selectors]
            self._centre.succeed(
                ["ip", f"-{version}", "-batch", "-"], stdin="\n".join(commands).encode()
            )

    def _way_to(self, edge: Host, version: int) -> list[str]:
        site = f"{self._ipv6_prefix}:{edge.index}"
        if version == 6:
            return [f"{site}::/48", "via", f"{site}::2"]
        return [with_prefix(f"{edge.address.rpartition('.')[0]}.0"), "dev", port_of(edge)]

    def _widen(self, table: int) -> None:
        self._centre.succeed(shell(_WIDEN, str(table), "4 6" if self._ipv6_prefix else "4"))
