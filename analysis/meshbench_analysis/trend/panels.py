"""One cell of every VPN across runs, with its versions and its lasting changes."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from meshbench.model.metrics import metric_info
from meshbench_analysis.figures.sheet import ALARM, MARGIN, MUTED, WIDTH, Sheet
from meshbench_analysis.grid import Grid
from meshbench_analysis.scales import INK
from meshbench_analysis.text import CROSS, one_line
from meshbench_analysis.trend.histories import History

_PANEL_INCHES, _GAP_INCHES, _LEFT_INCHES = 1.0, 0.45, 0.7
_MOST_LABELS, _LONGEST_LABEL = 16, 22
_TINY_FONT = 7


def history_panels(
    histories: Sequence[History], runs: Sequence[str], colours: Mapping[str, str]
) -> Figure:
    first, info = histories[0], metric_info(histories[0].metric)
    subtitle = ", ".join(
        filter(None, [info.title, first.unit, info.better and f"{info.better} is better"])
    )
    notes = ["A dashed line is the first run of a lasting change", f"{CROSS} at the foot: no value"]
    height = len(histories) * (_PANEL_INCHES + _GAP_INCHES) + 0.8
    sheet = Sheet(Grid(first.where, "", [], [], [], subtitle), height, notes=notes)
    for number, history in enumerate(histories):
        top = sheet.top + number * (_PANEL_INCHES + _GAP_INCHES) + 0.25
        sheet.text(_LEFT_INCHES, top - 0.16, one_line(history.vpn), weight="bold")
        axes = sheet.axes(_LEFT_INCHES, top, WIDTH - _LEFT_INCHES - MARGIN, _PANEL_INCHES)
        _draw(axes, history, colours[history.vpn])
        ticks = range(0, len(runs), math.ceil(len(runs) / _MOST_LABELS))
        names = [one_line(runs[n])[-_LONGEST_LABEL:] * (history is histories[-1]) for n in ticks]
        axes.set_xticks(ticks, names, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_xlim(-0.5, len(runs) - 0.5)
    return sheet.figure


def _draw(axes: Axes, history: History, colour: str) -> None:
    moments, at_the_edge = history.moments, axes.get_xaxis_transform()
    values = [math.nan if each.value is None else each.value for each in moments]
    axes.plot([each.run for each in moments], values, marker="o", markersize=4, color=colour)
    version = None
    for each in moments:
        if each.low is not None and each.high is not None:
            axes.vlines(each.run, each.low, each.high, color=colour, linewidth=1)
        if each.value is None:
            axes.plot(each.run, 0.06, marker="x", color=ALARM, transform=at_the_edge)
        if each.version != version:
            version = each.version
            label = one_line(version)[:_LONGEST_LABEL]
            axes.text(
                each.run - 0.4, 0.15, label, size=_TINY_FONT, color=MUTED, transform=at_the_edge
            )
    for change in history.changes:
        words = f" {change.factor - 1:+.0%}, {'worse' if change.is_worse else 'better'}"
        axes.axvline(change.moment.run - 0.5, color=INK, linestyle="--", linewidth=0.8)
        axes.text(change.moment.run - 0.5, 0.9, words, size=_TINY_FONT, transform=at_the_edge)
    axes.set_ylim(0, 1.3 * max([1e-9, *(each.high or each.value or 0 for each in moments)]))
    axes.grid(axis="y")
