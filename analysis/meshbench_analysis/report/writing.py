"""`meshbench report`: the tidy tables, the figures and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from meshbench.system.invocation import command_line
from meshbench_analysis import tidy
from meshbench_analysis.conclusions import Conclusions, conclude
from meshbench_analysis.experiment_files import (
    experiment_drawings,
    outcome_files,
    write_experiment_tables,
)
from meshbench_analysis.experiments import Analysis, analyse
from meshbench_analysis.figures.render import rendering
from meshbench_analysis.output import output_folder
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.report.page import render_page
from meshbench_analysis.report.variations import write_timelines, write_variations

__all__ = ["Report", "write_report"]


@dataclass(frozen=True)
class Report:
    folder: Path
    analysis: Analysis
    conclusions: Conclusions

    @property
    def has_spoiled_trials(self) -> bool:
        trials = (each for campaign in self.analysis.campaigns for each in campaign.observations)
        return any(each.outcome.status.spoils_run for each in trials)

    @property
    def page(self) -> Path:
        return self.folder / "index.html"


def write_report(runs: Sequence[Path], out: Path, *, overwrite: bool = False) -> Report:
    """Reads runs of either format, and writes their report into `out`."""
    analysis = analyse(read_campaigns(runs))
    conclusions = conclude(analysis)
    # Spelled out, since `run` and `resume` end here too and have other options.
    elsewhere = [] if [run / "report" for run in runs] == [out] else ["--out", str(out)]
    again = command_line("report", *map(str, runs), *elsewhere)
    with output_folder(out, "report", overwrite, again) as folder:
        for name, table in (("samples", analysis.samples), ("summary", analysis.summary)):
            folder.write_csv(f"{name}.csv", list(table.columns), table.itertuples(index=False))
        sweeps = write_variations(analysis, conclusions.contrasts, folder)
        pictures = write_timelines(conclusions.recoveries, folder)
        drawings = experiment_drawings(analysis.ranked, folder)
        with rendering(drawings + outcome_files(conclusions.outcome_tables, folder)):
            folder.write("index.html", render_page(analysis, conclusions, sweeps, pictures))
            series = chain.from_iterable(map(tidy.series_rows, analysis.campaigns))
            folder.write_csv("series.csv", tidy.SERIES_COLUMNS, series)
            write_experiment_tables(analysis.ranked, folder)
    return Report(out, analysis, conclusions)
