"""One cell's value as tables and figures show it."""

from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL


@dataclass(frozen=True)
class Estimate:
    """One cell of a table or figure. Without a value it failed, is unavailable or never ran."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0  # trials with a value
    starts: int = 0  # that those came from
    failed: int = 0
    marked: bool = False  # it rests on a finding
    unavailable: str = ""
    samples: tuple[float, ...] = ()
    beyond: str = ""  # in place of `high`, where that is only known to be "over 120 s"
    finding: str = ""  # the status of every trial, where that is the VPN's doing and not a tool's

    @property
    def crossed(self) -> bool:
        return self.value is None and self.failed > 0 and not self.unavailable

    @property
    def absence(self) -> str:
        """The word for a cell that has no value."""
        if self.unavailable:
            return "unavailable"
        return self.finding or ("failed" if self.failed else "no data")


def interval_kind(starts: int) -> str:
    if starts >= STARTS_FOR_INTERVAL:
        return "95%"
    return "range" if starts else ""
