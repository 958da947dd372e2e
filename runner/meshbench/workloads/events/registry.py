"""Every event by its name, in the order in which reports show them."""

import pkgutil

from meshbench.workloads.events.base import Strike

_OWN = (
    "roam:Roaming",
    "rebind:Rebinding",
    "outage:Outage",
    "controller_down:ControllerDown",
    "udp_blocked:UdpBlocked",
    "mtu_drop:MtuDrop",
)

_KINDS = [pkgutil.resolve_name(f"meshbench.workloads.events.{name}") for name in _OWN]
STRIKES: dict[str, type[Strike]] = {kind.name: kind for kind in _KINDS}
