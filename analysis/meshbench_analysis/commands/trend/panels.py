"""One cell of every VPN across runs, with its versions and its lasting changes."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from meshbench.model.metrics import metric_info
from meshbench_analysis.commands.trend.histories import ABSENT, History
from meshbench_analysis.data.text import CROSS, distinct, one_line
from meshbench_analysis.render.figures.sheet import Sheet
from meshbench_analysis.render.figures.style import ALARM, MARGIN, MUTED, WIDTH
from meshbench_analysis.render.scales import INK
from meshbench_analysis.render.table import Table

_PANEL_INCHES, _GAP_INCHES, _LEFT_INCHES = 1.0, 0.45, 0.7
_MOST_LABELS, _LONGEST_LABEL = 16, 22
_TINY_FONT = 7
_KINDS = {"step": "{}", "drift": "drifts {}", "newest": "{} in one run"}


def history_panels(
    histories: Sequence[History], runs: Sequence[str], colours: Mapping[str, str]
) -> Figure:
    first, info = histories[0], metric_info(histories[0].metric)
    subtitle = ", ".join(distinct([info.title, first.unit, f"{info.better} is better"]))
    notes = ["A dashed line is the first run of a change", f"{CROSS} at the foot: no value"]
    height = len(histories) * (_PANEL_INCHES + _GAP_INCHES) + 0.8
    sheet = Sheet(Table(first.where, subtitle=subtitle), height, notes=notes)
    for number, history in enumerate(histories):
        top = sheet.top + number * (_PANEL_INCHES + _GAP_INCHES) + 0.25
        sheet.text(_LEFT_INCHES, top - 0.16, one_line(history.cell.vpn), weight="bold")
        axes = sheet.axes(_LEFT_INCHES, top, WIDTH - _LEFT_INCHES - MARGIN, _PANEL_INCHES)
        _draw(axes, history, colours[history.cell.vpn])
        ticks = range(0, len(runs), math.ceil(len(runs) / _MOST_LABELS))
        names = [one_line(runs[n])[-_LONGEST_LABEL:] * (history is histories[-1]) for n in ticks]
        axes.set_xticks(ticks, names, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_xlim(-0.5, len(runs) - 0.5)
    return sheet.figure


def _draw(axes: Axes, history: History, colour: str) -> None:
    moments, at_the_edge = history.moments, axes.get_xaxis_transform()
    values = [math.nan if moment.value is None else moment.value for moment in moments]
    axes.plot([moment.run for moment in moments], values, marker="o", markersize=4, color=colour)
    version, write = None, partial(axes.text, size=_TINY_FONT, transform=at_the_edge)
    for each in moments:
        if each.low is not None and each.high is not None:
            axes.vlines(each.run, each.low, each.high, color=colour, linewidth=1)
        if each.value is None:
            axes.plot(each.run, 0.06, marker="x", color=ALARM, transform=at_the_edge)
        if each.absence != ABSENT and (now := f"{each.version} {each.apart}".strip()) != version:
            version = now
            write(each.run - 0.4, 0.15, one_line(version)[:_LONGEST_LABEL], color=MUTED)
    for moment, change in history.changes.items():
        words = _KINDS[change.kind].format(history.direction(change))
        x, side = moment.run - 0.5, "right" if moment is moments[-1] else "left"
        axes.axvline(x, color=INK, linestyle="--", linewidth=0.8)
        write(x, 0.9, f" {change.factor - 1:+.0%}, {words} ", ha=side)
    axes.set_ylim(0, 1.3 * max([1e-9, *(moment.high or moment.value or 0 for moment in moments)]))
    axes.grid(axis="y")
