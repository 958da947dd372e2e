"""`meshbench thesis`: the Results chapter's tables and figures, and their audit."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench.model.trial import DEFAULT_TUNING
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.data.text import counted, distinct, listed
from meshbench_analysis.output.folder import output_folder
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.render.csv import csv_text
from meshbench_analysis.render.figures.render import Drawing, rendering
from meshbench_analysis.render.files import FAILED, table_files
from meshbench_analysis.render.table import Table
from meshbench_analysis.sections.workloads import experiment_figures, experiment_files
from meshbench_analysis.thesis.audit import audit_text, audited
from meshbench_analysis.thesis.chapter import Chapter, Measurements
from meshbench_analysis.thesis.figures import chapter_figures
from meshbench_analysis.thesis.tables import chapter_tables

_SUPPLEMENT = "supplement/"
_PRINT_DPI = 300


def write_thesis(
    run: Path, tuned: Mapping[str, Path], out: Path, *, overwrite: bool = False
) -> list[str]:
    """Writes the chapter's material into `out`. Returns what to tell the user."""
    chapter = _read_chapter(run, tuned)
    tables, figures = chapter_tables(chapter), chapter_figures(chapter)
    shown = [(f"tab:{table.name}", table) for table in tables]
    shown += [(f"{Path(name).name}.png", table) for name, (_, table) in figures.items()]
    places, warnings = audited(shown), _warnings(chapter)
    campaign = chapter.main.campaign
    # A run of ours measures more than the chapter has a place for.
    supplement = analyse([campaign]).experiments if campaign.native else []
    empty = [f"Figures/{name}" for name, (_, table) in figures.items() if not table.values()]
    with output_folder(out, "thesis", overwrite) as folder:
        folder.without_data.update(empty, (f"tables/{t.name}" for t in tables if not t.values()))
        drawings = []
        for name, (plot, table) in figures.items():
            files = [folder.file(f"Figures/{name}.{suffix}") for suffix in ("png", "pdf")]
            drawings.append(Drawing(partial(plot, table), files, _PRINT_DPI))
        pictures = (picture for own in map(experiment_figures, supplement) for picture in own)
        drawings += [picture.drawing(folder.file, f"{_SUPPLEMENT}figures") for picture in pictures]
        with rendering(drawings):
            for table in tables:
                folder.write_all(table_files(table))
            folder.write("cells.csv", csv_text(("table", "row", "column", "value"), _cells(tables)))
            folder.write("audit.md", audit_text(chapter, places, warnings))
            for experiment in supplement:
                folder.write_all(experiment_files(experiment, f"{_SUPPLEMENT}tables"))
    return distinct(
        [
            *(f"Warning: {warning}" for warning in warnings),
            f"{counted(len(tables), 'table')}: {out / 'tables'}",
            f"{counted(len(figures), 'figure')}{f', {len(empty)} without data' if empty else ''}"
            f": {out / 'Figures'}",
            f"Every workload and metric of the run: {out / _SUPPLEMENT}" if supplement else "",
            f"{counted(len(places), 'number')} with a caveat: {out / 'audit.md'}",
        ]
    )


def _read_chapter(run: Path, tuned: Mapping[str, Path]) -> Chapter:
    """Tunings that `run` holds count as tuned runs too, unless `tuned` names others."""
    if DEFAULT_TUNING in tuned:
        raise BadInputError(
            f"`{DEFAULT_TUNING}` is the main run's tuning. Give --tuned another name."
        )
    found = [(each, tuning) for each in read_campaigns([run]) for tuning in each.tunings]
    if len({tuning for _, tuning in found}) < len(found):
        names = listed(distinct(each.name for each, _ in found))
        raise BadInputError(
            f"{run} holds several runs with one tuning ({names}). Name one of them."
        )
    if len(found) > 1 and all(tuning != DEFAULT_TUNING for _, tuning in found):
        raise BadInputError(
            f"{run} has several tunings, and none is the default. "
            "Name a run with the default tuning, and give this one as --tuned TUNING=RUN."
        )
    runs = {
        tuning if len(found) > 1 else DEFAULT_TUNING: Measurements(campaign, tuning)
        for campaign, tuning in found
    }
    for name, path in tuned.items():
        runs[name] = Measurements(*_tuned_run(name, path))
    return Chapter(runs)


def _tuned_run(name: str, path: Path) -> tuple[Campaign, str]:
    found = [(each, tuning) for each in read_campaigns([path]) for tuning in each.tunings]
    fitting = [each for each in found if each[1] == name] or found
    if len(fitting) > 1:
        held = listed([f"{campaign.name} ({tuning})" for campaign, tuning in found])
        raise BadInputError(
            f"Cannot tell what is tuned as {name} in {path}, which holds {held}. "
            "Name one run and its tuning as --tuned TUNING=RUN."
        )
    return fitting[0]


def _warnings(chapter: Chapter) -> list[str]:
    warnings = []
    for name, run in chapter.runs.items():
        warnings += run.campaign.warnings
        if run.tuning not in (name, DEFAULT_TUNING):
            warnings.append(f"The run shown as {name} was measured with the {run.tuning} tuning.")
    return distinct(warnings)


def _cells(tables: list[Table]) -> Iterator[tuple[object, ...]]:
    """Unrounded. A failed cell has the chapter's dashes, and one without data is empty."""
    for table in tables:
        for row, entries in zip(table.rows, table.entries, strict=True):
            for column, entry in zip(table.columns, filter(None, entries), strict=True):
                name = " / ".join(distinct([row.title, row.under]))
                value = FAILED if entry.text == FAILED else entry.estimate.value
                yield f"tab:{table.name}", name, column.title, value
