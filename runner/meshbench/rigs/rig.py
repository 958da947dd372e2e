"""What a run needs from any rig."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Self

from meshbench.catalog.declarations import NodeConfig
from meshbench.catalog.loading import Module
from meshbench.model.errors import MissingRequirementError
from meshbench.model.records import ImpairmentCounters, Traffic
from meshbench.results.manifest import ImpairMode, RigInfo, Tuning
from meshbench.system.host import Host
from meshbench.system.scrubbing import Secrets


@dataclass(frozen=True)
class Deployment:
    """One VPN on one host. Its files and secrets are already in `Folders.of(module.name)`."""

    module: Module
    node: NodeConfig
    bin_folder: str | None = None  # ahead of PATH


class Daemons(ABC):
    """One VPN's services on one host."""

    node: NodeConfig
    secrets = Secrets()  # of the whole mesh, to be kept out of whatever is quoted

    @abstractmethod
    def start(self) -> None:
        """Start each service in order: pre, run, post. Raises HostError."""

    @abstractmethod
    def stop(self, *, kill: bool = False) -> None:
        """End each service in reverse order and run its cleanup. State is kept."""

    @abstractmethod
    def failure(self) -> str:
        """Which service ended by itself and how, or nothing."""

    @abstractmethod
    def pids(self) -> list[int]:
        """The services' processes, as the host numbers them."""

    @abstractmethod
    def command(self, script: str, **variables: str) -> list[str]:
        """A command that runs `script` with the VPN's PATH, and a function `log` for its log."""


class Testbed(ABC):
    """A context manager: on exit, the hosts are as they were."""

    hosts: Sequence[Host]  # in ring order
    can_reboot = False

    @property
    @abstractmethod
    def info(self) -> RigInfo: ...

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Also called after an `open` that failed half-way."""

    @abstractmethod
    def impair(self, netem: str, mode: ImpairMode, seed: int) -> None:
        """Replace the impairment between the hosts; no words means none."""

    @abstractmethod
    def traffic(self) -> list[Traffic]:
        """Running totals for each directed pair of hosts, counted before impairment."""

    @abstractmethod
    def impairment_counters(self) -> ImpairmentCounters:
        """Running totals since `impair`."""

    @abstractmethod
    def daemons(self, host: Host, deployment: Deployment) -> Daemons: ...

    def deployed_daemons(self, module: Module) -> dict[str, Daemons] | None:
        """By host, if every host already has this VPN, with keys and default settings."""
        return None

    def tune(self, tuning: Tuning | None) -> list[str]:
        """Replace the hosts' tuning; none restores their own. Returns what could not be set."""
        return ["all of it: this rig cannot tune its hosts"] if tuning else []

    def force_relay(self, forced: bool) -> None:
        """Drop, or pass again, all traffic between hosts of which neither is the hub."""
        if forced:
            raise MissingRequirementError("This rig cannot block a path. Use --path direct.")

    def require_tunnels(self) -> None:  # noqa: B027
        """Raise MissingRequirementError if the hosts cannot make TUN devices."""

    def flood_cap(self) -> int | None:
        """The packets a second that the current impairment can carry, if it has a limit."""
        return None

    def cap_uplink(self, host: Host, mbit: float | None) -> None:  # noqa: B027
        """Hold back a flood that cannot pace itself; None lifts the cap. Goes with `flood_cap`."""

    def reboot(self, host: Host, seconds: float) -> None:
        """Return once the host is back, impaired as before. Only if `can_reboot`."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        try:
            self.open()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()
