"""Drops packets between a real host and its peers. SSH passes, and the lease heals it."""

from collections.abc import Sequence
from ipaddress import ip_address

from meshbench.model.events import Obstruct
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.filters import FUNCTIONS, PROTOCOLS, Peer
from meshbench.rigs.ssh.lease import UNDO_NETWORK
from meshbench.system.host import shell

# By IP version, and ahead of the filters that impair and count.
_SSH_PRIORITIES, _DROP_PRIORITIES = {4: 173, 6: 174}, {4: 175, 6: 176}
_PRIORITIES = [*_SSH_PRIORITIES.values(), *_DROP_PRIORITIES.values()]
_ETHERNET_HEADER = 14
_UNDO = f"{UNDO_NETWORK}-obstacles"
_CLEAR = f"[ ! -f {_UNDO} ] || {{ tac {_UNDO} | sh 2> /dev/null; rm -f {_UNDO}; }}"


def obstruct(host: SshHost, peers: Sequence[Peer], event: Obstruct) -> None:
    """What arrives from these peers."""
    device = f"dev {host.interface} ingress"
    action = {
        "all": "action drop",
        "udp": "ip_proto udp action drop",
        "large": f"action police mtu {event.mtu + _ETHERNET_HEADER} conform-exceed drop/continue",
    }[event.packets]
    filters = []
    for peer in peers:
        for address in dict.fromkeys(map(ip_address, peer.addresses)):
            match = f"protocol {PROTOCOLS[address.version]} flower skip_hw src_ip {address}"
            filters += [
                f"{_SSH_PRIORITIES[address.version]} {match} ip_proto tcp {port} action pass"
                for port in (f"dst_port {host.login.port}", f"src_port {peer.ssh_port}")
            ]
            filters.append(f"{_DROP_PRIORITIES[address.version]} {match} {action}")
    lines = [
        FUNCTIONS,
        "set -e",
        f"undo '{_CLEAR}'",
        f'undo() {{ echo "$*" >> {_UNDO}; }}',
        f"add_hooks {host.interface} ingress '{'|'.join(map(str, _PRIORITIES))}'",
        f"stop_merging {host.interface}" if event.packets == "large" else "",
        *(f"undo tc filter del {device} pref {priority}" for priority in _PRIORITIES),
        "tc -batch - <<END",
        *(f"filter add {device} pref {each}" for each in filters),
        "END\n",
    ]
    host.succeed(shell("\n".join(lines)))


def clear(host: SshHost) -> None:
    host.succeed(shell(_CLEAR))
