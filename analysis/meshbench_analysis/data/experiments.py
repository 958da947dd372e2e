"""Arranges the summary into experiments: one workload and variant, VPNs by conditions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from meshbench.model.metrics import overdue
from meshbench.model.trial import BARE_LINK, DEFAULT_TUNING, DIRECT
from meshbench.workloads.registry import WORKLOADS, headline_metric
from meshbench_analysis.data import tidy
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import FIELDS, Cell
from meshbench_analysis.data.cell_columns import KEY, cell_columns
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.findings import Finding, find
from meshbench_analysis.data.profile_words import explanations, in_words
from meshbench_analysis.data.rows import Row, by_name, vpn_colours
from meshbench_analysis.data.text import distinct, labels, profile_title, slug, workload_title
from meshbench_analysis.data.trials import (
    Trials,
    absence_of,
    grouped,
    measured_metrics,
    over,
    with_value,
)

BARE_LINK_TITLE = "Bare link"
_DRAWN_TOGETHER = ("traversal", "recovery")


@dataclass(frozen=True)
class Condition:
    """A column: trials under different conditions are never pooled."""

    run: str
    profile: str
    tuning: str
    detail: str  # a tuning other than the default, and the run if there are several
    place: tuple[int, int, bool, str]  # in display order
    meaning: str  # of the profile, in plain words
    notes: tuple[str, ...]  # what a figure has to say of the profile

    @property
    def title(self) -> str:
        return profile_title(self.profile)

    def __str__(self) -> str:
        return f"{self.title}, {self.detail}" if self.detail else self.title


@dataclass(frozen=True)
class CellResult:
    anchor: str
    trials: Trials
    findings: list[Finding]
    estimates: dict[str, Estimate]


@dataclass
class Experiment:
    workload: str
    unusual: dict[str, str]  # the settings that it spells
    title: str
    name: str  # unique, and safe in a file name
    headline: str
    metrics: list[str]  # the headline first
    conditions: list[Condition]
    rows: list[Row]
    cells: dict[tuple[Row, Condition], CellResult]
    on_other_paths: int = 0  # rows that it lacks because the NAT left them another path

    @property
    def common_facts(self) -> dict[str, str]:
        facts = [trial.facts for cell in self.cells.values() for trial in cell.trials if trial.ok]
        first = facts[0] if facts else {}
        return {
            name: first[name]
            for name in first
            if all(fact.get(name) == first[name] for fact in facts)
        }

    @property
    def notes(self) -> dict[str, list[str]]:
        """What the parsers remarked, each with the VPNs that it concerns."""
        titles: dict[str, list[str]] = {}
        for (row, _), cell in self.cells.items():
            for note in (note for trial in cell.trials for note in trial.notes):
                titles[note] = distinct([*titles.get(note, []), row.title])
        return titles

    def estimate(self, row: Row, condition: Condition, metric: str) -> Estimate:
        cell = self.cells.get((row, condition))
        return cell.estimates.get(metric, Estimate()) if cell else Estimate()

    def has_values(self, metric: str) -> bool:
        return any(self.estimate(*place, metric).value is not None for place in self.cells)

    def under(self, condition: Condition) -> dict[Row, CellResult]:
        return {row: cell for row in self.rows if (cell := self.cells.get((row, condition)))}


_Cells = dict[tuple[Row, Condition], CellResult]


@dataclass(frozen=True)
class Analysis:
    campaigns: Sequence[Campaign]
    samples: pd.DataFrame
    summary: pd.DataFrame
    experiments: list[Experiment]
    shared_settings: list[str]  # of every trial, so left out of the titles
    rows: dict[tuple[str, str], Row]  # by run and VPN

    @property
    def ranked(self) -> list[Experiment]:
        """Those that have a table and an order of their own. The others are drawn together."""
        return [one for one in self.experiments if one.workload not in _DRAWN_TOGETHER]

    @property
    def cells(self) -> list[tuple[Experiment, Row, Condition, CellResult]]:
        return [
            (experiment, row, condition, cell)
            for experiment in self.experiments
            for condition in experiment.conditions
            for row, cell in experiment.under(condition).items()
        ]


def analyse(campaigns: Sequence[Campaign]) -> Analysis:
    colours = vpn_colours(vpn for campaign in campaigns for vpn in campaign.vpns)
    rows = {
        (campaign.name, vpn): Row(title, colours[vpn], vpn)
        for campaign in campaigns
        for vpn in distinct(trial.trial.vpn for trial in campaign.observations)
        for title in [BARE_LINK_TITLE if vpn == BARE_LINK else campaign.vpns[vpn].title]
    }
    samples, summaries = [], []
    kinds: dict[Cell, _Cells] = {}  # by workload and settings
    for number, campaign in enumerate(campaigns):
        findings = find(campaign)
        samples.append(tidy.samples_table(campaign, findings))
        summaries.append(tidy.summary_table(campaign, findings))
        records, places = summaries[-1].to_dict("records"), summaries[-1].groupby(tidy.CELL).indices
        cells = grouped(campaign.observations, lambda trial: trial.cell_on_path)
        for index, (cell, trials) in enumerate(cells.items()):
            own, marked = (records[n] for n in places[cell.key]), bool(findings[cell])
            estimates = {record["metric"]: _estimate(record, trials, marked) for record in own}
            place = rows[campaign.name, cell.vpn], _condition(campaigns, number, cell)
            result = CellResult(f"cell-{number}-{index}", trials, findings[cell], estimates)
            kinds.setdefault(cell.without(*FIELDS), {})[place] = result
    shared = sorted(set.intersection(*(set(labels(dict(kind.settings))) for kind in kinds)))
    columns = cell_columns(campaigns)
    tables = (pd.concat(own).merge(columns, how="left", on=KEY) for own in (samples, summaries))
    experiments = _experiments(kinds, shared)
    return Analysis(campaigns, next(tables), next(tables), experiments, shared, rows)


def _condition(campaigns: Sequence[Campaign], number: int, cell: Cell) -> Condition:
    run, is_tuned = campaigns[number], cell.tuning != DEFAULT_TUNING
    detail = ", ".join(distinct([cell.tuning_words, run.name if len(campaigns) > 1 else ""]))
    profiles = distinct(profile for campaign in campaigns for profile in campaign.profiles)
    place = (profiles.index(cell.profile), number, is_tuned, cell.tuning)
    words = in_words(run.profiles[cell.profile]), explanations([run.profiles[cell.profile]])
    return Condition(run.name, cell.profile, cell.tuning, detail, place, *words)


def _estimate(record: dict[Any, Any], trials: Trials, marked: bool) -> Estimate:
    metric, median, failed = record["metric"], record["median"], record["failed"]
    if math.isnan(median) and (bound := over(trials, metric)):
        return Estimate(failed=failed or record["n"] if overdue([metric]) else 0, finding=bound)
    if math.isnan(median):
        reasons = "; ".join(distinct(trial.unavailable.get(metric, "") for trial in trials))
        word = "" if any(trial.ok for trial in trials) else absence_of(trials)
        finding = word.removeprefix("failed")
        return Estimate(failed=failed, marked=marked, unavailable=reasons, finding=finding)
    return Estimate(
        value=median,
        low=median if math.isnan(record["low"]) else record["low"],
        high=median if math.isnan(record["high"]) else record["high"],
        beyond=over(trials, metric) if math.isnan(record["high"]) else "",
        n=record["n"],
        starts=record["starts"],
        failed=failed,
        marked=marked,
        samples=tuple(trial.metrics[metric] for trial in with_value(trials, metric)),
    )


def _experiments(kinds: dict[Cell, _Cells], shared: list[str]) -> list[Experiment]:
    workloads = distinct(["tcp", *WORKLOADS, *sorted(kind.workload for kind in kinds)])
    experiments: list[Experiment] = []
    for kind in sorted(kinds, key=lambda kind: workloads.index(kind.workload)):
        cells, unusual = kinds[kind], dict(kind.settings)
        measured = measured_metrics(trial for cell in cells.values() for trial in cell.trials)
        headline = headline_metric(kind.workload, measured)
        metrics = tidy.in_usual_order([name for cell in cells.values() for name in cell.estimates])
        own = [setting for setting in labels(unusual) if setting not in shared]
        name = slug("-".join([kind.workload, *own])) or "workload"
        if any(name == earlier.name for earlier in experiments):
            name = f"{name}-{len(experiments)}"
        siblings = [k for k in kinds if k != kind and k.without("path") == kind.without("path")]
        elsewhere = {row for other in siblings for row, _ in kinds[other] if "nat" in unusual}
        if elsewhere and "path" not in unusual and measured:
            own.append(f"path={DIRECT}")
        experiment = Experiment(
            workload=kind.workload,
            unusual=unusual,
            title=workload_title(kind.workload) + (f" ({', '.join(own)})" if own else ""),
            name=name,
            headline=headline,
            metrics=distinct([headline, *metrics]),
            conditions=sorted({condition for _, condition in cells}, key=lambda c: c.place),
            rows=sorted({row for row, _ in cells}, key=by_name),
            cells=cells,
            on_other_paths=len(elsewhere - {row for row, _ in cells}),
        )
        experiments.append(experiment)
    return experiments
