"""What every reader yields: one run's trials and surroundings, whatever format they came in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshbench.model.access import Access, NatCheck
from meshbench.model.metrics import overdue
from meshbench.model.network import Profile
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import ALL_HOSTS, Outcome, Status, Trial


@dataclass(frozen=True)
class Curve:
    metric: str
    label: str
    points: NDArray[np.float64]  # rows of (seconds, value)


@dataclass
class Observation:
    """One trial. Unless its status is ok, `metrics` holds only what that status itself says."""

    trial: Trial
    outcome: Outcome
    files: list[str]  # relative to the run folder
    metrics: dict[str, float] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    exceeded: dict[str, float] = field(default_factory=dict)  # metric: what it is known to be over
    below: dict[str, float] = field(default_factory=dict)  # likewise, under
    notes: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # settings, and what was learnt on the spot
    parameters: dict[str, str] = field(default_factory=dict)  # as planned, defaults included
    unusual: dict[str, str] = field(default_factory=dict)  # those that its variant spells
    curves: list[Curve] = field(default_factory=list)
    # What the thesis's rules average, which includes dead links and partial sums.
    as_recorded: dict[str, float] = field(default_factory=dict)
    start: int = 0  # trials with the same number shared one start of their VPN
    path: str = ""  # that its traffic took
    attempts: int = 1
    earlier: list[Outcome] = field(default_factory=list)  # of the attempts before the last
    recorded: bool = True  # false if it never ran, or its file is damaged
    crowded_by: str = ""  # other work, where the run allowed that
    seconds: float | None = None  # of the attempt that counts
    time_limit: float | None = None  # known only of a trial that hit it
    time_waited: float | None = None  # by one that was unreachable
    lost_runs: int = 0  # of a trial that is itself an average of several runs
    mtu: int | None = None
    mtu_needed: int | None = None
    includes_ramp: bool = False  # its rate was taken from the first byte on
    lacks_wire: bool = False  # in a lab that let packets through with no delay at all

    @property
    def ok(self) -> bool:
        return self.outcome.status is Status.OK

    @property
    def has_result(self) -> bool:
        """Behind NAT, "unreachable" is an answer and no failure."""
        return self.ok or self.outcome.status is Status.UNREACHABLE

    @property
    def went_well(self) -> bool:
        """Never coming back is a finding with the status ok, and counts against a VPN."""
        return self.ok and not overdue(self.exceeded)

    def value_or_infinity(self, metric: str) -> float | None:
        if metric in self.below:
            return -math.inf
        return math.inf if metric in self.exceeded else self.metrics.get(metric)

    @property
    def bounded(self) -> list[str]:
        return [*self.exceeded, *self.below]

    @property
    def method(self) -> str:
        """How it departs from the usual one. Trials that differ in this are never compared."""
        ramp = ["including the ramp"] if self.includes_ramp else []
        return " and ".join([*ramp, *(["without the lab's wire"] if self.lacks_wire else [])])

    @property
    def nat(self) -> str:
        return self.parameters.get("nat", "")

    @property
    def is_evidence(self) -> bool:
        """About the VPN: what the machine spoiled, lost or cannot do is none."""
        is_the_machines = self.outcome.status in (Status.INVALID, Status.UNSUPPORTED)
        return self.recorded and not is_the_machines and not self.crowded_by

    @property
    def link(self) -> str:
        source, target = self.trial.source, self.trial.target
        if source == ALL_HOSTS:
            return "all links"
        return source if target in (ALL_HOSTS, source) else f"{source}→{target}"


def common_finding(trials: Sequence[Observation]) -> str:
    """The status that all of them have, if it is a finding about their VPN."""
    statuses = {each.outcome.status for each in trials}
    is_finding = statuses in ({Status.STALLED}, {Status.UNREACHABLE})
    return str(statuses.pop()) if is_finding else ""


def absence_of(trials: Sequence[Observation]) -> str:
    """The word for trials of which none gave the value."""
    if any(each.ok for each in trials):
        return "unavailable"
    return common_finding(trials) or "failed"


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
    question: str = ""  # of its study
    arguments: list[str] = field(default_factory=list)  # of the `meshbench` that measured it
    # (vpn, profile): {phase: seconds}
    time_spent: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)

    @property
    def tunings(self) -> list[str]:
        return list(dict.fromkeys(each.trial.tuning for each in self.observations))

    def spend(self, vpn: str, profile: str, phase: str, seconds: float) -> None:
        phases = self.time_spent.setdefault((vpn, profile), {})
        phases[phase] = phases.get(phase, 0.0) + seconds


RTP_HEADER = 12
SETTING_UP, MEASURING, WAITING = "Setting up", "Measuring", "Restarting and waiting"
