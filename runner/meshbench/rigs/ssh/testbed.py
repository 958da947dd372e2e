"""Real hosts while a run has them."""

import secrets
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import assert_never

from meshbench.catalog.loading import Module
from meshbench.model.access import Behaviour
from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.model.events import (
    CapUplink,
    Disruption,
    Event,
    ForceRelay,
    ForgetMappings,
    Heal,
    Impair,
    Obstruct,
    Rebind,
    RebootHost,
    Roam,
    Tune,
)
from meshbench.model.impairment import runs_in_reverse
from meshbench.model.records import ImpairmentCounters, RigInfo, Traffic
from meshbench.rigs.daemons import Daemons, Deployment
from meshbench.rigs.rig import Testbed
from meshbench.rigs.ssh import nat, obstacles
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.daemons import Deployed, SystemdDaemons
from meshbench.rigs.ssh.filters import IFB, FilterSetup, HostFilters, Peer
from meshbench.rigs.ssh.lease_holder import LeaseHolder
from meshbench.rigs.ssh.survey import Survey, survey
from meshbench.rigs.ssh.targets import Target
from meshbench.rigs.tuning import refusals
from meshbench.system.host import Host, in_parallel, shell, wait_until

_MAX_SOCKET_FOLDER = 70  # a socket's path has 104 bytes on some systems, and ssh adds 17


class SshTestbed(Testbed):
    hosts: Sequence[SshHost]

    def __init__(self, targets: Sequence[Target], programs: Mapping[str, str] | None = None):
        """`programs` maps each further program that every host needs to the remedy for its lack."""
        self._targets = targets
        self._programs = programs or {}
        self._folder: Path | None = None
        self._surveys: dict[str, Survey] = {}
        self._holders: dict[str, LeaseHolder] = {}
        self._setup = FilterSetup()
        self.hosts = []

    @staticmethod
    def describe(targets: Sequence[Target]) -> str:
        listed = ", ".join(f"{target.name}={target.destination}" for target in targets)
        return f"ssh ({listed if len(targets) <= 5 else f'{len(targets)} hosts'})"

    @property
    def info(self) -> RigInfo:
        speeds = [found.link_mbit or 0 for found in self._surveys.values()]
        return RigInfo(
            kind="ssh",
            description=self.describe(self._targets),
            backend="netem",
            shared_cores=False,
            link_mbit=min(speeds) or None,
        )

    @property
    def probed_links(self) -> list[tuple[Host, Host]]:
        hub, *members = self.hosts
        return [(member, hub) for member in members] if self.accesses else super().probed_links

    def set_up(self) -> None:
        if not shutil.which("ssh"):
            raise MissingRequirementError(
                "ssh is missing here. Install openssh-client (Debian) or openssh (nixpkgs)."
            )
        parent = None if len(tempfile.gettempdir()) < _MAX_SOCKET_FOLDER - 20 else "/tmp"
        self._folder = Path(tempfile.mkdtemp(prefix="meshbench-", dir=parent))
        run_id = secrets.token_hex(8)
        self.hosts = [SshHost(target, self._folder, run_id) for target in self._targets]
        surveys = in_parallel(lambda host: survey(host, self._programs), self.hosts)
        self._surveys = {host.name: found for host, found in zip(self.hosts, surveys, strict=True)}
        doubt = "" if any(found.problems for found in surveys) else self._find_nat()
        in_parallel(self._check_routes, self.hosts)
        if doubt and not any(found.problems for found in surveys):
            surveys[0].problems.append(doubt)
        self._check_twins()
        self._refuse_if_unready()

        self._holders = {host.name: self._holder(host) for host in self.hosts}
        in_parallel(self._take, self._holders.values())
        self._refuse_if_unready()

    def close(self) -> None:
        try:
            if self.beacon:
                self.beacon.close()
            in_parallel(LeaseHolder.close, self._holders.values())
        finally:
            self._holders = {}
            for host in self.hosts:
                host.disconnect()
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)

    def apply(self, event: Event) -> list[str]:
        match event:
            case Impair(impairment, mode):
                self._change(replace(self._setup, netem=impairment, mode=mode))
            case Tune(tuning):
                self._change(replace(self._setup, tuning=tuning))
                present = [holder for holder in self._holders.values() if not holder.host.absence]
                return refusals(dict(in_parallel(lambda h: (h.host.name, h.not_tuned()), present)))
            case ForceRelay(forced):
                if forced != self._setup.relay_forced:
                    self._change(replace(self._setup, relay_forced=forced))
            case RebootHost(host, seconds):
                self._reboot(self._holders[host].host, seconds)
            case Obstruct():
                in_parallel(lambda holder: self._obstruct(holder, event), self._holders.values())
            case Heal():
                in_parallel(obstacles.clear, [host for host in self.hosts if not host.absence])
            case CapUplink():
                raise HostError("a real host's uplink cannot be capped")
            case Roam() | Rebind():
                raise HostError(self.refusal(event))
            case ForgetMappings():
                pass  # a real router keeps its own
            case _:
                assert_never(event)
        return []

    def queue_of(self, source: Host, target: Host) -> tuple[Host, str]:
        return source if self._setup.at_sender else target, IFB

    def traffic(self) -> list[Traffic]:
        totals = sum((filters.traffic.counts for filters in self._read()), Counter())
        return [
            Traffic(
                source=source,
                target=target,
                bytes=totals[source, target, "bytes"],
                packets=totals[source, target, "packets"],
            )
            for source in self._holders
            for target in self._holders
            if source != target
        ]

    def refusal(self, event: Disruption) -> str:
        if isinstance(event, Obstruct):
            return ""
        return "a real host's address and NAT are left alone: it could be cut off. Use the lab"

    def observe_nat(self, host: Host, rtt_seconds: float) -> Behaviour:
        assert self.beacon
        return nat.observe(self.beacon, host, 4 * rtt_seconds)

    def impairment_counters(self) -> ImpairmentCounters:
        totals = sum((filters.impaired.counts for filters in self._read()), Counter())
        return ImpairmentCounters(**{name: count for (name,), count in totals.items()})

    def daemons(self, host: Host, deployment: Deployment) -> Daemons:
        holder = self._holders[host.name]
        addresses = [address for host in self.hosts for address in host.placement.sends_from]
        holder.daemons.append(SystemdDaemons.at_run_time(holder.host, deployment, addresses))
        return holder.daemons[-1]

    def deployed_daemons(self, module: Module) -> dict[str, Daemons] | None:
        addresses = {host.name: host.address for host in self.hosts}
        for holder in self._holders.values():
            deployed = holder.deployed.get(module.name)
            if deployed is None or not deployed.matches(module, addresses):
                return None
        for holder in self._holders.values():
            deployed = holder.deployed[module.name]
            holder.daemons.append(SystemdDaemons.deployed(holder.host, module.name, deployed))
        return {name: holder.daemons[-1] for name, holder in self._holders.items()}

    def require_tunnels(self) -> None:
        if lacking := [name for name, found in self._surveys.items() if not found.has_tun]:
            raise MissingRequirementError(
                f"VPNs need /dev/net/tun, which is missing on {', '.join(lacking)}. Run "
                "`modprobe tun` there, or measure the bare link alone with `--vpn internal`."
            )

    def _obstruct(self, holder: LeaseHolder, event: Obstruct) -> None:
        is_struck = holder.host.name == event.host
        peers = [peer for peer in holder.filters.peers if is_struck or peer.name == event.host]
        obstacles.obstruct(holder.host, peers, event)

    def _reboot(self, host: SshHost, seconds: float) -> None:
        boot = host.login.boot
        try:
            host.succeed(shell("systemctl --no-block reboot"))
        except HostError:
            if not host.absence:  # it may go down before it answers
                raise
        if not wait_until(lambda: host.login.boot != boot and not host.absence, seconds):
            raise HostError(f"{host.name} was not back {seconds:g} s after it was told to reboot")

    def _change(self, setup: FilterSetup) -> None:
        self._setup = setup
        try:
            in_parallel(lambda holder: holder.change(setup), self._holders.values())
        except HostError as error:
            raise MissingRequirementError(str(error)) from error

    def _read(self) -> list[HostFilters]:
        in_parallel(LeaseHolder.read_counters, self._holders.values())
        return [holder.filters for holder in self._holders.values()]

    def _find_nat(self) -> str:
        """Returns why it cannot tell, if so."""
        try:
            if found := nat.find_nat(self.hosts):
                self.beacon, self.accesses = found.beacon, found.accesses
        except HostError as error:
            return str(error)
        return ""

    def _check_twins(self) -> None:
        """Behind NAT, two homes may well use the same private address."""
        for host in () if self.accesses else self.hosts:
            twins = [p.name for p in self.hosts if p is not host and p.address == host.address]
            if host.address and twins:
                self._surveys[host.name].problems.append(
                    f"{', '.join(twins)} has {host.address} too. Give each host the address at "
                    "which the others reach it, with --host or in machines/."
                )

    def _check_routes(self, host: SshHost) -> None:
        """Filters on the underlay's device see nothing of a peer that is reached another way."""
        problems = self._surveys[host.name].problems
        peers = [peer for peer in self.hosts if peer.address not in ("", host.address)]
        if self.accesses:
            peers = [peer for peer in peers if peer.address in peer.placement.reached_at]
        if peers and host.address:
            script = 'for peer; do ip -o route get "$peer" 2> /dev/null || echo; done'
            try:
                routes = host.succeed(shell(script, *(peer.address for peer in peers)))
            except HostError as error:
                problems.append(str(error))
                return
            problems += [
                f"it has no route to {peer.name} ({peer.address}) through {host.interface}. "
                "Give addresses of one network, with --host or in machines/."
                for peer, route in zip(peers, routes.splitlines(), strict=False)
                if f" dev {host.interface} " not in route
            ]

    def _holder(self, host: SshHost) -> LeaseHolder:
        found, own_place = self._surveys[host.name], self.hosts.index(host)
        peers = [
            Peer(
                peer.name,
                [*self._surveys[peer.name].addresses, *peer.placement.sends_from],
                peer.login.port,
                sends_in_reverse=runs_in_reverse(place, own_place, len(self.hosts)),
                bypasses_hub=0 not in (place, own_place),
            )
            for place, peer in enumerate(self.hosts)
            if peer is not host
        ]
        described = {vpn: Deployed.parse(text) for vpn, text in found.deployed.items()}
        deployed = {vpn: each for vpn, each in described.items() if each}
        return LeaseHolder(host, HostFilters(host, peers, found.link_mbit), deployed)

    def _take(self, holder: LeaseHolder) -> None:
        try:
            holder.open()
            holder.change(FilterSetup())
        except HostError as error:
            self._surveys[holder.host.name].problems.append(str(error))

    def _refuse_if_unready(self) -> None:
        lines = [
            f"  {name}: {problem.removeprefix(f'{name}: ')}"
            for name, found in self._surveys.items()
            for problem in found.problems
        ]
        if lines:
            raise MissingRequirementError("\n".join(["The hosts are not ready:", *lines]))
