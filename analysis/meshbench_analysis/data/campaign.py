"""What every reader yields: one run's trials and surroundings, whatever format they came in."""

from dataclasses import dataclass, field
from pathlib import Path

from meshbench.model.access import Access, NatCheck
from meshbench.model.network import Profile
from meshbench.model.records import ProfileCheck
from meshbench_analysis.data.trials import Observation


@dataclass(frozen=True)
class VpnInfo:
    title: str
    version: str = ""
    data_plane: str = ""
    mtu: int | None = None
    family: int | None = None
    # Each build's programs with their SHA-256, by its first start. A resumed run may have several.
    builds: dict[str, dict[str, str]] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    module: str = ""
    overrides: dict[str, str] = field(default_factory=dict)
    starts: int = 0
    failed_starts: int = 0

    def packet_size(self, udp_payload: int) -> int:
        return udp_payload + 8 + (40 if self.family == 6 else 20)


@dataclass
class Campaign:
    name: str
    path: Path
    native: bool  # a meshbench run, as opposed to the thesis's data
    description: str
    observations: list[Observation]
    vpns: dict[str, VpnInfo]
    profiles: dict[str, Profile]  # in display order
    hosts: dict[str, dict[str, str]]  # name: {property: value}
    method: dict[str, str]
    impairs_batches: bool
    shared_cores: bool = False
    wires: dict[str, float] = field(default_factory=dict)  # by profile, the ms that the lab added
    profile_checks: list[ProfileCheck] = field(default_factory=list)
    nat_checks: list[NatCheck] = field(default_factory=list)
    accesses: dict[str, Access] = field(default_factory=dict)  # the most open first
    warnings: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # those about runs beside it
    question: str = ""  # of its study
    arguments: list[str] = field(default_factory=list)  # of the `meshbench` that measured it
    # (vpn, profile): {phase: seconds}
    time_spent: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)

    @property
    def tunings(self) -> list[str]:
        return list(dict.fromkeys(trial.trial.tuning for trial in self.observations))

    def spend(self, vpn: str, profile: str, phase: str, seconds: float) -> None:
        phases = self.time_spent.setdefault((vpn, profile), {})
        phases[phase] = phases.get(phase, 0.0) + seconds


SETTING_UP, MEASURING, WAITING = "Setting up", "Measuring", "Restarting and waiting"
