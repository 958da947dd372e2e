"""What a run varied: ratios between alternatives, and curves over numbers."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import partial

from meshbench.model.metrics import metric_info
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.places import places_by_workload
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.sweeps import Sweep, sweeps
from meshbench_analysis.data.text import distinct, measure, profile_title
from meshbench_analysis.render.csv import csv_text
from meshbench_analysis.render.figures.curves import curves
from meshbench_analysis.render.figures.render import Picture
from meshbench_analysis.render.page import Fold, Part, Section
from meshbench_analysis.render.scales import tick_label
from meshbench_analysis.render.table import NO_DATA, Entry, Heading, Table
from meshbench_analysis.stats.conclusions import Conclusions
from meshbench_analysis.stats.contrasts import Contrast

_RATIO_COLUMNS = ("comparison", "vpn", "condition", "ratio", "low", "high", "note", "verdict")
_METHOD = (
    "Ratios of geometric means over the starts, shown where the evidence supports them. "
    "The intervals under them hold all at once."
)


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    parts: list[Part] = []
    files = {}
    if contrasts := conclusions.contrasts:
        parts += [list(map(_ratios, contrasts)), _METHOD]
        rows = [_ratio_row(contrast, *key) for contrast in contrasts for key in contrast.gains]
        files["ratios.csv"] = csv_text(_RATIO_COLUMNS, rows)
    for sweep in sweeps(places_by_workload(analysis)):
        parts.append(Picture(sweep.name, partial(curves, sweep), sweep.title))
        parts.append(Fold("Its numbers", [_numbers(sweep)]))
    if parts:
        yield Section("varied", "What was varied", parts, files)


def _ratios(contrast: Contrast) -> Table:
    def entry(row: Row, column: str) -> Entry:
        if not (gain := contrast.gains.get((row, column))):
            return NO_DATA
        if not gain.ratio:
            return Entry(gain.words, kind="crossed", trials=gain.anchor)
        estimate = Estimate(gain.ratio.value, marked=gain.marked and not gain.words)
        text = gain.words or str(gain.ratio)
        return Entry(text, gain.ratio.interval, "none" if gain.words else "", estimate, gain.anchor)

    entries = [[entry(row, column) for column in contrast.columns] for row in contrast.rows]
    title = f"{contrast.title}; {metric_info(contrast.metric).better} is better"
    columns = [Heading(profile_title(column)) for column in contrast.columns]
    return Table(title, columns, contrast.rows, entries, files=["ratios"])


def _numbers(sweep: Sweep) -> Table:
    lines = [(replace(r, under=p.title), p.lines[r]) for p in sweep.panels for r in p.lines]
    entries = [
        [Entry.of(p.estimate, p.anchor, True) if p else NO_DATA for p in map(line.get, sweep.steps)]
        for _, line in lines
    ]
    columns = [Heading(tick_label(round(step, 6))) for step in sweep.steps]
    title = f"{measure(sweep.metric)}, by {sweep.axis}"
    return Table(title, columns, [row for row, _ in lines], entries, files=["summary"])


def _ratio_row(contrast: Contrast, row: Row, column: str) -> tuple[object, ...]:
    gain = contrast.gains[row, column]
    key = (contrast.name, row.vpn, column)
    note = "; ".join(
        distinct([gain.words, "has a caveat" if gain.marked and bool(gain.ratio) else ""])
    )
    return (*key, *(astuple(gain.ratio) if gain.ratio else (None,) * 3), note, gain.verdict)
