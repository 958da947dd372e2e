"""A section for each experiment: its bars, and every metric as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from meshbench.model.metrics import metric_info
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.experiments import Analysis, CellResult, Condition, Experiment
from meshbench_analysis.data.findings import link_medians
from meshbench_analysis.data.text import MARK, counted, distinct, listed, measure
from meshbench_analysis.data.trials import absence_of
from meshbench_analysis.render.figures.bars import interval_bars
from meshbench_analysis.render.figures.heatmap import heatmap
from meshbench_analysis.render.figures.render import Picture
from meshbench_analysis.render.files import table_files
from meshbench_analysis.render.page import Fold, Part, Section, Template
from meshbench_analysis.render.table import NO_DATA, Entry, Heading, Table
from meshbench_analysis.render.timelines import VIEW_HEIGHT, VIEW_WIDTH, timelines
from meshbench_analysis.stats.conclusions import Conclusions
from meshbench_analysis.stats.standings import Standing

# Every metric has a table. Drawing each one too would take a minute.
_ALSO_DRAWN = dict.fromkeys(("tcp", "fan"), ("vpn_cpu", "vpn_memory", "throughput_per_core"))
_MOST_NOTES = 8


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    for experiment in analysis.ranked:
        own = [standing for standing in conclusions.standings if standing.experiment is experiment]
        parts = [*_parts(experiment, own)]
        files, figures = experiment_files(experiment), experiment_figures(experiment)
        yield Section(f"w-{experiment.name}", experiment.title, parts, files, figures)


def experiment_files(experiment: Experiment, folder: str = "tables") -> dict[str, str]:
    tables = (metric_table(experiment, metric) for metric in experiment.metrics)
    return dict(file for table in tables for file in table_files(table, folder).items())


def experiment_figures(experiment: Experiment) -> list[Picture]:
    also = filter(experiment.has_values, _ALSO_DRAWN.get(experiment.workload, ()))
    tables = [metric_table(experiment, metric) for metric in distinct([experiment.headline, *also])]
    return [
        *(Picture(f"{table.name}-heatmap", partial(heatmap, table)) for table in tables[:1]),
        *(Picture(f"{table.name}-bars", partial(interval_bars, table)) for table in tables),
    ]


def metric_table(experiment: Experiment, metric: str) -> Table:
    info, name = metric_info(metric), f"{experiment.name}-{metric}"
    cells = [[experiment.cells.get((r, c)) for c in experiment.conditions] for r in experiment.rows]
    entries = [
        [Entry.of(c.estimates.get(metric, Estimate()), c.anchor) if c else NO_DATA for c in row]
        for row in cells
    ]
    counts = sorted({entry.estimate.starts for row in entries for entry in row} - {0})
    starts = " to ".join(distinct(map(str, counts[:1] + counts[-1:])))
    subtitle = [
        {"": "", "1": "one start each"}.get(starts, f"median of {starts} starts"),
        f"{info.better} is better" if info.better else "",
        f"without {n} that took another path" if (n := experiment.on_other_paths) else "",
    ]
    return Table(
        f"{experiment.title}: {info.title}",
        [Heading(condition.title, condition.detail) for condition in experiment.conditions],
        experiment.rows,
        entries,
        subtitle=", ".join(distinct(subtitle)).capitalize(),
        notes=distinct(note for condition in experiment.conditions for note in condition.notes),
        footnote=f"{MARK} has a caveat: see the report",
        name=name,
        files=[f"tables/{name}", f"figures/{name}-heatmap", f"figures/{name}-bars"],
        metric=metric,
        quantity=f"{info.title} ({info.unit})" if info.unit else info.title,
        lower_is_better=info.better == "lower",
        look="heat",
    )


def _parts(experiment: Experiment, standings: Sequence[Standing]) -> Iterator[Part]:
    tables = [metric_table(experiment, metric) for metric in experiment.metrics]
    data: dict[str, object] = {"standings": standings, "longest_bars": _longest_bars(experiment)}
    files = tables[0].files if tables else []
    yield Template("bars.html", {"measure": measure(experiment.headline), "files": files, **data})
    notes = [f"{listed(titles)}: {note}" for note, titles in experiment.notes.items()]
    yield from notes[:_MOST_NOTES]
    if notes[_MOST_NOTES:]:
        yield "More notes are with the trials."
    if facts := experiment.common_facts:
        yield f"Every trial: {', '.join(f'{name}={value}' for name, value in facts.items())}."
    others = (standing for standing in standings if not standing.is_headline)
    costs = [f"{s.title}, {s.condition}: {s.summary}" for s in others if s.differences]
    shown = list(map(_for_the_page, tables))
    yield Fold(f"{counted(len(tables), 'metric')} in tables", [*costs, shown], "darker is better")
    links = (_by_link(experiment, condition) for condition in experiment.conditions)
    if by_link := [table for table in links if len(table.columns) > 1]:
        yield Fold("Link by link", [by_link])
    if over_time := timelines(experiment):
        data = {"over_time": over_time, "size": (VIEW_WIDTH, VIEW_HEIGHT)}
        yield Fold("Over time", [Template("timelines.html", data)])


def _for_the_page(table: Table) -> Table:
    notes = [f"Unavailable: {why}." for why in distinct(e.unavailable for e in table.estimates())]
    return replace(table, title=measure(table.metric), subtitle="", notes=notes)


def _longest_bars(experiment: Experiment) -> dict[str, float]:
    """By profile, since runs and tunings that stand side by side share its scale."""
    longest: dict[str, float] = {}
    for row, condition in experiment.cells:
        samples = experiment.estimate(row, condition, experiment.headline).samples
        longest[condition.profile] = max([longest.get(condition.profile, 1e-9), *samples])
    return longest


def _by_link(experiment: Experiment, condition: Condition) -> Table:
    metric, cells = experiment.headline, experiment.under(condition)
    links = sorted({trial.link for cell in cells.values() for trial in cell.trials})

    def entry(cell: CellResult, link: str) -> Entry:
        if (value := link_medians(cell.trials, metric).get(link)) is not None:
            return Entry.of(Estimate(value, marked=bool(cell.findings)), cell.anchor)
        trials = [trial for trial in cell.trials if trial.link == link]
        return Entry(absence_of(trials), kind="crossed", trials=cell.anchor) if trials else NO_DATA

    columns = [Heading(link.replace("→", " → ")) for link in links]
    entries = [[entry(cell, link) for link in links] for cell in cells.values()]
    title = f"{condition}: {measure(metric)}"
    return Table(title, columns, [*cells], entries, files=["samples"], metric=metric, look="heat")
