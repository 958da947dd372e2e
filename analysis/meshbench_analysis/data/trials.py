"""One trial as every command sees it, and what it counts for."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from meshbench.model.counting import CountsAs, counts_as
from meshbench.model.metrics import metric_info, overdue
from meshbench.model.trial import ALL_HOSTS, DIRECT, Outcome, Status, Trial
from meshbench.workloads.base import Needs
from meshbench.workloads.registry import WORKLOADS
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.text import distinct

NEVER_RAN = "never ran"

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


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
    failed_starts: list[str] = field(default_factory=list)  # the errors of those before it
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

    @cached_property
    def cell(self) -> Cell:
        return Cell.of(self.trial, self.unusual)

    @cached_property
    def counts_as(self) -> CountsAs:
        return counts_as(
            self.outcome,
            is_bounded=bool(self.bounded),
            is_crowded=bool(self.crowded_by),
            is_recorded=self.recorded,
        )

    @property
    def counts(self) -> bool:
        return self.counts_as is not CountsAs.NOTHING

    @property
    def is_lost(self) -> bool:
        """By the VPN's doing. Never coming back has the status ok, and is as bad as a failure."""
        return self.counts_as is CountsAs.SETBACK or (self.counts and bool(overdue(self.exceeded)))

    @property
    def failure(self) -> str:
        """What counts against its VPN. A start that was tried again does, whatever came after."""
        if self.counts and self.failed_starts:
            return f"a start failed: {self.failed_starts[0]}"
        if self.is_lost and self.ok:
            return f"{overdue(self.exceeded)[0]} was past its limit"
        return self.ending if self.is_lost else ""

    @property
    def ending(self) -> str:
        return f"{self.status}: {self.outcome.reason.removeprefix(f'{NEVER_RAN}: ')}"

    def value(self, metric: str) -> float | None:
        """As evidence. A bound is infinite."""
        return self.reading(metric) if self.counts else None

    def reading(self, metric: str) -> float | None:
        """Likewise, even if the trial counts for nothing."""
        if metric in self.below:
            return -math.inf
        return math.inf if metric in self.exceeded else self.metrics.get(metric)

    @property
    def ok(self) -> bool:
        return self.outcome.status is Status.OK

    @property
    def status(self) -> str:
        return str(self.outcome.status) if self.recorded or self.files else NEVER_RAN

    @property
    def has_result(self) -> bool:
        """Behind NAT, "unreachable" is an answer."""
        return self.ok or self.outcome.status is Status.UNREACHABLE

    @property
    def bounded(self) -> list[str]:
        return [*self.exceeded, *self.below]

    @property
    def found_path(self) -> str:
        """Behind NAT. A trial that failed belongs with those that took the path of its start."""
        return self.path or self.facts.get("path_at_start", "") if self.nat else ""

    @cached_property
    def apart(self) -> str:
        """The path, if that keeps its values apart from its cell's direct ones."""
        workload = WORKLOADS.get(self.trial.workload)
        measures_path = workload and workload.needs is Needs.COLD_START
        return "" if measures_path or self.found_path == DIRECT else self.found_path

    @cached_property
    def cell_on_path(self) -> Cell:
        return self.cell.on(self.apart)

    @property
    def method(self) -> str:
        """How it departs from the usual one. Trials that differ in this are never compared."""
        ramp = ["including the ramp"] if self.includes_ramp else []
        return " and ".join([*ramp, *(["without the lab's wire"] if self.lacks_wire else [])])

    @property
    def nat(self) -> str:
        return self.parameters.get("nat", "")

    @property
    def link(self) -> str:
        source, target = self.trial.source, self.trial.target
        if source == ALL_HOSTS:
            return "all links"
        return source if target in (ALL_HOSTS, source) else f"{source}→{target}"


Trials = Sequence[Observation]


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def with_value(trials: Trials, metric: str) -> Trials:
    """Those that count. Where none does, the others are shown for want of better."""
    valued = [trial for trial in trials if metric in trial.metrics]
    return [trial for trial in valued if trial.counts] or valued


def measured_metrics(trials: Iterable[Observation]) -> list[str]:
    return distinct(name for trial in trials for name in (*trial.metrics, *trial.bounded))


def links_without(trials: Trials, metric: str) -> list[str]:
    """Those that were planned and have no value."""
    measured = {trial.link for trial in trials if trial.counts and metric in trial.metrics}
    return distinct(trial.link for trial in trials if trial.link not in measured)


def over(trials: Trials, metric: str) -> str:
    """As in "over 120 s", which holds for all of them that gave a bound."""
    floors = [trial.exceeded[metric] for trial in trials if metric in trial.exceeded]
    ceilings = [trial.below[metric] for trial in trials if metric in trial.below]
    words = [f"over {min(floors):g}"] if floors else []
    words += [f"under {max(ceilings):g}"] if ceilings else []
    return f"{' or '.join(words)} {metric_info(metric).unit}" if words else ""


def absence_of(trials: Trials) -> str:
    """The word for trials of which none gave the value."""
    if any(trial.ok for trial in trials):
        return "unavailable" if any(trial.ok and trial.counts for trial in trials) else "crowded"
    first, *others = {t.status for t in trials if t.counts} or {t.status for t in trials}
    return "failed" if others else first
