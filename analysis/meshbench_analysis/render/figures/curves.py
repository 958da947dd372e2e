"""A sweep as small panels on one scale: a line for each VPN, with intervals."""

import math
from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import TextPath
from matplotlib.ticker import NullLocator

from meshbench.model.metrics import metric_info
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.sweeps import Point, Sweep
from meshbench_analysis.data.text import CROSS, distinct
from meshbench_analysis.render.figures.labels import lines_in, width_of, wrapped
from meshbench_analysis.render.figures.sheet import Sheet
from meshbench_analysis.render.figures.style import MARGIN, SMALL_FONT, WIDTH
from meshbench_analysis.render.scales import INK, linear_ticks, log_ticks, tick_label
from meshbench_analysis.render.table import Table

_LEFT, _GAP, _BELOW, _KEY_ROW = 0.75, 0.18, 0.3, 0.19
_LOGARITHMIC_FROM = 25.0
_MARKERS = "osD^vP<>hp*"
_ZERO = TextPath((-0.31, -0.36), "0", size=1)
_STRIP = 0.09  # of a panel's height, below its values, for the cells that have none


def curves(sweep: Sweep) -> Figure:
    info, rows = metric_info(sweep.metric), sweep.rows
    points = [p for panel in sweep.panels for line in panel.lines.values() for p in line.values()]
    across = {1: 1, 2: 2, 4: 2, 3: 3, 5: 3, 6: 3, 9: 3}.get(len(sweep.panels), 4)
    down = math.ceil(len(sweep.panels) / across)
    width = (WIDTH - _LEFT - MARGIN - _GAP * (across - 1)) / across
    height = min(2.8, max(1.15, 0.8 * width))
    titles = [wrapped(panel.title, width, SMALL_FONT, 3) for panel in sweep.panels]
    heading = 0.14 * max(map(lines_in, titles)) + 0.06
    labels = [wrapped(row.title, 2.8, SMALL_FONT, 1) for row in rows]
    key_width = max(width_of(label, SMALL_FONT) for label in labels) + 0.4
    key_columns = max(1, int((WIDTH - 2 * MARGIN) / key_width))
    key_height = _KEY_ROW * math.ceil(len(rows) / key_columns) + 0.08
    body = down * (heading + height + _BELOW)
    better = f"{info.better} is better" if info.better else ""
    subtitle = "; ".join(distinct([sweep.subtitle, better]))
    table = Table(sweep.title, subtitle=subtitle[:1].upper() + subtitle[1:])
    sheet = Sheet(table, key_height + body + 0.26, notes=[*sweep.notes, *_notes(points)])

    markers = dict(zip(rows, cycle(_MARKERS)))
    quantity = f"{info.title} ({info.unit})" if info.unit else info.title
    for number, (panel, title) in enumerate(zip(sweep.panels, titles, strict=True)):
        left = _LEFT + number % across * (width + _GAP)
        top = sheet.top + key_height + number // across * (heading + height + _BELOW) + heading
        axes = sheet.axes(left, top, width, height)
        sheet.text(left, top - 0.04, title, size=SMALL_FONT, va="bottom")
        logarithmic = _scale(axes, points, labelled=number % across == 0)
        places = _steps(axes, sweep.steps, width)
        for row, line in panel.lines.items():
            # Side by side, or equal values would hide each other.
            nudge = (rows.index(row) - (len(rows) - 1) / 2) * min(0.06, 0.3 / len(rows))
            _line(axes, row, markers[row], {places[x] + nudge: p for x, p in line.items()})
    caption = f"{quantity}, log scale" if logarithmic else quantity
    middle = sheet.top + key_height + body / 2
    caption = wrapped(caption, body, SMALL_FONT, 2)
    sheet.small(MARGIN + 0.08, middle, caption, rotation=90, va="center")
    bottom = sheet.top + key_height + body + 0.04
    sheet.small((_LEFT + WIDTH - MARGIN) / 2, bottom, sweep.axis)
    for number, (row, label) in enumerate(zip(rows, labels, strict=True)):
        x = MARGIN + number % key_columns * key_width
        y = sheet.top + number // key_columns * _KEY_ROW
        dot = Line2D([x + 0.05], [y], marker=markers[row], color=row.colour, mec=INK, mew=0.4)
        sheet.add(dot)
        sheet.text(x + 0.16, y, label, size=SMALL_FONT)
    return sheet.figure


def _notes(points: Sequence[Point]) -> list[str]:
    empty = [point for point in points if point.estimate.crossed]
    return [
        "Medians, with the 95% interval or, under six starts, the range",
        "Steps are evenly spaced",
        "Hollow: has a caveat" if any(p.estimate.marked and p.estimate.n for p in points) else "",
        "0 at the foot: stalled or unreachable, a collapse to nothing"
        if any(each.stalled for each in empty)
        else "",
        f"{CROSS} at the foot: failed" if any(not each.stalled for each in empty) else "",
    ]


def _scale(axes: Axes, points: Sequence[Point], labelled: bool) -> bool:
    """Returns whether it is logarithmic."""
    ends = [v for p in points for v in (p.estimate.low, p.estimate.high) if v is not None] or [0.0]
    low, high = min(ends), max(ends)
    strip = _STRIP * any(point.estimate.crossed for point in points) + 0.04
    logarithmic = low > 0 and high > _LOGARITHMIC_FROM * low
    if logarithmic:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
        limits = (low / (high / low) ** (1.3 * strip), high * (high / low) ** 0.05)
        ticks = log_ticks(low / 1.2, limits[1])
    else:
        ticks = linear_ticks(high) if any(point.estimate.n for point in points) else []
        top = ticks[-1] if ticks else 1
        limits = (-1.3 * strip * top, 1.04 * top)
    axes.set_yticks(ticks, [tick_label(tick) * labelled for tick in ticks])
    axes.set_ylim(*limits)
    axes.tick_params(length=2.5)
    axes.grid(axis="y")
    return logarithmic


def _steps(axes: Axes, steps: Sequence[float], width: float) -> dict[float, int]:
    labels = [tick_label(round(step, 6)) for step in steps]
    room = max(width_of(label, SMALL_FONT) for label in labels) + 0.05
    stride = math.ceil(room * len(steps) / width)
    axes.set_xticks(range(0, len(steps), stride), labels[::stride])
    axes.set_xlim(-0.4, len(steps) - 0.6)
    return {step: place for place, step in enumerate(steps)}


def _line(axes: Axes, row: Row, marker: str, points: dict[float, Point]) -> None:
    values = [math.nan if p.estimate.value is None else p.estimate.value for p in points.values()]
    axes.plot(list(points), values, color=row.colour, linewidth=1.2)
    for x, point in points.items():
        cell = point.estimate
        if cell.value is not None and cell.low is not None and cell.high is not None:
            axes.plot([x, x], [cell.low, cell.high], color=row.colour, linewidth=1, zorder=3)
            face, edge = ("white", row.colour) if cell.marked else (row.colour, INK)
            rim = 0.9 if cell.marked else 0.4
            axes.plot(x, cell.value, marker, ms=4.2, mfc=face, mec=edge, mew=rim, zorder=4)
        elif cell.crossed:
            sign, foot = _ZERO if point.stalled else "x", axes.get_xaxis_transform()
            axes.plot(x, _STRIP / 1.5, marker=sign, color=row.colour, ms=6, mew=0.9, transform=foot)
