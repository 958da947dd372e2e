"""Impairs and counts the traffic between real hosts.

Filters pick out the peers' packets and pass them through an IFB device, which has the netem. The
host's own qdiscs are never replaced: no text that tc prints would rebuild all of them faithfully.
"""

import json
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address

from meshbench.model.errors import HostError
from meshbench.model.impairment import Impairment
from meshbench.model.network import ImpairMode
from meshbench.model.tuning import Tuning
from meshbench.network.qdiscs import chain_commands, chain_counters
from meshbench.rigs.ssh import paths
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.lease import APPLY_NETWORK, UNDO_NETWORK
from meshbench.rigs.tuning import tuning_script
from meshbench.system.host import last_lines, shell

IFB = "ifb-meshbench"
_APPLIED = f"{paths.VOLATILE}/applied"  # the impairment's id, and one for this use of it
_NOT_TUNED = f"{paths.VOLATILE}/not-tuned"
_UNKNOWN_LINK_MBIT = 10_000.0
# By IP version. Each protocol needs a filter priority of its own.
PROTOCOLS = {4: "ip", 6: "ipv6"}
_SSH_PRIORITIES = {4: 177, 6: 178}
_PEER_PRIORITIES = {4: 179, 6: 180}
# As in the lab: no connection inherits the host's habits, or what an earlier trial learnt.
_SYSCTLS = {"net/ipv4/tcp_congestion_control": "cubic", "net/ipv4/tcp_no_metrics_save": "1"}

FUNCTIONS = f"""
undo() {{ echo "$*" >> {UNDO_NETWORK}; }}
set_sysctl() {{
  before=$(cat /proc/sys/$1)
  undo "echo '$before' > /proc/sys/$1"
  echo "$2" > /proc/sys/$1
}}
add_hooks() {{
  case $(tc qdisc show dev $1) in
    *"qdisc clsact "*) ;;
    *"qdisc ingress "*)
      [ $2 = ingress ] || refuse "$1 has an ingress qdisc. Remove it, or use --impair packets." ;;
    *) undo tc qdisc del dev $1 clsact; tc qdisc add dev $1 clsact ;;
  esac
  if tc filter show dev $1 $2 | grep -Eq "pref ($3) "; then
    refuse "$1 has tc filters with the priorities that meshbench uses ($3). Renumber them."
  fi
}}
merging() {{
  ethtool -k $1 | sed -n -e 's/^generic-receive-offload: on.*/gro/p' \\
    -e 's/^large-receive-offload: on.*/lro/p' -e 's/^rx-gro-hw: on.*/rx-gro-hw/p'
}}
stop_merging() {{
  features=$(merging $1)
  if [ -n "$features" ]; then
    undo ethtool -K $1 $(printf '%s on ' $features)
    ethtool -K $1 $(printf '%s off ' $features) > /dev/null 2>&1 || true
    [ -z "$(merging $1)" ] || refuse "$1 cannot stop merging packets. Use --impair batches."
  fi
  for lower in /sys/class/net/$1/lower_*; do
    if [ -e "$lower" ]; then stop_merging ${{lower##*/lower_}}; fi
  done
}}
refuse() {{ echo "$1" >&2; exit 1; }}
"""
_BEGIN_AGAIN = f"""
mkdir -p {paths.VOLATILE}
rm -f {_APPLIED}
[ ! -f {UNDO_NETWORK} ] || tac {UNDO_NETWORK} | sh
: > {UNDO_NETWORK}
set -e
"""

_APPLY = f"""
{{ read -r applied _ < {_APPLIED}; }} 2> /dev/null
[ "$applied" != "$1" ] || exit 0
cat > {APPLY_NETWORK} && exec sh {APPLY_NETWORK}
"""
_READ = f'read -r applied < {_APPLIED} && echo "$applied" && exec tc -json -statistics -batch -'


@dataclass(frozen=True)
class FilterSetup:
    netem: Impairment = field(default_factory=Impairment)
    mode: ImpairMode = "packets"
    # A new one for each value, also through dataclasses.replace.
    id: str = field(default_factory=lambda: secrets.token_hex(8), init=False, compare=False)
    tuning: Tuning = field(default_factory=Tuning)
    relay_forced: bool = False

    @property
    def shaped(self) -> bool:
        return any(direction.rate_mbit or direction.limit for direction in self.netem.directions)

    @property
    def is_clean(self) -> bool:
        return not (self.netem.touches_packets or self.shaped)

    @property
    def at_sender(self) -> bool:
        return self.mode == "batches" and not self.is_clean

    @property
    def hook(self) -> str:
        return "egress" if self.at_sender else "ingress"


@dataclass(frozen=True)
class Peer:
    name: str
    addresses: Sequence[str]  # all, since a VPN may find a way over IPv6 by itself
    ssh_port: int
    sends_in_reverse: bool = False  # to this host, which then sends forward to it
    bypasses_hub: bool = False  # neither this host nor the peer is the hub


class Totals:
    """Running totals of counters that start again from zero in each epoch, as at a reboot."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, ...]] = Counter()
        self._last: Counter[tuple[str, ...]] = Counter()
        self._epoch = ""

    def update(self, epoch: str, counts: Counter[tuple[str, ...]]) -> None:
        self.counts.update(counts)
        if epoch == self._epoch:
            self.counts.subtract(self._last)
        self._epoch, self._last = epoch, counts


class HostFilters:
    """One host's side of the impairment."""

    def __init__(self, host: SshHost, peers: Sequence[Peer], link_mbit: float | None) -> None:
        self.traffic = Totals()  # by source, target and "bytes" or "packets"
        self.impaired = Totals()  # by field of ImpairmentCounters
        self.peers = peers
        self._host = host
        self._peers = {ip_address(address): peer for peer in peers for address in peer.addresses}
        self._link_mbit = link_mbit or _UNKNOWN_LINK_MBIT
        self._setup = FilterSetup()

    def choose(self, setup: FilterSetup) -> None:
        self._setup = setup
        self.impaired = Totals()

    def apply(self) -> None:
        """Does nothing where the chosen impairment is in place."""
        script = self._script().encode()
        done = self._host.run(shell(_APPLY, self._setup.id), stdin=script, timeout=120)
        if done.returncode != 0:
            said = last_lines(done.stderr.decode(errors="replace"))
            raise HostError(f"{self._host.name}: cannot set up the impairment: {said}")

    def not_tuned(self) -> str:
        return self._host.succeed(["cat", _NOT_TUNED])

    def read(self) -> None:
        """Update the totals. Raises HostError if the impairment is not in place."""
        host, setup = self._host, self._setup
        where = f"dev {host.interface} {setup.hook}"
        queries = [f"filter show {where} pref {number}" for number in _PEER_PRIORITIES.values()]
        queries.append(f"qdisc show dev {IFB}\n")
        done = host.run(shell(_READ), stdin="\n".join(queries).encode())
        epoch, *documents = done.stdout.decode().splitlines() or [""]
        lost = HostError(f"{host.name} has lost the filters that impair and count its traffic")
        if done.returncode != 0 or not epoch.startswith(setup.id):
            raise lost
        *filter_lists, qdiscs = map(json.loads, documents)
        filters = [each["options"] for found in filter_lists for each in found if "options" in each]
        has_netem = any(qdisc["kind"] == "netem" for qdisc in qdiscs)
        if len(filters) != len(self._peers) or has_netem != setup.netem.touches_packets:
            raise lost

        traffic: Counter[tuple[str, ...]] = Counter()
        for each in filters:
            peer = self._peers[ip_address(each["keys"][self._peer_key])]
            pair = (host.name, peer.name) if setup.at_sender else (peer.name, host.name)
            for unit in () if self._blocks(peer) else ("bytes", "packets"):
                traffic[*pair, unit] += each["actions"][0]["stats"][unit]
        self.traffic.update(epoch, traffic)
        counters = chain_counters(qdiscs).model_dump(exclude={"late_ms", "stalled_ms", "stolen_ms"})
        self.impaired.update(epoch, Counter({(name,): count for name, count in counters.items()}))

    @property
    def _peer_key(self) -> str:
        return "dst_ip" if self._setup.at_sender else "src_ip"

    def _blocks(self, peer: Peer) -> bool:
        return self._setup.relay_forced and peer.bypasses_hub

    def _tuning(self) -> str:
        tuning, device = self._setup.tuning, self._host.interface
        if algorithm := tuning.congestion_control:
            sysctls = tuning.sysctls | {"net.ipv4.tcp_congestion_control": algorithm}
            tuning = tuning.model_copy(update={"sysctls": sysctls})
        script = tuning_script(tuning, f"dev {device} root", f"tc qdisc del dev {device} root")
        return f"{{ {script}\n}} > {_NOT_TUNED}"

    def _chain(self) -> list[str]:
        setup = self._setup
        reverse = [
            f"protocol {PROTOCOLS[address.version]} pref {address.version} "
            f"flower {self._peer_key} {address}"
            for address, peer in self._peers.items()
            if peer.sends_in_reverse != setup.at_sender
        ]
        netem, shaped = setup.netem, setup.shaped
        return chain_commands(IFB, netem, self._link_mbit, shaped=shaped, reverse_filters=reverse)

    def _script(self) -> str:
        device, setup = self._host.interface, self._setup
        priorities = [*_SSH_PRIORITIES.values(), *_PEER_PRIORITIES.values()]
        lines = [FUNCTIONS, _BEGIN_AGAIN]
        lines += [f"set_sysctl {key} {value}" for key, value in _SYSCTLS.items()]
        lines += [
            self._tuning(),
            "ip tcp_metrics flush all 2> /dev/null || true",
            f"undo ip link del {IFB}",
            f"ip link add {IFB} type ifb",
            f"ip link set {IFB} addrgenmode none 2> /dev/null || true",
            f"ip link set {IFB} up",
            f"add_hooks {device} {setup.hook} '{'|'.join(map(str, priorities))}'",
        ]
        if setup.netem.touches_packets and setup.mode == "packets":
            lines.append(f"stop_merging {device}")
        filters = self._filters()
        lines += [
            f"undo tc filter del dev {device} {setup.hook} pref {priority}"
            for priority in sorted({priority for priority, _ in filters})
        ]
        lines += [
            "tc -batch - <<END",
            *self._chain(),
            *(f"filter add dev {device} {setup.hook} pref {n} {rest}" for n, rest in filters),
            "END",
            "read -r epoch < /proc/sys/kernel/random/uuid",
            f"echo {setup.id} $epoch > {_APPLIED}\n",
        ]
        return "\n".join(lines)

    def _filters(self) -> list[tuple[int, str]]:
        setup, filters = self._setup, []
        own, other = ("src", "dst") if setup.at_sender else ("dst", "src")
        usual = "continue" if setup.is_clean else f"mirred egress redirect dev {IFB}"
        for address, peer in self._peers.items():
            version, action = address.version, "drop" if self._blocks(peer) else usual
            match = f"protocol {PROTOCOLS[version]} flower skip_hw {self._peer_key} {address}"
            if action != "continue":
                # The controller may be one of the hosts, or jump through one.
                ports = [f"{own}_port {self._host.login.port}", f"{other}_port {peer.ssh_port}"]
                filters += [
                    (_SSH_PRIORITIES[version], f"{match} ip_proto tcp {port} action pass")
                    for port in ports
                ]
            filters.append((_PEER_PRIORITIES[version], f"{match} action {action}"))
        return filters
