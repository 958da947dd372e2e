"""A network that is up, whoever started it. This is all that most workloads need."""

import itertools
from dataclasses import dataclass, field
from typing import Protocol

from meshbench.model.network import Link
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, ring
from meshbench.vpn.contact import Endpoint

_MOST_HOSTS_ASKED_IN_PAIRS = 8


class Processes(Protocol):
    """Those that carry an overlay's packets."""

    def pids(self, host: str) -> list[int]: ...

    def require_alive(self) -> None:
        """Raises HostError if one has died."""


@dataclass
class Overlay:
    testbed: Testbed
    ends: dict[str, Endpoint] = field(default_factory=dict)  # by host
    processes: Processes | None = None
    relay: Host | None = None  # behind NAT, the VPN decides whether to use it
    centre: Host | None = None  # the hub of a star, which unlike a relay is also a member

    @property
    def links(self) -> list[Link]:
        return list(itertools.permutations(self.ends, 2))

    @property
    def measured_hosts(self) -> list[str]:
        """Those that can be an end of a trial."""
        return [host.name for host in self.testbed.hosts if host is not self.relay]

    @property
    def watched_links(self) -> list[Link]:
        """Every pair of those; in a large mesh, where asking about each takes minutes, its ring."""
        hosts = self.measured_hosts
        if len(hosts) <= _MOST_HOSTS_ASKED_IN_PAIRS:
            return list(itertools.permutations(hosts, 2))
        return ring(hosts) + ring(hosts[::-1])

    def crosses_centre(self, link: Link) -> bool:
        return self.centre is not None and self.centre.name not in link

    def pids(self, host: str) -> list[int]:
        return self.processes.pids(host) if self.processes else []

    def require_alive(self) -> None:
        if self.processes:
            self.processes.require_alive()
