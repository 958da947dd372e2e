"""Arranges the summary into experiments: one workload and variant, VPNs by conditions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from meshbench.model.metrics import headline_metric, metric_info, overdue
from meshbench.model.trial import BARE_LINK, DEFAULT_TUNING, DIRECT
from meshbench_analysis import tidy
from meshbench_analysis.campaign import Campaign, Observation, common_finding
from meshbench_analysis.cell_columns import cell_columns, with_columns
from meshbench_analysis.findings import Finding, find, grouped
from meshbench_analysis.grid import Grid, Row, vpn_colours
from meshbench_analysis.profile_words import explanations, in_words
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.text import (
    MARK,
    WORKLOAD_TITLES,
    distinct,
    labels,
    profile_title,
    slug,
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

    @property
    def explained(self) -> str:
        return f"{self.title}: {self.meaning}"

    def __str__(self) -> str:
        return f"{self.title}, {self.detail}" if self.detail else self.title


@dataclass(frozen=True)
class CellResult:
    anchor: str
    trials: list[Observation]
    findings: list[Finding]
    estimates: dict[str, Estimate]


@dataclass
class Experiment:
    workload: str
    variant: str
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
        facts = [each.facts for cell in self.cells.values() for each in cell.trials if each.ok]
        first = facts[0] if facts else {}
        return {
            name: first[name]
            for name in first
            if all(each.get(name) == first[name] for each in facts)
        }

    @property
    def notes(self) -> dict[str, list[str]]:
        """What the parsers remarked, each with the VPNs that it concerns."""
        titles: dict[str, list[str]] = {}
        for (row, _), cell in self.cells.items():
            for note in (note for each in cell.trials for note in each.notes):
                titles[note] = distinct([*titles.get(note, []), row.title])
        return titles

    def estimate(self, row: Row, condition: Condition, metric: str) -> Estimate:
        cell = self.cells.get((row, condition))
        return cell.estimates.get(metric, Estimate()) if cell else Estimate()

    def grid(self, metric: str) -> Grid:
        info = metric_info(metric)
        cells = [
            [self.estimate(row, each, metric) for each in self.conditions] for row in self.rows
        ]
        counts = sorted({cell.starts for row in cells for cell in row if cell.n})
        starts = " to ".join(distinct(map(str, counts[:1] + counts[-1:])))
        subtitle = [
            {"": "", "1": "one start each"}.get(starts, f"median of {starts} starts"),
            f"{info.better} is better" if info.better else "",
            f"without {self.on_other_paths} that took another path" if self.on_other_paths else "",
        ]
        return Grid(
            title=f"{self.title}: {info.title}",
            quantity=f"{info.title} ({info.unit})" if info.unit else info.title,
            rows=self.rows,
            columns=[f"{each.title}\n{each.detail}".strip() for each in self.conditions],
            cells=cells,
            subtitle=", ".join(distinct(subtitle)).capitalize(),
            footnote=f"{MARK} has a caveat: see the report",
            notes=tuple(distinct(note for each in self.conditions for note in each.notes)),
            lower_is_better=info.better == "lower",
        )


@dataclass(frozen=True)
class Analysis:
    campaigns: Sequence[Campaign]
    samples: pd.DataFrame
    summary: pd.DataFrame
    experiments: list[Experiment]
    shared_settings: list[str]  # of every trial, so left out of the titles
    colours: dict[str, str]

    @property
    def ranked(self) -> list[Experiment]:
        """Those that have a table and an order of their own. The others are drawn together."""
        return [each for each in self.experiments if each.workload not in _DRAWN_TOGETHER]

    def row(self, campaign: Campaign, vpn: str) -> Row:
        return _row(campaign, vpn, self.colours)


def analyse(campaigns: Sequence[Campaign]) -> Analysis:
    colours = vpn_colours(vpn for each in campaigns for vpn in each.vpns)
    profiles = distinct(profile for campaign in campaigns for profile in campaign.profiles)
    samples, summaries = [], []
    kinds: dict[tuple[str, str], dict[tuple[Row, Condition], CellResult]] = {}
    for number, campaign in enumerate(campaigns):
        findings = find(campaign)
        samples.append(tidy.samples_table(campaign, findings))
        summaries.append(tidy.summary_table(campaign, findings))
        records: dict[tuple[str, ...], list[dict[Any, Any]]] = {}
        for record in summaries[-1].to_dict("records"):
            records.setdefault(tuple(record[name] for name in tidy.CELL), []).append(record)
        cells = grouped(campaign.observations, lambda each: each.trial.cell)
        for index, (cell, trials) in enumerate(cells.items()):
            vpn, profile, tuning, workload, variant = cell
            detail = [
                f"{tuning} tuning" if tuning != DEFAULT_TUNING else "",
                campaign.name if len(campaigns) > 1 else "",
            ]
            place = (profiles.index(profile), number, tuning != DEFAULT_TUNING, tuning)
            recorded = campaign.profiles[profile]
            words = in_words(recorded), explanations([recorded])
            condition = Condition(
                campaign.name, profile, tuning, ", ".join(distinct(detail)), place, *words
            )
            estimates = {
                record["metric"]: _estimate(record, trials, bool(findings[cell]))
                for record in records[cell]
            }
            kinds.setdefault((workload, variant), {})[_row(campaign, vpn, colours), condition] = (
                CellResult(f"cell-{number}-{index}", trials, findings[cell], estimates)
            )
    every = (each for campaign in campaigns for each in campaign.observations)
    shared = sorted(set.intersection(*(set(labels(each.unusual)) for each in every)))
    experiments = _experiments(kinds, shared)
    labelled = cell_columns(campaigns)
    tables = (with_columns(pd.concat(each), labelled) for each in (samples, summaries))
    return Analysis(campaigns, next(tables), next(tables), experiments, shared, colours)


def _row(campaign: Campaign, vpn: str, colours: dict[str, str]) -> Row:
    return Row(BARE_LINK_TITLE if vpn == BARE_LINK else campaign.vpns[vpn].title, colours[vpn], vpn)


def _estimate(record: dict[str, Any], trials: list[Observation], marked: bool) -> Estimate:
    metric = record["metric"]
    if record["n"] and math.isnan(record["median"]):
        failed = (record["failed"] or record["n"]) if overdue([metric]) else 0
        return Estimate(failed=failed, finding=tidy.over(trials, metric))
    if not record["n"]:
        reasons = distinct(each.unavailable.get(metric, "") for each in trials)
        return Estimate(
            failed=record["failed"],
            marked=marked,
            unavailable="; ".join(reasons),
            finding=common_finding(trials),
        )
    return Estimate(
        value=record["median"],
        low=record["median"] if math.isnan(record["low"]) else record["low"],
        high=record["median"] if math.isnan(record["high"]) else record["high"],
        beyond=tidy.over(trials, metric) if math.isnan(record["high"]) else "",
        n=record["n"],
        starts=record["starts"],
        failed=record["failed"],
        marked=marked,
        samples=tuple(each.metrics[metric] for each in trials if metric in each.metrics),
    )


def _experiments(
    kinds: dict[tuple[str, str], dict[tuple[Row, Condition], CellResult]],
    shared: list[str],
) -> list[Experiment]:
    workloads = distinct([*WORKLOAD_TITLES, *sorted(workload for workload, _ in kinds)])
    experiments: list[Experiment] = []
    for workload, variant in sorted(kinds, key=lambda kind: workloads.index(kind[0])):
        cells = kinds[workload, variant]
        estimates = [item for cell in cells.values() for item in cell.estimates.items()]
        bounds = (name for c in cells.values() for each in c.trials for name in each.bounded)
        measured = [*(name for name, each in estimates if each.n), *bounds]
        headline = headline_metric(workload, distinct(measured))
        unusual = next(iter(cells.values())).trials[0].unusual
        own = [setting for setting in labels(unusual) if setting not in shared]
        name = slug("-".join([workload, *own])) or "workload"
        if any(name == earlier.name for earlier in experiments):
            name = f"{name}-{len(experiments)}"
        title = WORKLOAD_TITLES.get(workload, workload)
        elsewhere = _rows_on_other_paths(kinds, workload, unusual)
        if elsewhere and "path" not in unusual and any(each.n for _, each in estimates):
            own.append(f"path={DIRECT}")
        experiment = Experiment(
            workload=workload,
            variant=variant,
            unusual=unusual,
            title=f"{title} ({', '.join(own)})" if own else title,
            name=name,
            headline=headline,
            metrics=distinct([headline, *tidy.in_usual_order([name for name, _ in estimates])]),
            conditions=sorted({each for _, each in cells}, key=lambda each: each.place),
            rows=sorted({row for row, _ in cells}, key=by_name),
            cells=cells,
            on_other_paths=len(elsewhere - {row for row, _ in cells}),
        )
        experiments.append(experiment)
    return experiments


def _rows_on_other_paths(
    kinds: dict[tuple[str, str], dict[tuple[Row, Condition], CellResult]],
    workload: str,
    unusual: dict[str, str],
) -> set[Row]:
    return {
        row
        for (name, _), cells in kinds.items()
        for (row, _), cell in cells.items()
        if name == workload
        and cell.trials[0].nat
        and {key for key, _ in cell.trials[0].unusual.items() ^ unusual.items()} == {"path"}
    }


def by_name(row: Row) -> tuple[bool, str, str]:
    """The bare link, and then by the alphabet: an order by value would read as a ranking."""
    return (row.vpn != BARE_LINK, row.title.casefold(), row.vpn)
