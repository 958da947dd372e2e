"""A host's network interfaces, as iproute2 reports them."""

import json
from dataclasses import dataclass
from typing import Any

from meshbench.model.errors import HostError
from meshbench.model.records import Counters
from meshbench.system.host import Host

LIST_INTERFACES = ["ip", "-json", "-details", "-statistics", "address", "show"]


@dataclass(frozen=True)
class Interface:
    kind: str
    link_type: str  # "none" for a tunnel of bare IP packets, in the kernel or not
    mtu: int
    addresses: dict[int, str]  # by IP version: the first usable global one
    counters: Counters

    @property
    def is_tunnel(self) -> bool:
        """A virtual machine's tap has no address, and so is not taken for a VPN."""
        return (self.kind == "tun" or self.link_type == "none") and bool(self.addresses)


def read_interfaces(host: Host) -> dict[str, Interface]:
    return parse_interfaces(host, host.succeed(LIST_INTERFACES))


def parse_interfaces(host: Host, listing: str) -> dict[str, Interface]:
    try:
        return {entry["ifname"]: _interface(entry) for entry in json.loads(listing) if entry}
    except (ValueError, KeyError) as error:
        raise HostError(f"{host.name}: cannot read what `ip -json address` printed") from error


def _interface(entry: dict[str, Any]) -> Interface:
    addresses: dict[int, str] = {}
    for address in entry.get("addr_info", []):
        if address.get("scope") == "global" and not address.get("tentative"):
            addresses.setdefault(6 if address["family"] == "inet6" else 4, address["local"])
    received, sent = entry["stats64"]["rx"], entry["stats64"]["tx"]
    return Interface(
        kind=entry.get("linkinfo", {}).get("info_kind", ""),
        link_type=entry.get("link_type", ""),
        mtu=entry["mtu"],
        addresses=addresses if "UP" in entry["flags"] else {},
        counters=Counters(
            rx_bytes=received["bytes"],
            tx_bytes=sent["bytes"],
            rx_packets=received["packets"],
            tx_packets=sent["packets"],
        ),
    )
