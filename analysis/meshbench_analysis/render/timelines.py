"""Series over time, reduced to what a small panel on the page can show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshbench.model.metrics import metric_info
from meshbench_analysis.data.experiments import CellResult, Condition, Experiment
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import distinct
from meshbench_analysis.data.tidy import in_usual_order
from meshbench_analysis.data.trials import Curve
from meshbench_analysis.render.scales import linear_ticks

VIEW_WIDTH, VIEW_HEIGHT = 400, 200
MOST_LINES = 9

_BUCKETS = 60
# A metric's own title says how its series is summed up.
_TITLES = {"rtt": "RTT", "vpn_cpu": "VPN CPU", "vpn_memory": "VPN memory"}


@dataclass(frozen=True)
class Trace:
    label: str
    points: str  # for an SVG polyline


@dataclass(frozen=True)
class TimelinePanel:
    row: Row
    cell: CellResult
    lines: list[Trace]
    left_out: int


@dataclass(frozen=True)
class Timeline:
    """One metric under one condition: a panel for each VPN, all on one scale."""

    metric: str
    condition: Condition
    top: float
    seconds: float
    labels: list[str]
    panels: list[TimelinePanel]

    @property
    def title(self) -> str:
        return _TITLES.get(self.metric, metric_info(self.metric).title)


def timelines(experiment: Experiment) -> list[Timeline]:
    trials = [trial for cell in experiment.cells.values() for trial in cell.trials]
    metrics = in_usual_order(distinct(curve.metric for trial in trials for curve in trial.curves))
    found = (
        _timeline(experiment, metric, condition)
        for metric in metrics
        for condition in experiment.conditions
    )
    return list(filter(None, found))


def _timeline(experiment: Experiment, metric: str, condition: Condition) -> Timeline | None:
    cells = experiment.under(condition)
    curves = {row: _curves(cell, metric) for row, cell in cells.items()}
    shown = [each for group in curves.values() for each in group[:MOST_LINES]]
    if not shown:
        return None
    seconds, highest = np.max([curve.points.max(axis=0) for _, curve in shown], axis=0)
    size = np.array([seconds or 1.0, linear_ticks(highest)[-1]])
    panels = [
        TimelinePanel(
            row,
            cells[row],
            [Trace(label, _polyline(curve.points / size)) for label, curve in group[:MOST_LINES]],
            max(0, len(group) - MOST_LINES),
        )
        for row, group in curves.items()
    ]
    labels = sorted({label for label, _ in shown})
    return Timeline(metric, condition, float(size[1]), float(size[0]), labels, panels)


def _curves(cell: CellResult, metric: str) -> list[tuple[str, Curve]]:
    return [
        (curve.label or trial.link, curve)
        for trial in cell.trials
        for curve in trial.curves
        if curve.metric == metric
    ]


def _polyline(fractions: NDArray[np.float64]) -> str:
    if len(fractions) > 2 * _BUCKETS:
        # Each bucket keeps its lowest and highest point, so that no spike is averaged away.
        buckets = np.array_split(fractions, _BUCKETS)
        fractions = np.concatenate(
            [bucket[sorted((bucket[:, 1].argmin(), bucket[:, 1].argmax()))] for bucket in buckets]
        )
    elif len(fractions) == 1:
        fractions = np.repeat(fractions, 2, axis=0)  # drawn as a dot by its round line cap
    return " ".join(
        f"{x * VIEW_WIDTH:.0f},{(1 - y) * VIEW_HEIGHT:.0f}" for x, y in fractions.tolist()
    )
