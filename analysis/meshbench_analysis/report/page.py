"""Renders index.html: one file, with no script and nothing to fetch."""

import shlex
from collections import Counter

import jinja2

from meshbench.model.access import Access, NatCheck
from meshbench.model.metrics import metric_info
from meshbench_analysis import text
from meshbench_analysis.campaign import Campaign, absence_of
from meshbench_analysis.conclusions import Conclusions
from meshbench_analysis.evidence.verdicts import RISK, SMALLEST_DIFFERENCE
from meshbench_analysis.experiments import Analysis, Experiment
from meshbench_analysis.findings import EXPLANATIONS, Rule, grouped, link_medians
from meshbench_analysis.report import timelines
from meshbench_analysis.report.answer import answer
from meshbench_analysis.report.impairment import impairment_checks
from meshbench_analysis.scales import ColourScale, shade, tick_label
from meshbench_analysis.statistics import interval_kind
from meshbench_analysis.studies.curves import Sweep
from meshbench_analysis.tidy import notes_of


def render_page(
    analysis: Analysis,
    conclusions: Conclusions,
    sweeps: list[tuple[Sweep, str]],
    pictures: dict[str, str],
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("meshbench_analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=text.number,
        with_unit=text.with_unit,
        counted=text.counted,
        listed=text.listed,
        profile_title=text.profile_title,
        spelled=lambda facts: ", ".join(f"{name}={value}" for name, value in facts.items()),
        tick_label=tick_label,
        quoted=shlex.join,
    )
    environment.globals.update(
        ColourScale=ColourScale,
        MARK=text.MARK,
        alike_hosts=_alike_hosts,
        impairment_checks=impairment_checks,
        gradient=", ".join(shade(step / 8) for step in range(9)),
        interval_kind=interval_kind,
        link_medians=link_medians,
        absence_of=absence_of,
        links_of=_links_of,
        longest_bar=_longest_bar,
        metric_info=metric_info,
        notes_of=notes_of,
        timelines=timelines,
    )
    cells = [
        (experiment, row, condition, experiment.cells[row, condition])
        for experiment in analysis.experiments
        for condition in experiment.conditions
        for row in experiment.rows
        if (row, condition) in experiment.cells
    ]
    failures = [
        (*where, cell, trials)
        for *where, cell in cells
        for trials in grouped(cell.trials, lambda each: each.outcome).values()
        if not trials[0].ok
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
    trials = [each for campaign in analysis.campaigns for each in campaign.observations]
    page = environment.get_template("page.html").render(
        analysis=analysis,
        answer=answer(analysis, conclusions),
        nat_checks=_nat_checks(analysis),
        conclusions=conclusions,
        sweeps=sweeps,
        pictures=pictures,
        cells=cells,
        failures=failures,
        marks={rule: found for rule, found in marks.items() if found},
        explanations=EXPLANATIONS,
        trial_count=len(trials),
        statuses=Counter(each.outcome.status for each in trials if not each.ok).most_common(),
        risk=RISK,
        smallest_difference=SMALLEST_DIFFERENCE,
    )
    return "\n".join(filter(None, map(str.strip, page.splitlines()))) + "\n"


def _nat_checks(analysis: Analysis) -> list[tuple[Access, list[NatCheck]]]:
    checks = [check for each in analysis.campaigns for check in each.nat_checks]
    accesses = {name: one for each in analysis.campaigns for name, one in each.accesses.items()}
    return [(one, [e for e in checks if e.kind == name]) for name, one in accesses.items()]


def _alike_hosts(campaign: Campaign) -> list[tuple[list[str], dict[str, str]]]:
    names: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for name, host in campaign.hosts.items():
        names.setdefault(tuple(host.items()), []).append(name)
    return [(alike, dict(host)) for host, alike in names.items()]


def _links_of(experiment: Experiment) -> list[str]:
    return sorted({each.link for cell in experiment.cells.values() for each in cell.trials})


def _longest_bar(experiment: Experiment, profile: str) -> float:
    """Runs and tunings that stand side by side share their profile's scale."""
    conditions = [each for each in experiment.conditions if each.profile == profile]
    estimates = [
        experiment.estimate(row, each, experiment.headline)
        for row in experiment.rows
        for each in conditions
    ]
    return max([0.0, *(sample for each in estimates for sample in each.samples)]) or 1.0
