"""Renders index.html: one file, with no script and nothing to fetch."""

import os
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import jinja2

from meshbench.model.metrics import metric_info
from meshbench_analysis import text
from meshbench_analysis.campaign import Campaign, Observation
from meshbench_analysis.citation import DIGEST_COMMAND, Citation
from meshbench_analysis.conclusions import Conclusions
from meshbench_analysis.evidence.verdicts import RISK, SMALLEST_DIFFERENCE
from meshbench_analysis.experiments import Analysis, CellResult, Experiment
from meshbench_analysis.findings import EXPLANATIONS, Rule
from meshbench_analysis.grid import Row
from meshbench_analysis.output import OutputFolder
from meshbench_analysis.report import matrices, matrix, timelines
from meshbench_analysis.report.caveats import caveats_of
from meshbench_analysis.report.impairment import impairment_table
from meshbench_analysis.report.vpn_sections import vpn_sections
from meshbench_analysis.scales import tick_label
from meshbench_analysis.statistics import interval_kind
from meshbench_analysis.studies.curves import Sweep
from meshbench_analysis.tidy import notes_of

_MOST_TRIALS = 24  # on one cell's sheet; samples.csv has them all


@dataclass(frozen=True)
class Beside:
    """What the page shows or links to of the files around it."""

    folder: OutputFolder
    place: Path  # where they will be
    sweeps: list[tuple[Sweep, str]]
    pictures: dict[str, str]
    citations: list[Citation]
    narrowed: str  # the options that narrowed the report


def render_page(analysis: Analysis, conclusions: Conclusions, beside: Beside) -> str:
    cells = [
        (experiment, row, condition, experiment.cells[row, condition])
        for experiment in analysis.experiments
        for condition in experiment.conditions
        for row in experiment.rows
        if (row, condition) in experiment.cells
    ]
    marks = {
        rule: [
            (*where, cell, finding)
            for *where, cell in cells
            for finding in cell.findings
            if finding.rule is rule and any(each.ok for each in cell.trials)
        ]
        for rule in Rule
    }
    trials = [each for *_, cell in cells for each in cell.trials]
    sections = vpn_sections(analysis, conclusions)
    raw_folders = {
        each.name: os.path.relpath(each.path.resolve(), beside.place.resolve())
        for each in analysis.campaigns
    }
    environment = _environment()
    environment.globals.update(
        files_of=beside.folder.files_of,
        raw_link=lambda run, file: quote(os.fsencode(f"{raw_folders[run]}/{file}")),
        section_of={each.row: f"vpn-{number}" for number, each in enumerate(sections)}.get,
    )
    page = environment.get_template("page.html").render(
        analysis=analysis,
        conclusions=conclusions,
        beside=beside,
        caveats=caveats_of(analysis),
        gateways=_gateways(analysis),
        sections=sections,
        cells=cells,
        marks={rule: found for rule, found in marks.items() if found},
        trial_count=len(trials),
        statuses=Counter(e.outcome.status for e in trials if not e.has_result).most_common(),
    )
    return "\n".join(filter(None, map(str.strip, page.splitlines()))) + "\n"


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("meshbench_analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=text.number,
        counted=text.counted,
        listed=text.listed,
        spelled=lambda facts: ", ".join(f"{name}={value}" for name, value in facts.items()),
        tick_label=tick_label,
        quoted=shlex.join,
    )
    environment.globals.update(
        DIGEST_COMMAND=DIGEST_COMMAND,
        EXPLANATIONS=EXPLANATIONS,
        MARK=text.MARK,
        RISK=RISK,
        SMALLEST_DIFFERENCE=SMALLEST_DIFFERENCE,
        alike_hosts=_alike_hosts,
        impairment_table=impairment_table,
        interval_kind=interval_kind,
        listed_trials=_listed_trials,
        longest_bar=_longest_bar,
        matrices=matrices,
        matrix=matrix,
        metric_info=metric_info,
        notes_of=notes_of,
        timelines=timelines,
    )
    return environment


def _gateways(analysis: Analysis) -> matrix.Matrix | None:
    checks = [check for each in analysis.campaigns for check in each.nat_checks]
    accesses = {name: one for each in analysis.campaigns for name, one in each.accesses.items()}
    lines = []
    for name, access in accesses.items():
        problems = [each.problem for each in checks if each.kind == name]
        agreeing = matrix.Field(f"{problems.count('')} of {len(problems)}")
        lines.append(matrix.Line(Row(name), [agreeing], access.description))
    notes = text.distinct(each.problem for each in checks)
    caption, columns = "The gateways, as probed from outside", [("Probes that agree", "")]
    return matrix.Matrix(caption, "Kind", columns, lines, notes=notes) if checks else None


def _listed_trials(cell: CellResult) -> list[Observation]:
    """In their order. Where they are too many, those without a value stay."""
    kept = sorted(range(len(cell.trials)), key=lambda index: cell.trials[index].ok)
    return [cell.trials[index] for index in sorted(kept[:_MOST_TRIALS])]


def _alike_hosts(campaign: Campaign) -> list[tuple[list[str], dict[str, str]]]:
    names: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for name, host in campaign.hosts.items():
        names.setdefault(tuple(host.items()), []).append(name)
    return [(alike, dict(host)) for host, alike in names.items()]


def _longest_bar(experiment: Experiment, profile: str) -> float:
    """Runs and tunings that stand side by side share their profile's scale."""
    conditions = [each for each in experiment.conditions if each.profile == profile]
    estimates = [
        experiment.estimate(row, each, experiment.headline)
        for row in experiment.rows
        for each in conditions
    ]
    return max([0.0, *(sample for each in estimates for sample in each.samples)]) or 1.0
