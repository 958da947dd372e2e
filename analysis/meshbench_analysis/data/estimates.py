"""One cell's value as tables and figures show it."""

from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.data.text import number
from meshbench_analysis.data.trials import NEVER_RAN


@dataclass(frozen=True)
class Estimate:
    """One cell of a table or figure. Without a value it failed, is unavailable or never ran."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0  # trials with a value that counts
    starts: int = 0  # that those came from
    failed: int = 0
    marked: bool = False  # it rests on a finding
    unavailable: str = ""
    samples: tuple[float, ...] = ()
    beyond: str = ""  # in place of `high`, where that is only known to be "over 120 s"
    finding: str = ""  # in place of the value: a bound, or a status that says more than "failed"

    @property
    def crossed(self) -> bool:
        is_failure = self.failed > 0 and self.finding != NEVER_RAN
        return self.value is None and is_failure and not self.unavailable

    @property
    def has_caveat(self) -> bool:
        return self.marked and self.value is not None

    @property
    def interval(self) -> str:
        if self.n < 2 or self.low is None or self.high is None:
            return ""
        return f"{number(self.low)} to {self.beyond or number(self.high)}"

    @property
    def absence(self) -> str:
        """The word for a cell that has no value."""
        if self.unavailable:
            return "unavailable"
        return self.finding or ("failed" if self.failed else "no data")


def rank_key(estimate: Estimate, higher_first: bool) -> tuple[bool, float]:
    """Sorts the best first, and whatever has no value last."""
    if estimate.value is None:
        return (True, 0.0)
    return (False, -estimate.value if higher_first else estimate.value)


def interval_kind(starts: int) -> str:
    if starts >= STARTS_FOR_INTERVAL:
        return "95%"
    return "range" if starts else ""
