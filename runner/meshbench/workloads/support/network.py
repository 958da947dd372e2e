"""What a workload asks of the hosts' network stacks, for the length of one trial."""

import json
import re
from typing import Any

from meshbench.model.reading import TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Status
from meshbench.system.host import last_lines, shell
from meshbench.vpn.contact import Endpoint
from meshbench.workloads.support.output import commands_of, number_fact
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.timeline import ByteTimeline
from meshbench.workloads.support.work_folder import PORTS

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
_WATCH = """
$1 -w -A meshbench -p udp --dport "$2" || exit
while $1 -w -nvxL meshbench | tail -n 1 && date +%s.%N; do sleep "$3"; done
"""
_WATCHER = "datagram counter"
_WATCHED = re.compile(r"^ *(\d{1,15}) +(\d{1,18}) .*\n(\d{1,12}\.\d{1,9})$", re.MULTILINE)


def set_congestion_control(scope: TrialScope, algorithm: str) -> None:
    """By a route each way, for tools that have no option: a namespace may refuse the sysctl."""
    for near, far in ((scope.source, scope.target), (scope.target, scope.source)):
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
        scope.afterwards(near, ["ip", "route", "delete", *route])


def fence_ports(scope: TrialScope) -> None:
    """For a server that cannot be told where to listen."""
    scope.afterwards(scope.target, shell(_REMOVE_CHAIN, "iptables", "ip6tables"))
    scope.target.host.succeed(shell(_FENCE, scope.source.address, f"{PORTS[0]}:{PORTS[-1]}"))


def count_datagrams(scope: TrialScope, port: int) -> None:
    """By a rule on the target that decides nothing. It outlasts the tool's own count."""
    tables = _tables(scope)
    scope.afterwards(scope.target, shell(_REMOVE_CHAIN, tables))
    scope.target.host.succeed(shell(_COUNT, tables, scope.source.address, str(port)))


def read_datagram_count(scope: TrialScope) -> None:
    listing = scope.target.host.succeed([_tables(scope), "-w", "-nvxL", "meshbench"])
    if counted := re.search(r"^ *(\d+) +(\d+) ", listing, re.MULTILINE):
        # In bytes, since a batch of datagrams counts as one packet, with one header.
        headers = int(counted[1]) * _UDP_HEADERS[scope.target.family]
        scope.facts["arrived_bytes"] = int(counted[2]) - headers


def watch_datagrams(scope: TrialScope, seconds: float) -> None:
    """Counts those that the fence lets through, over time, until the scope closes."""
    target, ports = scope.target, f"{PORTS[0]}:{PORTS[-1]}"
    argv = shell(_WATCH, _tables(scope), ports, f"{max(0.1, seconds / 100):.2f}")
    job = scope.start(target, _WATCHER, argv, seconds + 4 * scope.patience)
    scope.await_ready(job, _WATCHER, job.output)
    scope.facts["datagram_header_bytes"] = _UDP_HEADERS[target.family]


def read_datagram_timeline(attempt: Attempt) -> tuple[ByteTimeline | None, float | None]:
    """From the last moment without any, and when its clock began on the runner's."""
    for command in commands_of(attempt, _WATCHER):
        header = number_fact(attempt, "datagram_header_bytes")
        counts = [[*map(float, each)] for each in _WATCHED.findall(command.stdout)]
        points = [(at - counts[0][2], size - n * header) for n, size, at in counts]
        timeline = ByteTimeline(points[max(0, sum(not size for _, size in points) - 1) :])
        if timeline.is_sound:
            return timeline, command.began
    return None, None


def largest_datagram(scope: TrialScope) -> int:
    """The UDP payload that fits the path, which may be narrower than the interface."""
    source, target = scope.source, scope.target
    headers = _UDP_HEADERS[source.family]
    mtu = min(source.mtu, target.mtu, _ETHERNET_MTU)
    # A VPN with a narrower path answers this by "fragmentation needed", which the route remembers.
    probe = ["ping", "-n", "-c", "1", "-W", "0.1", "-M", "do", "-s", str(mtu - headers)]
    source.host.run([*probe, target.address])
    route = _route(source, target)
    known = [entry["mtu"] for entry in (route, *route.get("metrics", [])) if "mtu" in entry]
    return int(min([mtu, *known])) - headers


def flood_cap_mbit(scope: TrialScope, datagram_bytes: int) -> float | None:
    packets = scope.overlay.testbed.flood_cap()
    if packets is None:
        return None
    scope.facts["flood_cap_mbit"] = mbit = packets * datagram_bytes * 8 / 1e6
    return mbit


def _tables(scope: TrialScope) -> str:
    return "ip6tables" if scope.target.family == 6 else "iptables"


def _route(near: Endpoint, far: Endpoint) -> dict[str, Any]:
    routes: list[dict[str, Any]] = json.loads(
        near.host.succeed(["ip", "-json", "route", "get", far.address])
    )
    return routes[0]
