"""Each cell's value in each run, relative to that run's bare link."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, mode

from meshbench.model.errors import BadInputError
from meshbench.model.intervals import spread_over_starts
from meshbench.model.metrics import metric_info, overdue
from meshbench.model.settings import spell_settings
from meshbench.model.subject import BUILD_SETTING
from meshbench.model.trial import BARE_LINK
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.judged import floor_of, judged_metrics
from meshbench_analysis.data.text import distinct, profile_title, workload_title
from meshbench_analysis.data.trials import Observation, Trials, absence_of, grouped
from meshbench_analysis.stats.changes import Change, changes_in
from meshbench_analysis.stats.pairs import RISK

ABSENT = "not in the run"

_Runs = dict[int, list[Observation]]  # a cell's trials, by the place of their run


@dataclass(frozen=True)
class Moment:
    run: int  # its place among the runs
    version: str = ""
    starts: int = 0
    value: float | None = None
    low: float | None = None
    high: float | None = None
    absence: str = ""
    path: str = ""  # behind NAT, the usual one
    apart: str = ""  # that path, if its values stand apart from direct ones
    failures: int = 0  # trials


@dataclass
class History:
    cell: Cell
    metric: str
    is_relative: bool
    moments: list[Moment]
    changes: dict[Moment, Change] = field(default_factory=dict)  # by where each first shows

    @property
    def where(self) -> str:
        cell = self.cell
        words = [workload_title(cell.workload), cell.variant, profile_title(cell.profile)]
        return ", ".join(distinct([*words, cell.tuning_words]))

    @property
    def unit(self) -> str:
        return "times the bare link's" if self.is_relative else metric_info(self.metric).unit

    def direction(self, change: Change) -> str:
        is_worse = (change.factor > 1) == (metric_info(self.metric).better == "lower")
        return "worse" if is_worse else "better"


def in_order_of_time(campaigns: Sequence[Campaign]) -> list[Campaign]:
    if foreign := [campaign.name for campaign in campaigns if not campaign.native]:
        raise BadInputError(f"{foreign[0]} is no run of meshbench, and has no date. Leave it out.")
    if len(campaigns) < 2:
        raise BadInputError("A trend needs two runs or more. Name them, or a folder that has them.")
    return sorted(campaigns, key=lambda campaign: campaign.method["Measured"])


def histories(
    campaigns: Sequence[Campaign], threshold: float, metrics: Sequence[str] = ()
) -> list[History]:
    """Of every cell, from the first run that has it to the newest of all."""
    cells: dict[Cell, _Runs] = {}
    for number, campaign in enumerate(campaigns):
        names = _lasting_names(campaign)
        for cell, trials in grouped(campaign.observations, lambda trial: trial.cell).items():
            cells.setdefault(replace(cell, vpn=names[cell.vpn]), {})[number] = trials
    found = [
        _history(campaigns, cell, metric, runs, cells)
        for cell, runs in sorted(cells.items())
        if cell.vpn != BARE_LINK
        for metric in judged_metrics([trial for own in runs.values() for trial in own], metrics)
    ]
    for history in found:
        floor = floor_of(history.metric)
        levelled = [m for m in history.moments if m.value is not None and m.value + floor > 0]
        for moments in grouped(levelled, lambda moment: moment.apart).values():
            levels = [math.log((moment.value or 0) + floor) for moment in moments]
            for change in changes_in(levels, threshold, RISK / len(found)):
                history.changes[moments[change.first]] = change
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
    campaigns: Sequence[Campaign], cell: Cell, metric: str, runs: _Runs, cells: dict[Cell, _Runs]
) -> History:
    bare = cells.get(replace(cell, vpn=BARE_LINK).without("path", "relay-cores"), {})
    references = {n: _moment(Moment(n), trials, metric, 1).value for n, trials in bare.items()}
    # A time of about zero, or a yes or no, is no measure of the machine.
    is_relative = any(references.get(n) for n in runs) and not metric_info(metric).stepped
    moments = []
    for number in range(min(runs), len(campaigns)):
        if not (trials := runs.get(number)):
            moments.append(Moment(number, absence=ABSENT))
            continue
        moment = Moment(number, campaigns[number].vpns[trials[0].trial.vpn].version)
        reference = references.get(number) if is_relative else 1
        if (method := trials[0].method) != runs[max(runs)][0].method:
            moments.append(replace(moment, absence=f"measured {method or 'in another way'}"))
        elif (moment := _moment(moment, trials, metric, reference or 1)).absence or reference:
            moments.append(moment)
        else:
            moments.append(replace(moment, value=None, low=None, high=None, absence="no bare link"))
    return History(cell, metric, is_relative, moments)


def _moment(moment: Moment, trials: Trials, metric: str, reference: float) -> Moment:
    counted = [trial for trial in trials if trial.counts]
    moment = replace(moment, failures=sum(bool(trial.failure) for trial in counted))
    if not (valued := [trial for trial in counted if trial.ok and trial.value(metric) is not None]):
        return replace(moment, absence=absence_of(trials))
    path, apart = mode(t.found_path for t in valued), mode(t.apart for t in valued)
    own = ((trial.start, trial.value(metric)) for trial in counted if trial.apart == apart)
    values = [(start, value / reference) for start, value in own if value is not None]
    spread = spread_over_starts(values)
    moment = replace(moment, starts=spread.starts, path=path, apart=apart)
    if not math.isfinite(spread.median):
        return replace(moment, absence="past its limit" if overdue([metric]) else "only a bound")
    if 2 * sum(trial.is_lost for trial in counted) > len(counted):
        return replace(moment, absence="most trials failed")
    if metric_info(metric).yes_or_no:
        return replace(moment, value=fmean(value for _, value in values))
    low, high = (end if math.isfinite(end) else None for end in (spread.low, spread.high))
    return replace(moment, value=spread.median, low=low, high=high)
