"""`meshbench report`: the tidy tables, the figures and the page."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from meshbench.system.invocation import command_line
from meshbench_analysis import tidy
from meshbench_analysis.citation import citation
from meshbench_analysis.conclusions import Conclusions, conclude, words_of
from meshbench_analysis.experiment_files import (
    experiment_drawings,
    outcome_files,
    write_experiment_tables,
)
from meshbench_analysis.experiments import Analysis, analyse
from meshbench_analysis.figures.render import rendering
from meshbench_analysis.narrowing import only_metrics, only_vpns
from meshbench_analysis.output import output_folder
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.report.page import Beside, render_page
from meshbench_analysis.report.variations import write_timelines, write_variations
from meshbench_analysis.scorecard.files import write_scorecards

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


def write_report(
    runs: Sequence[Path],
    out: Path,
    vpns: Sequence[str] = (),
    metrics: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> Report:
    """Reads runs of either format, and writes their report into `out`. No names means all."""
    analysis = only_metrics(analyse(only_vpns(read_campaigns(runs), vpns)), metrics)
    conclusions = conclude(analysis)
    # Spelled out, since `run` and `resume` end here too and have other options.
    elsewhere = [] if [run / "report" for run in runs] == [out] else ["--out", str(out)]
    only = words_of({"--vpn": list(vpns), "--metric": list(metrics)})
    again = command_line("report", *map(str, runs), *only, *elsewhere)
    with output_folder(out, "report", overwrite, again) as folder:
        for name, table in (("samples", analysis.samples), ("summary", analysis.summary)):
            folder.write_csv(f"{name}.csv", list(table.columns), table.itertuples(index=False))
        sweeps = write_variations(analysis, conclusions.contrasts, folder)
        pictures = write_timelines(conclusions.recoveries, folder)
        drawings = experiment_drawings(analysis.ranked, folder)
        with rendering(drawings + outcome_files(conclusions.outcome_tables, folder)):
            write_experiment_tables(analysis.ranked, folder)
            write_scorecards(conclusions.scorecards, folder)
            kept = set(analysis.summary["metric"]) if metrics else None
            series = (tidy.series_rows(each, kept) for each in analysis.campaigns)
            folder.write_csv("series.csv", tidy.SERIES_COLUMNS, chain.from_iterable(series))
            citations = [citation(each) for each in analysis.campaigns]
            folder.write("citation.bib", "\n".join(each.bibtex for each in citations))
            beside = Beside(folder, out, sweeps, pictures, citations, shlex.join(only))
            folder.write("index.html", render_page(analysis, conclusions, beside))
    return Report(out, analysis, conclusions)
