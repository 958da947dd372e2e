"""The changes that a testbed can be told to make."""

from dataclasses import dataclass
from typing import Literal

from meshbench.model.impairment import Impairment
from meshbench.model.network import ImpairMode
from meshbench.model.tuning import Tuning


@dataclass(frozen=True)
class Impair:
    """Replaces the impairment between the hosts."""

    impairment: Impairment
    mode: ImpairMode = "packets"
    seed: int = 0
    is_exclusive: bool = True  # the testbed may count on having the machine to itself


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


@dataclass(frozen=True)
class Roam:
    """The host loses its address, and gets another behind another gateway."""

    host: str


@dataclass(frozen=True)
class Rebind:
    """The host's gateways forget their mappings, and hand out new ports."""

    host: str


@dataclass(frozen=True)
class Obstruct:
    """Silently drops these packets between the host and all others."""

    host: str
    packets: Literal["all", "udp", "large"]
    mtu: int = 0  # beyond which a packet is large


@dataclass(frozen=True)
class Heal:
    """Undoes any `Roam`, `Rebind` and `Obstruct`."""


Disruption = Roam | Rebind | Obstruct
Event = Impair | Tune | ForceRelay | CapUplink | RebootHost | ForgetMappings | Disruption | Heal
