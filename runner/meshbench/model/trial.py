"""What identifies a trial, and how one can end."""

from collections.abc import Mapping
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

BARE_LINK = "internal"
DEFAULT_TUNING = "default"
ALL_HOSTS = "all"

Setting = bool | int | float | str
CellKey = tuple[str, str, str, str, str]  # vpn, profile, tuning, workload, variant


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    STALLED = "stalled"
    UNSUPPORTED = "unsupported"
    INVALID = "invalid"

    @property
    def spoils_run(self) -> bool:
        """`stalled` and `unsupported` are findings about a VPN, so the run still exits 0."""
        return self in (Status.FAILED, Status.TIMEOUT, Status.INVALID)


class Outcome(Record):
    status: Status
    reason: str = ""


class Trial(Record):
    """A cell (the first five fields) on one link in one repeat, counted from 1."""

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
        return (self.vpn, self.profile, self.tuning, self.workload, self.variant)

    def __str__(self) -> str:
        workload = f"{self.workload} {self.variant}".strip()
        link = "all links" if self.source == ALL_HOSTS else f"{self.source}>{self.target}"
        network = self.profile if self.tuning == DEFAULT_TUNING else f"{self.profile} {self.tuning}"
        return f"{self.vpn} {network} {workload} {link} #{self.repeat}"


def spell_settings(settings: Mapping[str, Setting]) -> str:
    """The one canonical spelling of a variant: `a=1;b=2`, sorted by name."""
    return ";".join(f"{name}={spell_value(settings[name])}" for name in sorted(settings))


def spell_value(value: Setting) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)
