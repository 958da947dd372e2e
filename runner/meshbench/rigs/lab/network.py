"""The lab's wiring: one link from each host to a centre that routes between them, and no other."""

import re
from collections.abc import Sequence

from meshbench.model.impairment import Impairment, runs_in_reverse
from meshbench.model.records import Traffic
from meshbench.model.tuning import Tuning
from meshbench.network.qdiscs import chain_commands, ingress_wire_commands, wire_device
from meshbench.network.shaping import bottleneck_words
from meshbench.rigs.lab.namespaces import Namespace
from meshbench.rigs.tuning import tuning_script
from meshbench.system.host import Host, in_parallel, shell

LINK_MBIT = 1000.0

_CENTRE_SETUP = """
set -e
echo 1 > /proc/sys/net/ipv4/ip_forward
[ ! -d /proc/sys/net/ipv6 ] || echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad
ip -batch -
"""

# The route's congctl reaches what no option does, such as a VPN's own TCP transport. Without the
# metrics cache, no connection inherits what an earlier trial learnt.
_HOST_SETUP = """
set -e
ip link set lo up
[ ! -d /proc/sys/net/ipv6 ] || echo 0 > /proc/sys/net/ipv6/conf/eth0/accept_dad
ip address add "$1" dev eth0
ip link set eth0 up
ip route add default via "$2" congctl cubic
shift 2
tc qdisc add dev eth0 root handle 1: "$@"
echo 1 > /proc/sys/net/ipv4/tcp_no_metrics_save
"""

_ADD_IPV6 = """
set -e
ip address add "$1::$2/64" dev eth0
ip route add default via "$1::1" congctl cubic
"""

_RENUMBER = """
set -e
tuned=$(ip $1 route show default | grep -o 'congctl [a-z0-9_]*')
ip link set eth0 "$4"
ip $1 address flush dev eth0 scope global
ip link set eth0 up
ip address add "$2" dev eth0
ip route replace default via "$3" $tuned
"""

_RETUNE = """
undo() { echo "$*" >> /run/tuning-undo; }
[ ! -f /run/tuning-undo ] || tac /run/tuning-undo | sh
: > /run/tuning-undo
"""


def host_address(index: int) -> str:
    return f"10.200.{index}.2"


def router_of(address: str) -> str:
    """Every link has its router at the first address."""
    return re.sub(r"\w+$", "1", address)


def with_prefix(address: str) -> str:
    return f"{address}/{64 if ':' in address else 24}"


def port_of(host: Host) -> str:
    """The centre's end of a host's link."""
    return f"port{host.index}"


def connect(centre: Namespace, hosts: Sequence[Namespace]) -> None:
    commands = ["link set lo up"]
    for host in hosts:
        port = port_of(host)
        commands += [
            f"link add {port} type veth peer name eth0 netns /proc/{host.pid}/ns/net",
            f"address add {with_prefix(router_of(host.address))} dev {port}",
            f"link set {port} up",
        ]
    centre.succeed(shell(_CENTRE_SETUP), stdin="\n".join(commands).encode())
    in_parallel(bring_up, hosts)
    _count_pairs(centre, hosts)


def bring_up(host: Host) -> None:
    uplink = bottleneck_words(Impairment(), LINK_MBIT)
    host.succeed(shell(_HOST_SETUP, with_prefix(host.address), router_of(host.address), *uplink))


def add_ipv6(centre: Host, hosts: Sequence[Host], prefix: str) -> None:
    """Each host gets an address on its link, and the /48 around that is routed to it."""
    commands = []
    for host in hosts:
        site = f"{prefix}:{host.index}"
        commands.append(f"address add {site}::1/64 dev {port_of(host)}")
        commands.append(f"route add {site}::/48 via {site}::2")
    commands.append("route add blackhole ::/0")
    forwarding = "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding && ip -batch -"
    centre.succeed(shell(forwarding), stdin="\n".join(commands).encode())
    in_parallel(lambda host: add_ipv6_address(host, f"{prefix}:{host.index}", 2), hosts)


def add_ipv6_address(host: Host, link: str, number: int) -> None:
    host.succeed(shell(_ADD_IPV6, link, str(number)))


def renumber(host: Host, address: str, is_replugged: bool = True) -> None:
    """As when a laptop joins another network. A gateway's link stays up."""
    family = "-6" if ":" in address else "-4"
    state = "down" if is_replugged else "up"
    host.succeed(shell(_RENUMBER, family, with_prefix(address), router_of(address), state))
    host.address = address


def forget_path_mtus(host: Host) -> None:
    host.run(shell("ip -4 route flush cache; ip -6 route flush cache"))


def set_uplink(host: Host, mbit: float | None) -> None:
    words = bottleneck_words(Impairment(rate_mbit=mbit), LINK_MBIT)
    host.succeed(["tc", "qdisc", "change", "dev", host.interface, "root", "handle", "1:", *words])


def tune(host: Host, tuning: Tuning) -> str:
    """Returns a line for each setting that did not take."""
    # The link's rate stays at the root, with the tuning's qdisc as its queue.
    uplink = " ".join(bottleneck_words(Impairment(), LINK_MBIT))
    restore = f"tc qdisc del dev eth0 root; tc qdisc add dev eth0 root handle 1: {uplink}"
    lines = [_RETUNE, tuning_script(tuning, "dev eth0 parent 1:1", restore)]
    if algorithm := tuning.congestion_control:
        route = f"ip route change default via {router_of(host.address)} congctl"
        lines += [
            f"undo {route} cubic",
            f"{route} {algorithm} 2> /dev/null || echo '{algorithm}: the kernel does not have it'",
        ]
    return host.succeed(shell("\n".join(lines)))


def receive_on(hosts: Sequence[Host], cores: Sequence[int]) -> bool:
    """With no cores, on the one that brought the packet. False without root."""
    digits = f"{sum(1 << core for core in cores):x}"
    mask = re.sub(r"(?<=.)(?=(.{8})+$)", ",", digits)
    steer = shell('echo "$1" > /sys/class/net/eth0/queues/rx-0/rps_cpus', mask)
    return all(in_parallel(lambda host: host.run(steer).returncode == 0, hosts))


def reverse_sources(target: Host, hosts: Sequence[Host]) -> list[Host]:
    place = hosts.index(target)
    return [host for n, host in enumerate(hosts) if runs_in_reverse(n, place, len(hosts))]


def force_relay(centre: Host, hub: Host, forced: bool) -> None:
    """Ahead of the pairs' counters, so that those show what really crossed."""
    rule = ["FORWARD", "!", "-i", port_of(hub), "!", "-o", port_of(hub), "-j", "DROP"]
    centre.succeed(["iptables", "--table", "mangle", "-I" if forced else "-D", *rule])


def set_downlinks(
    centre: Host, hosts: Sequence[Host], netem: Impairment, use_netem: bool, ipv6_prefix: str | None
) -> None:
    """Each host's downlink is the bottleneck, behind netem where that does the impairing."""
    commands = []
    for host in hosts:
        device = f"dev {port_of(host)}"
        # `replace` cannot change a root's kind and `del` needs one to be there, hence both.
        commands += [f"qdisc replace {device} root handle 8: pfifo", f"qdisc del {device} root"]
        sources = reverse_sources(host, hosts) if netem.reverse else []
        commands += chain_commands(
            port_of(host),
            netem,
            LINK_MBIT,
            shaped=True,
            reverse_filters=[
                each for source in sources for each in _from_site(source, ipv6_prefix)
            ],
            emulated=not use_netem,
        )
    centre.succeed(["tc", "-batch", "-"], stdin="\n".join(commands).encode())


def set_ingress_wires(centre: Host, hosts: Sequence[Host], netem: Impairment | None) -> None:
    """None takes them away again."""
    devices, qdiscs = [], []
    for port in map(port_of, hosts):
        if netem:
            devices.append(f"link add {wire_device(port)} up type ifb")
            qdiscs += ingress_wire_commands(port, netem, LINK_MBIT)
        else:
            devices.append(f"link delete {wire_device(port)}")
            qdiscs.append(f"qdisc del dev {port} ingress")
    for program, commands in (("ip", devices), ("tc", qdiscs)):
        centre.succeed([program, "-batch", "-"], stdin="\n".join(commands).encode())


def pair_traffic(centre: Host, hosts: Sequence[Host]) -> list[Traffic]:
    names = {port_of(host): host.name for host in hosts}
    rules = centre.succeed(["iptables-save", "--counters", "--table", "mangle"])
    return [
        Traffic(source=names[source], target=names[target], bytes=int(size), packets=int(packets))
        for packets, size, source, target in re.findall(
            r"^\[(\d+):(\d+)\] -A from-(\w+) -o (\w+)", rules, re.MULTILINE
        )
    ]


def _count_pairs(centre: Host, hosts: Sequence[Host]) -> None:
    ports = [port_of(host) for host in hosts]
    rules = ["*mangle", *(f":from-{port} - [0:0]" for port in ports)]
    for source in ports:
        rules.append(f"-A FORWARD -i {source} -g from-{source}")
        rules += [f"-A from-{source} -o {target} -j RETURN" for target in ports if target != source]
    centre.succeed(["iptables-restore"], stdin="\n".join([*rules, "COMMIT\n"]).encode())


def _from_site(source: Host, ipv6_prefix: str | None) -> list[str]:
    """tc filters for whatever comes from behind a host's link."""
    ipv4 = f"protocol ip pref 1 u32 match ip src {with_prefix(source.address)}"
    ipv6 = f"protocol ipv6 pref 2 u32 match ip6 src {ipv6_prefix}:{source.index}::/48"
    return [ipv4, ipv6] if ipv6_prefix else [ipv4]
