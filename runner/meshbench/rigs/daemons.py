"""A VPN's services on one host, however a rig runs them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from meshbench.catalog.declarations import NodeConfig
from meshbench.catalog.loading import Module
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
