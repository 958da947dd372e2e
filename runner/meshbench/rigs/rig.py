"""What a run needs from any rig: `supports`, `open`, and `apply` on the testbed that it opens."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from meshbench.catalog.loading import Module
from meshbench.model.access import Access, Behaviour
from meshbench.model.errors import HostError
from meshbench.model.events import Disruption, Event
from meshbench.model.network import Network
from meshbench.model.records import ImpairmentCounters, RigInfo, Traffic
from meshbench.network.beacon import Beacon
from meshbench.rigs.daemons import Daemons, Deployment
from meshbench.system.host import Host, ring


@dataclass(frozen=True)
class Needs:
    """What the hosts must have, beyond what every run needs."""

    programs: Mapping[str, str] = field(default_factory=dict)  # each with the remedy for its lack
    folders: Sequence[str] = ()


class Rig(ABC):
    """A place where networks can be made. It touches no host until a testbed is entered."""

    host_names: Sequence[str]  # of all that it can give, in ring order
    usual_size: int
    makes_nat = True  # otherwise its hosts are behind whatever they are behind
    has_wires = True  # real ones, which take time
    targets: Sequence[str] = ()  # the values of --host that choose it again
    local_machines: Sequence[Host] = ()  # which can be asked for their programs beforehand

    @property
    def cores(self) -> int:
        """That its testbeds share, if it has several at once."""
        return 1

    @abstractmethod
    def describe(self, network: Network) -> str: ...

    @abstractmethod
    def supports(self, network: Network, events: Collection[type[Event]] = ()) -> str | None:
        """None if it can make this network and apply such events, or else what that needs."""

    def most_testbeds(self, network: Network, wanted: int | None) -> int:
        """That a run may have open at once, each as large as this."""
        return 1

    @abstractmethod
    def open(self, network: Network, needs: Needs) -> "Testbed":
        """The network's hosts, unimpaired."""


class Testbed(ABC):
    """A context manager: on exit, the hosts are as they were."""

    hosts: Sequence[Host]  # in ring order
    accesses: Sequence[Access] = ()  # of each member; none on the flat network
    beacon: Beacon | None = None  # behind NAT

    @property
    @abstractmethod
    def info(self) -> RigInfo: ...

    @property
    def machines(self) -> Sequence[Host]:
        """Whose cores and programs the hosts use: one for each, or one for all."""
        return self.hosts

    @property
    def edges(self) -> Sequence[Host]:
        """Between which the profile applies: the hosts, or their outermost gateways."""
        return self.hosts

    def edge_of(self, host: Host) -> Host:
        return host

    @property
    def probed_links(self) -> list[tuple[Host, Host]]:
        """Of those, the pairs that answer each other's pings."""
        return ring(self.edges)

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Also called after a `set_up` that failed half-way."""

    @abstractmethod
    def apply(self, event: Event) -> list[str]:
        """Returns the parts of it that the hosts refused."""

    @abstractmethod
    def traffic(self) -> list[Traffic]:
        """Running totals by directed pair of hosts. Behind NAT, only towards the members."""

    @abstractmethod
    def impairment_counters(self) -> ImpairmentCounters:
        """Running totals since the last `Impair`."""

    @abstractmethod
    def queue_of(self, source: Host, target: Host) -> tuple[Host, str]:
        """The host and the device that have the queue of this direction of a link."""

    @abstractmethod
    def daemons(self, host: Host, deployment: Deployment) -> Daemons: ...

    @abstractmethod
    def require_tunnels(self) -> None:
        """Raise MissingRequirementError if the hosts cannot make TUN devices."""

    def refusal(self, event: Disruption) -> str:
        """Why it cannot apply this; empty if it can."""
        return ""

    def observe_nat(self, host: Host, rtt_seconds: float) -> Behaviour:
        """Probes a member's access network from outside."""
        raise HostError(f"{host.name} is behind no NAT")

    def deployed_daemons(self, module: Module) -> dict[str, Daemons] | None:
        """By host, if every host already has this VPN, with keys and default settings."""
        return None

    def flood_cap(self) -> int | None:
        """The packets a second that the impairment can carry. With a limit, `CapUplink` works."""
        return None

    def interrupt(self) -> None:  # noqa: B027
        """Kills all that runs on it. Needed only where a rig has several testbeds at once."""

    def host(self, name: str) -> Host:
        return next(host for host in self.hosts if host.name == name)

    def __enter__(self) -> Self:
        try:
            self.set_up()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
