"""The changes that a testbed can be told to make."""

from dataclasses import dataclass

from meshbench.model.impairment import Impairment
from meshbench.model.network import ImpairMode
from meshbench.model.tuning import Tuning


@dataclass(frozen=True)
class Impair:
    """Replaces the impairment between the hosts."""

    impairment: Impairment
    mode: ImpairMode = "packets"
    seed: int = 0


@dataclass(frozen=True)
class Tune:
    """Replaces the hosts' tuning. The default one restores their own settings."""

    tuning: Tuning


@dataclass(frozen=True)
class ForceRelay:
    """Drops, or passes again, all traffic between hosts of which neither is the hub."""

    forced: bool


@dataclass(frozen=True)
class CapUplink:
    """Holds back a flood that cannot pace itself. None lifts the cap."""

    host: str
    mbit: float | None


@dataclass(frozen=True)
class RebootHost:
    """Lasts until the host is back, impaired as before, or for `seconds` at most."""

    host: str
    seconds: float


@dataclass(frozen=True)
class ForgetMappings:
    """Empties every gateway's connection tracking."""


Event = Impair | Tune | ForceRelay | CapUplink | RebootHost | ForgetMappings
