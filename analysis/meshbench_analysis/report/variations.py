"""The files of a run's sweeps, contrasts and timelines, which its page shows too."""

import base64
from dataclasses import astuple
from functools import partial
from pathlib import Path

from meshbench_analysis.experiments import Analysis
from meshbench_analysis.figures.curves import curves
from meshbench_analysis.figures.lanes import lanes
from meshbench_analysis.figures.render import Drawing, rendering
from meshbench_analysis.grid import Row
from meshbench_analysis.output import OutputFolder
from meshbench_analysis.studies.contrasts import Contrast
from meshbench_analysis.studies.curves import Sweep, sweeps
from meshbench_analysis.studies.places import places_by_workload
from meshbench_analysis.studies.recovery import Recoveries
from meshbench_analysis.text import distinct

_RATIO_COLUMNS = ("comparison", "vpn", "condition", "ratio", "low", "high", "note", "verdict")


def write_variations(
    analysis: Analysis, contrasted: list[Contrast], folder: OutputFolder
) -> list[tuple[Sweep, str]]:
    """Returns each sweep with its figure, as a data URL."""
    swept = sweeps(places_by_workload(analysis))
    drawings = [Drawing(partial(curves, sweep), _files(sweep.name, folder)) for sweep in swept]
    with rendering(drawings):
        if contrasted:
            rows = [_ratio_row(each, *key) for each in contrasted for key in each.gains]
            folder.write_csv("ratios.csv", _RATIO_COLUMNS, rows)
    return list(zip(swept, map(_data_url, drawings), strict=True))


def write_timelines(recovered: list[Recoveries], folder: OutputFolder) -> dict[str, str]:
    """Returns each figure by its name, as a data URL."""
    drawings = {
        each.name: Drawing(partial(lanes, each), _files(each.name, folder))
        for one in recovered
        for each in one.timelines
    }
    with rendering(list(drawings.values())):
        pass
    return {name: _data_url(drawing) for name, drawing in drawings.items()}


def _files(name: str, folder: OutputFolder) -> list[Path]:
    return [folder.file(f"figures/{name}.{suffix}") for suffix in ("svg", "png", "pdf")]


def _data_url(drawing: Drawing) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.files[0].read_bytes()).decode()}"


def _ratio_row(contrast: Contrast, row: Row, column: str) -> tuple[object, ...]:
    gain = contrast.gains[row, column]
    key = (contrast.name, row.vpn, column)
    note = "; ".join(distinct([gain.words, "has a caveat" * (gain.marked and bool(gain.ratio))]))
    return (*key, *(astuple(gain.ratio) if gain.ratio else (None,) * 3), note, gain.verdict)
