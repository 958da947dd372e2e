"""Medians with distribution-free intervals, and when a difference can be called."""

import math
from dataclasses import dataclass
from enum import StrEnum

from meshbench.intervals import TRIALS_FOR_INTERVAL as TRIALS_FOR_INTERVAL
from meshbench.intervals import median_with_interval as median_with_interval

SMALLEST_DIFFERENCE = 0.02
SMALLEST_DIFFERENCE_OF_ONE_TRIAL = 0.10


@dataclass(frozen=True)
class Estimate:
    """One cell of a table or figure. Without a value it failed, is unavailable or never ran."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    failed: int = 0
    marked: bool = False  # it rests on a finding
    unavailable: str = ""
    samples: tuple[float, ...] = ()
    stalled: bool = False  # every trial did: the VPN's fault, and not a tool's

    @property
    def crossed(self) -> bool:
        return self.value is None and self.failed > 0 and not self.unavailable

    @property
    def absence(self) -> str:
        """The word for a cell that has no value."""
        if self.unavailable:
            return "unavailable"
        if self.stalled:
            return "stalled"
        return "failed" if self.failed else "no data"


class Lead(StrEnum):
    """How well the trials support a difference, weakest first."""

    TOO_CLOSE = "too close to call"
    SURVIVORS = "ahead, but has failed trials"
    ONE_TRIAL = "ahead on one trial"
    EVERY_TRIAL = "ahead in every trial"
    CLEAR = "clearly ahead"


def interval_kind(n: int) -> str:
    if n >= TRIALS_FOR_INTERVAL:
        return "95%"
    return "range" if n else ""


def lead_between(one: Estimate, other: Estimate) -> Lead:
    """How well `one`, as the better of the two, stands apart."""
    if one.value is None or one.low is None or one.high is None:
        return Lead.TOO_CLOSE
    if other.value is None or other.low is None or other.high is None:
        return Lead.TOO_CLOSE
    fewest = min(one.n, other.n)
    smallest = SMALLEST_DIFFERENCE if fewest > 1 else SMALLEST_DIFFERENCE_OF_ONE_TRIAL
    overlap = one.low <= other.high and other.low <= one.high
    if overlap or math.isclose(one.value, other.value, rel_tol=smallest):
        return Lead.TOO_CLOSE
    if one.failed:
        return Lead.SURVIVORS
    if fewest >= TRIALS_FOR_INTERVAL:
        return Lead.CLEAR
    return Lead.EVERY_TRIAL if fewest > 1 else Lead.ONE_TRIAL
