"""The lab: hosts in network namespaces on this machine, with no route out."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import assert_never

from meshbench.model.access import Access, Behaviour
from meshbench.model.errors import BadInputError, HostError, MissingRequirementError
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
from meshbench.model.impairment import Impairment
from meshbench.model.records import ImpairmentCounters, RigInfo, Traffic
from meshbench.rigs.daemons import Daemons, Deployment
from meshbench.rigs.lab import backends, network
from meshbench.rigs.lab.daemons import LabDaemons
from meshbench.rigs.lab.namespaces import Namespace
from meshbench.rigs.lab.obstacles import Obstacles
from meshbench.rigs.lab.requirements import require_lab
from meshbench.rigs.lab.sites import PUBLIC_IPV6, Sites
from meshbench.rigs.rig import Testbed
from meshbench.rigs.tuning import refusals
from meshbench.system.host import Host, in_parallel
from meshbench.system.local import ThisMachine

_BACKEND_VARIABLE = "MESHBENCH_LAB_BACKEND"
_PROBE_SECONDS = 0.25


class Lab(Testbed):
    centre: Namespace
    _backend: backends.Backend
    _obstacles: Obstacles

    def __init__(
        self, names: Sequence[str], visible: Sequence[str] = (), accesses: Sequence[Access] = ()
    ) -> None:
        """`visible` names folders that the hosts need, which their private ones might hide."""
        self.accesses = accesses
        self.sites: Sites | None = None  # only behind NAT
        self._names = names
        self._visible = visible
        self._namespaces: list[Namespace] = []
        self._relay_forced = False
        self._restore_site: Callable[[], None] = lambda: None
        self.hosts = []

    @staticmethod
    def describe(names: Sequence[str]) -> str:
        listed = ", ".join(names) if len(names) <= 5 else f"{len(names)} hosts"
        return f"lab ({listed} in network namespaces on this machine, 1 Gbit/s links)"

    @property
    def info(self) -> RigInfo:
        return RigInfo(
            kind="lab",
            description=self.describe(self._names),
            backend=self._backend.name,
            shared_cores=True,
            link_mbit=network.LINK_MBIT,
        )

    @property
    def machines(self) -> Sequence[Host]:
        return [ThisMachine()]

    @property
    def edges(self) -> Sequence[Host]:
        return [site.edge for site in self.sites.all] if self.sites else self.hosts

    def edge_of(self, host: Host) -> Host:
        return self.sites.site_of(host).edge if self.sites else host

    def set_up(self) -> None:
        require_lab(nat=bool(self.accesses))
        self.centre = Namespace("centre", 0, "", None, self._visible)
        self._namespaces.append(self.centre)
        self.centre.wait_until_ready()
        if self.accesses:
            self.sites = Sites(self._names, self.accesses, self._new_namespace)
            hosts = self.sites.hosts
        else:
            numbered = enumerate(self._names, start=1)
            hosts = [self._new_namespace(name, n, network.host_address(n)) for n, name in numbered]
        self.hosts = hosts
        for namespace in self._namespaces[1:]:
            namespace.wait_until_ready()
        try:
            if self.sites:
                self.beacon = self.sites.connect(self.centre)
            else:
                network.connect(self.centre, hosts)
        except HostError as error:
            for_nat = " bridge, nftables with NAT, conntrack," if self.sites else ""
            raise MissingRequirementError(
                f"The lab cannot wire its hosts ({error}). It needs a kernel with veth,{for_nat} "
                "sch_tbf, tcp_cubic and iptables; without root, those modules must be loaded "
                "already."
            ) from error
        ipv6_prefix = PUBLIC_IPV6 if self.sites and self.sites.has_ipv6 else None
        self._backend = self._choose_backend()(self.centre, self.edges, ipv6_prefix)
        self._obstacles = Obstacles(self.centre, self.edges, ipv6_prefix)
        self.apply(Impair(Impairment()))

    def close(self) -> None:
        if self.beacon:
            self.beacon.close()
        if hasattr(self, "_backend"):
            self._backend.close()
        while self._namespaces:
            self._namespaces.pop().close()

    def interrupt(self) -> None:
        self.centre.release()

    def apply(self, event: Event) -> list[str]:
        match event:
            case Impair(impairment):
                self._backend.apply(event)
                if self._obstacles.set_path_mtu(impairment.mtu, impairment.is_blackhole):
                    in_parallel(network.forget_path_mtus, self._namespaces[1:])
            case Obstruct(host):
                self._obstacles.obstruct(self.edge_of(self.host(host)), event)
            case Roam(host) | Rebind(host):
                self._change_site(self.host(host), event)
            case Heal():
                self._obstacles.clear()
                self._restore_site()
                self._restore_site = lambda: None
            case Tune(tuning):
                said = in_parallel(lambda host: (host.name, network.tune(host, tuning)), self.hosts)
                return refusals(dict(said))
            case ForceRelay(forced):
                if forced != self._relay_forced:
                    network.force_relay(self.centre, self.hosts[0], forced)
                self._relay_forced = forced
            case CapUplink(host, mbit):
                network.set_uplink(self.host(host), mbit)
            case ForgetMappings():
                if self.sites:
                    self.sites.forget_mappings()
            case RebootHost():
                raise HostError("the lab cannot reboot a host")
            case _:
                assert_never(event)
        return []

    def traffic(self) -> list[Traffic]:
        return self.sites.traffic() if self.sites else network.pair_traffic(self.centre, self.hosts)

    def refusal(self, event: Disruption) -> str:
        site = self.sites.site_of(self.host(event.host)) if self.sites else None
        access = site.access if site else None
        if isinstance(event, Roam) and (not access or access.shared):
            return f"{event.host} has no network of its own to leave. Give --nat another kind"
        if isinstance(event, Rebind) and (
            not access or access.mapping == "none" or access.blocks_udp
        ):
            return f"{event.host} has no UDP mappings to lose. Give --nat a kind that makes some"
        return ""

    def observe_nat(self, host: Host, rtt_seconds: float) -> Behaviour:
        assert self.beacon
        return self.beacon.observe(host, _PROBE_SECONDS + 4 * rtt_seconds, routers=1)

    def impairment_counters(self) -> ImpairmentCounters:
        return self._backend.counters()

    def flood_cap(self) -> int | None:
        return self._backend.flood_cap()

    def queue_of(self, source: Host, target: Host) -> tuple[Host, str]:
        return self.centre, network.port_of(target)

    def daemons(self, host: Host, deployment: Deployment) -> Daemons:
        assert isinstance(host, Namespace)
        return LabDaemons(host, deployment)

    def require_tunnels(self) -> None:
        if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
            raise MissingRequirementError(
                "VPNs need /dev/net/tun, which this user cannot open. Run as root, or open it to "
                "all as most systems do (`sudo chmod 0666 /dev/net/tun`), or measure the bare "
                "link alone with `--vpn internal`."
            )

    def _change_site(self, host: Host, event: Roam | Rebind) -> None:
        if not (sites := self.sites):
            raise HostError(f"{host.name} has no gateway")
        site = sites.site_of(host)
        if isinstance(event, Roam):
            self._restore_site = partial(sites.move, site, away=False)
            sites.move(site, away=True)
        else:
            self._restore_site = partial(sites.configure, site)
            sites.configure(site, new_ports=True)

    def _new_namespace(self, name: str, index: int, address: str) -> Namespace:
        self._namespaces.append(Namespace(name, index, address, self.centre, self._visible))
        return self._namespaces[-1]

    def _choose_backend(self) -> type[backends.Backend]:
        known = {kind.name: kind for kind in (backends.KernelNetem, backends.Emulated)}
        best = backends.KernelNetem if backends.has_netem(self.centre) else backends.Emulated
        wanted = os.environ.get(_BACKEND_VARIABLE) or best.name
        if wanted not in known:
            raise BadInputError(f"{_BACKEND_VARIABLE} must be one of: {', '.join(known)}.")
        if known[wanted] is backends.KernelNetem and best is not backends.KernelNetem:
            raise MissingRequirementError(
                f"This kernel has no netem. Load sch_netem, or unset {_BACKEND_VARIABLE}."
            )
        return known[wanted]
