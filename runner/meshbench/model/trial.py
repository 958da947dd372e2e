"""What identifies a trial, and how one can end."""

from enum import StrEnum
from typing import NamedTuple

from meshbench.model.settings import Record

BARE_LINK = "internal"
DEFAULT_TUNING = "default"
ALL_HOSTS = "all"

DIRECT, RELAYED, MIXED = "direct", "relayed", "mixed"  # the paths that a trial is found to take


class CellKey(NamedTuple):
    """A cell as a run folder spells it."""

    vpn: str
    profile: str
    tuning: str
    workload: str
    variant: str


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    STALLED = "stalled"
    UNSUPPORTED = "unsupported"
    INVALID = "invalid"
    UNREACHABLE = "unreachable"

    @property
    def spoils_run(self) -> bool:
        """The others are findings about a VPN, so the run still exits 0."""
        return self in (Status.FAILED, Status.TIMEOUT, Status.INVALID)


class Cause(StrEnum):
    """Why a trial has no value, where a program acts on that. `reason` is for people."""

    MACHINE = "machine"  # it spoiled the attempt, which so says nothing of the VPN
    SETUP = "setup"  # the tool failed before it measured, or its clock did
    SOME_FLOWS = "some flows"  # of several, which have a sum only if all ran
    MTU = "mtu"
    DETOUR = "detour"  # the VPN left the path that it should take


class Outcome(Record):
    status: Status
    reason: str = ""
    cause: Cause | None = None

    @property
    def deserves_retry(self) -> bool:
        return self.cause in (Cause.MACHINE, Cause.SETUP)


class Trial(Record):
    """A cell as it is spelt (the first five fields), on one link in one repeat, counted from 1."""

    vpn: str
    profile: str
    tuning: str = DEFAULT_TUNING
    workload: str
    variant: str = ""
    source: str
    target: str
    repeat: int

    @property
    def cell(self) -> CellKey:
        return CellKey(self.vpn, self.profile, self.tuning, self.workload, self.variant)

    def __str__(self) -> str:
        workload = f"{self.workload} {self.variant}".strip()
        link = "all links" if self.source == ALL_HOSTS else f"{self.source}>{self.target}"
        network = self.profile if self.tuning == DEFAULT_TUNING else f"{self.profile} {self.tuning}"
        return f"{self.vpn} {network} {workload} {link} #{self.repeat}"
