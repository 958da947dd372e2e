"""The files of a run's sweeps and contrasts."""

import base64
from dataclasses import astuple
from functools import partial

from meshbench_analysis.experiments import Analysis
from meshbench_analysis.figures.curves import curves
from meshbench_analysis.figures.render import Drawing, rendering
from meshbench_analysis.grid import Row
from meshbench_analysis.output import OutputFolder
from meshbench_analysis.studies.contrasts import Contrast
from meshbench_analysis.studies.curves import Sweep, sweeps
from meshbench_analysis.studies.places import places_by_workload
from meshbench_analysis.text import distinct

_RATIO_COLUMNS = ("comparison", "vpn", "condition", "ratio", "low", "high", "note", "verdict")


def write_variations(
    analysis: Analysis, contrasted: list[Contrast], folder: OutputFolder
) -> list[tuple[Sweep, str]]:
    """Returns each sweep with its figure, as a data URL."""
    swept = sweeps(places_by_workload(analysis))
    drawings = [
        Drawing(
            partial(curves, sweep),
            [folder.file(f"figures/{sweep.name}.{suffix}") for suffix in ("svg", "png", "pdf")],
        )
        for sweep in swept
    ]
    with rendering(drawings):
        if contrasted:
            rows = [_ratio_row(each, *key) for each in contrasted for key in each.gains]
            folder.write_csv("ratios.csv", _RATIO_COLUMNS, rows)
    pictures = [base64.b64encode(each.files[0].read_bytes()).decode() for each in drawings]
    urls = [f"data:image/svg+xml;base64,{picture}" for picture in pictures]
    return list(zip(swept, urls, strict=True))


def _ratio_row(contrast: Contrast, row: Row, column: str) -> tuple[object, ...]:
    gain = contrast.gains[row, column]
    key = (contrast.name, row.vpn, column)
    note = "; ".join(distinct([gain.words, "has a caveat" * (gain.marked and bool(gain.ratio))]))
    return (*key, *(astuple(gain.ratio) if gain.ratio else (None,) * 3), note, gain.verdict)
