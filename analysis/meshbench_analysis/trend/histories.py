"""Each cell's value in each run, relative to that run's bare link."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from meshbench.model.errors import BadInputError
from meshbench.model.intervals import spread_over_starts
from meshbench.model.metrics import headline_metric, metric_info, overdue
from meshbench.model.settings import spell_settings
from meshbench.model.subject import BUILD_SETTING
from meshbench.model.trial import BARE_LINK, DEFAULT_TUNING
from meshbench_analysis.campaign import Campaign, Observation, absence_of
from meshbench_analysis.evidence.verdicts import RISK
from meshbench_analysis.findings import grouped
from meshbench_analysis.text import WORKLOAD_TITLES, distinct, profile_title
from meshbench_analysis.trend.changes import lasting_changes

_RELAY = ("path", "relay-cores")  # which the bare link has not


@dataclass(frozen=True)
class Moment:
    run: int  # its place among the runs
    version: str
    starts: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    absence: str = ""


@dataclass(frozen=True)
class Change:
    moment: Moment  # the first of the new level
    factor: float
    is_worse: bool


@dataclass
class History:
    vpn: str
    place: tuple[str, ...]  # profile, tuning, workload, variant
    metric: str
    is_relative: bool
    moments: list[Moment]
    changes: list[Change] = field(default_factory=list)

    @property
    def where(self) -> str:
        profile, tuning, workload, variant = self.place
        tuned = f"{tuning} tuning" * (tuning != DEFAULT_TUNING)
        return ", ".join(
            distinct(
                [WORKLOAD_TITLES.get(workload, workload), variant, profile_title(profile), tuned]
            )
        )

    @property
    def unit(self) -> str:
        return "times the bare link's" if self.is_relative else metric_info(self.metric).unit


def in_order_of_time(campaigns: Sequence[Campaign]) -> list[Campaign]:
    if foreign := [each.name for each in campaigns if not each.native]:
        raise BadInputError(f"{foreign[0]} is no run of meshbench, and has no date. Leave it out.")
    if len(campaigns) < 2:
        raise BadInputError("A trend needs two runs or more. Name them, or a folder that has them.")
    return sorted(campaigns, key=lambda each: each.method["Measured"])


def histories(campaigns: Sequence[Campaign], threshold: float) -> list[History]:
    cells: dict[tuple[str, ...], dict[int, list[Observation]]] = {}
    for number, campaign in enumerate(campaigns):
        names = _lasting_names(campaign)
        for (vpn, *place), trials in grouped(campaign.observations, lambda e: e.trial.cell).items():
            cells.setdefault((names[vpn], *place), {})[number] = trials
    found = [
        _history(campaigns, cell, runs, cells)
        for cell, runs in sorted(cells.items())
        if cell[0] != BARE_LINK and len(runs) > 1
    ]
    for history in found:
        _mark_changes(history, threshold, RISK / len(found))
    return found


def _lasting_names(campaign: Campaign) -> dict[str, str]:
    """A build's folder differs from run to run. It stays only where it tells two builds apart."""

    def without_build(name: str) -> str:
        vpn = campaign.vpns[name]
        settings = {key: value for key, value in vpn.overrides.items() if key != BUILD_SETTING}
        return f"{vpn.module}:{spell_settings(settings)}" if settings else vpn.module

    counts = Counter(map(without_build, campaign.vpns))
    return {n: without_build(n) if counts[without_build(n)] == 1 else n for n in campaign.vpns}


def _history(
    campaigns: Sequence[Campaign],
    cell: tuple[str, ...],
    runs: dict[int, list[Observation]],
    cells: dict[tuple[str, ...], dict[int, list[Observation]]],
) -> History:
    measured = distinct(
        n for trials in runs.values() for t in trials for n in (*t.metrics, *t.bounded)
    )
    metric = headline_metric(cell[3], measured)
    others = {k: v for k, v in next(iter(runs.values()))[0].unusual.items() if k not in _RELAY}
    bare = cells.get((BARE_LINK, *cell[1:4], spell_settings(others)), {})
    references = {n: _moment(n, "", trials, metric, 1).value for n, trials in bare.items()}
    # A time of about zero, or a yes or no, is no measure of the machine.
    is_relative = any(references.get(n) for n in runs) and not metric_info(metric).stepped
    moments = []
    for number, trials in runs.items():
        version = campaigns[number].vpns[trials[0].trial.vpn].version
        reference = references.get(number) if is_relative else 1
        if (method := trials[0].method) != runs[max(runs)][0].method:
            unlike = f"measured {method}" if method else "measured in another way"
            moments.append(Moment(number, version, 0, absence=unlike))
            continue
        lacking = Moment(number, version, 0, absence="no bare link")
        moments.append(
            _moment(number, version, trials, metric, reference) if reference else lacking
        )
    return History(cell[0], cell[1:], metric, is_relative, moments)


def _moment(
    run: int, version: str, trials: Sequence[Observation], metric: str, reference: float
) -> Moment:
    sound = [each for each in trials if not each.crowded_by]
    values = [
        (t.start, v / reference) for t in sound if (v := t.value_or_infinity(metric)) is not None
    ]
    if not values:
        return Moment(run, version, 0, absence=absence_of(trials))
    spread = spread_over_starts(values)
    if not math.isfinite(spread.median):
        absence = "past its limit" if overdue([metric]) else "only a bound"
        return Moment(run, version, spread.starts, absence=absence)
    if metric_info(metric).yes_or_no:
        return Moment(run, version, spread.starts, fmean(value for _, value in values))
    high = spread.high if spread.high < math.inf else None
    low = spread.low if spread.low > -math.inf else None
    return Moment(run, version, spread.starts, spread.median, low, high)


def _mark_changes(history: History, threshold: float, risk: float) -> None:
    info = metric_info(history.metric)
    floor = 0.5 if info.stepped else 0  # as much as such a metric moves in one step
    moments = [
        each for each in history.moments if each.value is not None and each.value + floor > 0
    ]
    levels = [math.log((each.value or 0) + floor) for each in moments]
    cuts = [0, *lasting_changes(levels, threshold, risk), len(levels)]
    for before, at, after in zip(cuts, cuts[1:], cuts[2:], strict=False):
        factor = math.exp(fmean(levels[at:after]) - fmean(levels[before:at]))
        history.changes.append(
            Change(moments[at], factor, (factor > 1) == (info.better == "lower"))
        )
