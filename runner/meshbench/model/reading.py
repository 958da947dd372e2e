"""What a parser makes of an attempt's raw output."""

from dataclasses import dataclass, field

from meshbench.model.trial import Outcome, Status

TOTAL = "total"  # the label of a series that sums the others


@dataclass(frozen=True)
class Flow:
    """Payload that arrived, for the checks to hold against the counters."""

    source: str
    target: str
    bytes: int


@dataclass(frozen=True)
class Series:
    """A metric over time, as (seconds into the trial, value)."""

    metric: str
    points: list[tuple[float, float]]
    label: str = ""  # the host or link, where a trial has several


@dataclass
class Reading:
    metrics: dict[str, float]
    flows: list[Flow] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)  # metric: why it has no value
    notes: list[str] = field(default_factory=list)


class TrialError(Exception):
    """The trial has no value. `retry` marks a tool's own set-up failure."""

    def __init__(self, status: Status, reason: str, *, retry: bool = False) -> None:
        super().__init__(reason)
        self.outcome = Outcome(status=status, reason=reason)
        self.retry = retry
