"""What a parser makes of an attempt's raw output."""

from dataclasses import dataclass, field

from meshbench.model.trial import Cause, Outcome, Status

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


@dataclass(frozen=True)
class Window:
    """The part of a transfer that its rate is of."""

    begin: float  # on the runner's clock
    seconds: float
    rates: list[float]  # Mbit/s in each of its equal parts
    is_warmed_up: bool


@dataclass
class Reading:
    metrics: dict[str, float]
    flows: list[Flow] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)  # metric: why it has no value
    notes: list[str] = field(default_factory=list)
    exceeded: dict[str, float] = field(default_factory=dict)  # metric: what it is known to be over
    below: dict[str, float] = field(default_factory=dict)  # likewise, under
    window: Window | None = None
    path: str = ""  # where that is a finding, and not a condition


class TrialError(Exception):
    """The trial has no value."""

    def __init__(self, status: Status, reason: str, cause: Cause | None = None) -> None:
        super().__init__(reason)
        self.outcome = Outcome(status=status, reason=reason, cause=cause)
