"""`meshbench report`: the tidy tables, the figures and the page."""

import os
import shlex
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from meshbench.system.invocation import command_line
from meshbench_analysis.data import tidy
from meshbench_analysis.data.experiments import Analysis, analyse
from meshbench_analysis.data.narrowing import only_metrics, only_vpns
from meshbench_analysis.output.folder import OutputFolder, output_folder
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.render.csv import write_csv
from meshbench_analysis.render.figures.render import rendering
from meshbench_analysis.render.page import pictures_in, render_page
from meshbench_analysis.sections.caveats import caveats_of
from meshbench_analysis.sections.registry import all_sections
from meshbench_analysis.sections.vpns import vpn_anchors
from meshbench_analysis.stats.conclusions import Conclusions, conclude, words_of

Names = Sequence[str]


@dataclass(frozen=True)
class Report:
    folder: Path
    analysis: Analysis
    conclusions: Conclusions

    @property
    def has_spoiled_trials(self) -> bool:
        trials = (trial for campaign in self.analysis.campaigns for trial in campaign.observations)
        return any(trial.outcome.status.spoils_run for trial in trials)

    @property
    def page(self) -> Path:
        return self.folder / "index.html"


def write_report(
    runs: Sequence[Path],
    out: Path,
    vpns: Names = (),
    metrics: Names = (),
    *,
    overwrite: bool = False,
) -> Report:
    """Reads runs of either format, and writes their report into `out`. No names means all."""
    analysis = only_metrics(analyse(only_vpns(read_campaigns(runs), vpns)), metrics)
    report = Report(out, analysis, conclude(analysis))
    # Spelled out, since `run` and `resume` end here too and have other options.
    elsewhere = [] if [run / "report" for run in runs] == [out] else ["--out", str(out)]
    only = words_of({"--vpn": list(vpns), "--metric": list(metrics)})
    again = command_line("report", *map(str, runs), *only, *elsewhere)
    with output_folder(out, "report", overwrite, again) as folder:
        _write(report, folder, shlex.join(only), has_all_metrics=not metrics)
    return report


def _write(report: Report, folder: OutputFolder, narrowed: str, has_all_metrics: bool) -> None:
    analysis, sections = report.analysis, all_sections(report.analysis, report.conclusions)
    shown = {p.name: p.drawing(folder.file) for s in sections for p in pictures_in(s.parts)}
    with rendering([*shown.values()]):
        for name, table in (("samples", analysis.samples), ("summary", analysis.summary)):
            with folder.open(f"{name}.csv") as file:
                write_csv(file, list(table.columns), table.itertuples(index=False))
    svgs = {name: b64encode(own.files[1].read_bytes()).decode() for name, own in shown.items()}
    here = report.folder.resolve()
    raw = {run.name: os.path.relpath(run.path.resolve(), here) for run in analysis.campaigns}
    with rendering([figure.drawing(folder.file) for s in sections for figure in s.figures]):
        for section in sections:
            folder.write_all(section.files)
        kept = None if has_all_metrics else set(analysis.summary["metric"])
        series = (tidy.series_rows(campaign, kept) for campaign in analysis.campaigns)
        with folder.open("series.csv") as file:
            write_csv(file, tidy.SERIES_COLUMNS, chain.from_iterable(series))
        page = render_page(
            sections,
            analysis=analysis,
            several=len(analysis.campaigns) > 1,
            narrowed=narrowed,
            caveats=caveats_of(analysis),
            anchors=vpn_anchors(analysis),
            sources={name: f"data:image/svg+xml;base64,{svg}" for name, svg in svgs.items()},
            files_of=folder.files_of,
            raw_link=lambda run, file: quote(os.fsencode(f"{raw[run]}/{file}")),
        )
        folder.write("index.html", page)
