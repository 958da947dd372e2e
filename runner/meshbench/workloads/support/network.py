"""What a workload asks of the hosts' network stacks, for the length of one trial."""

import json
import re
from typing import Any

from meshbench.mesh.contact import End
from meshbench.results.reading import TrialError
from meshbench.results.trial import Status
from meshbench.rigs.host import last_lines, shell
from meshbench.workloads.support.stage import Stage
from meshbench.workloads.support.workbench import PORTS

# Marks our routes, so that a host can remove them by itself.
_ROUTE_PROTOCOL = "177"
_UDP_HEADERS = {4: 28, 6: 48}
_ETHERNET_MTU = 1500

# $1 is the peer's address, $2 the ports. Nothing but that peer gets through to them.
_FENCE = """
set -e
for tables in iptables ip6tables; do
  case $tables-$1 in
    iptables-*:*) peer= ;;
    ip6tables-*.*) peer=; [ -e /proc/net/if_inet6 ] || continue ;;
    *) peer="! -s $1" ;;
  esac
  $tables-restore --noflush <<END
*filter
:meshbench - [0:0]
-A meshbench $peer -p tcp --dport $2 -j DROP
-A meshbench $peer -p udp --dport $2 -j DROP
-I INPUT -j meshbench
COMMIT
END
done
"""
_REMOVE_CHAIN = """
for tables; do
  printf '*filter\\n-D INPUT -j meshbench\\n-F meshbench\\n-X meshbench\\nCOMMIT\\n' |
    $tables-restore --noflush
done
"""
_COUNT = """
$1-restore --wait --noflush <<END
*filter
:meshbench - [0:0]
-A meshbench -s $2 -p udp --dport $3
-I INPUT -j meshbench
COMMIT
END
"""


def set_congestion_control(stage: Stage, algorithm: str) -> None:
    """By a route each way, for tools that have no option: a namespace may refuse the sysctl."""
    for near, far in ((stage.source, stage.target), (stage.target, stage.source)):
        found = _route(near, far)
        route = [far.address, "dev", found["dev"], "proto", _ROUTE_PROTOCOL]
        route += ["table", str(found.get("table", "main"))]
        route += ["via", found["gateway"], "onlink"] if "gateway" in found else []
        route += ["metric", "1"] if far.family == 6 else []
        own = ["src", near.address, "congctl", algorithm]
        added = near.host.run(["ip", "route", "prepend", *route, *own])
        if added.returncode != 0:
            said = last_lines(added.stderr.decode(errors="replace"))
            status = Status.UNSUPPORTED if "congestion" in said else Status.FAILED
            raise TrialError(status, f"{near.name} cannot use {algorithm}: {said}")
        stage.afterwards(near, ["ip", "route", "delete", *route])


def fence_ports(stage: Stage) -> None:
    """For a server that cannot be told where to listen."""
    stage.afterwards(stage.target, shell(_REMOVE_CHAIN, "iptables", "ip6tables"))
    stage.target.host.succeed(shell(_FENCE, stage.source.address, f"{PORTS[0]}:{PORTS[-1]}"))


def count_datagrams(stage: Stage, port: int) -> None:
    """By a rule on the target that decides nothing. It outlasts the tool's own count."""
    tables = _tables(stage)
    stage.afterwards(stage.target, shell(_REMOVE_CHAIN, tables))
    stage.target.host.succeed(shell(_COUNT, tables, stage.source.address, str(port)))


def read_datagram_count(stage: Stage) -> None:
    listing = stage.target.host.succeed([_tables(stage), "-w", "-nvxL", "meshbench"])
    if counted := re.search(r"^ *(\d+) +(\d+) ", listing, re.MULTILINE):
        # In bytes, since a batch of datagrams counts as one packet, with one header.
        headers = int(counted[1]) * _UDP_HEADERS[stage.target.family]
        stage.facts["arrived_bytes"] = int(counted[2]) - headers


def largest_datagram(stage: Stage) -> int:
    """The UDP payload that fits the path, which may be narrower than the interface."""
    source, target = stage.source, stage.target
    headers = _UDP_HEADERS[source.family]
    mtu = min(source.mtu, target.mtu, _ETHERNET_MTU)
    # A VPN with a narrower path answers this by "fragmentation needed", which the route remembers.
    probe = ["ping", "-n", "-c", "1", "-W", "0.1", "-M", "do", "-s", str(mtu - headers)]
    source.host.run([*probe, target.address])
    route = _route(source, target)
    known = [entry["mtu"] for entry in (route, *route.get("metrics", [])) if "mtu" in entry]
    return int(min([mtu, *known])) - headers


def flood_cap_mbit(stage: Stage, datagram_bytes: int) -> float | None:
    packets = stage.mesh.rig.flood_cap()
    if packets is None:
        return None
    stage.facts["flood_cap_mbit"] = mbit = packets * datagram_bytes * 8 / 1e6
    return mbit


def _tables(stage: Stage) -> str:
    return "ip6tables" if stage.target.family == 6 else "iptables"


def _route(near: End, far: End) -> dict[str, Any]:
    routes: list[dict[str, Any]] = json.loads(
        near.host.succeed(["ip", "-json", "route", "get", far.address])
    )
    return routes[0]
