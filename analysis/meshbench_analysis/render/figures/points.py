"""Scatter plots and line charts. Each point has its own label, so colour is never the only cue."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from meshbench_analysis.data.text import MARK, listed
from meshbench_analysis.render.figures.labels import (
    label_colour,
    lines_in,
    value_label,
    width_of,
    wrapped,
)
from meshbench_analysis.render.figures.sheet import RowLabels, Sheet
from meshbench_analysis.render.figures.style import MARGIN, MUTED, SMALL_FONT, WIDTH
from meshbench_analysis.render.scales import INK, linear_ticks, log_ticks, tick_label
from meshbench_analysis.render.table import Table

_LEFT, _HEIGHT, _BELOW = 0.85, 3.3, 0.55
_KEY, _TABLE_ROW = 0.2, 0.2
_ACROSS = WIDTH - _LEFT - MARGIN - 0.1
_DOT = 0.055
_TEXT_HEIGHT = 0.13
_LOGARITHMIC_FROM = 25.0
_MARKERS = "osD^v"

Point = tuple[float, float]


class _Scale:
    """Maps values to inches along an axis. On a logarithmic one, zero has a place of its own."""

    def __init__(self, values: Sequence[float], length: float, logarithmic: bool = False) -> None:
        positive = [value for value in values if value > 0] or [1.0]
        low, high = min(positive), max(positive)
        self.length = length
        self.logarithmic = logarithmic or high > _LOGARITHMIC_FROM * low
        if self.logarithmic:
            has_zero = any(value <= 0 for value in values)
            self.start = 0.14 if has_zero else 0.0
            self.low, self.high = low / 2, high * 2.5
            self.ticks = ([0.0] if has_zero else []) + log_ticks(self.low, self.high)
        else:
            # Unlike a bar, a point needs no zero to be read against.
            spread = high - min(values, default=0) or high
            self.low, self.high = max(0.0, high - 1.25 * spread), high + 0.15 * spread
            ticks = linear_ticks(self.high, 6, self.low)
            self.ticks = [tick for tick in ticks if self.low <= tick <= self.high]

    def __call__(self, value: float) -> float:
        if not self.logarithmic:
            return self.length * (value - self.low) / (self.high - self.low)
        if value <= 0:
            return self.length * 0.04
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return self.length * (self.start + (1 - self.start) * share)

    def caption(self, quantity: str) -> str:
        return f"{quantity}, log scale" if self.logarithmic else quantity


class _Labeller:
    """Puts each label on the nearest free spot, with a thread to its point if that is far."""

    def __init__(self, axes: Axes, obstacles: Sequence[Point]) -> None:
        self.axes = axes
        self.taken = np.empty((0, 4))  # x, y, half width, half height
        self.avoid(obstacles, _DOT)

    def avoid(self, points: Sequence[Point], size: float) -> None:
        self.taken = np.vstack([self.taken, *((*point, size, size) for point in points)])

    def label(self, point: Point, text: str) -> None:
        half = (width_of(text, SMALL_FONT) / 2 + 0.02, _TEXT_HEIGHT / 2)
        spots = list(self._spots(point, half))
        centres = np.array([spot for spot, _, _ in spots])
        apart = np.abs(centres[:, None] - self.taken[None, :, :2]) - self.taken[:, 2:] - half
        clashes = (apart < 0).all(axis=2).sum(axis=1)
        outside = ((centres < half) | (centres + half > (_ACROSS + 0.1, _HEIGHT))).any(axis=1)
        spot, edge, gap = spots[int((clashes + 1000 * outside).argmin())]
        self.taken = np.vstack([self.taken, (*spot, *half)])
        self.axes.text(*spot, text, ha="center", va="center_baseline", size=SMALL_FONT)
        if gap > 0.1:
            self.axes.plot(*zip(point, edge, strict=True), color=MUTED, linewidth=0.5, zorder=2)
            self.avoid(_along(point, edge), 0.005)

    @staticmethod
    def _spots(point: Point, half: Point) -> Iterator[tuple[Point, Point, float]]:
        sides = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
        for gap in (0.065, 0.17, 0.28, 0.42, 0.58, 0.76):
            for across, up in sides:
                reach = gap / math.hypot(across, up)
                edge = (point[0] + across * reach, point[1] + up * reach)
                yield (edge[0] + across * half[0], edge[1] + up * half[1]), edge, gap


def scatter(table: Table, logarithmic_x: bool = False) -> Figure:
    """A point for each row, with the first column across and the second up."""
    points = {
        row: (x.value, y.value, MARK * (x.marked or y.marked))
        for row, (x, y) in zip(table.rows, table.cells, strict=True)
        if x.value is not None and y.value is not None
    }
    absent = [row.title for row in table.rows if row not in points]
    notes = [f"No value for {listed(absent)}"] if absent and points else []
    sheet = Sheet(table, _HEIGHT + _BELOW, notes=notes)
    across = _Scale([x for x, _, _ in points.values()], _ACROSS, logarithmic_x)
    up = _Scale([y for _, y, _ in points.values()], _HEIGHT)
    axes = _plot_area(sheet, _LEFT, up, table.labels[1], empty=not points)
    ticks = across.ticks if points else []
    axes.set_xticks(list(map(across, ticks)), list(map(tick_label, ticks)))
    axes.set_xlabel(across.caption(table.labels[0]), size=SMALL_FONT)
    if across.logarithmic and across.start:
        axes.axvline(0.7 * across.start * _ACROSS, color=MUTED, linewidth=0.8, linestyle=":")
    places = {row: (across(x), up(y)) for row, (x, y, _) in points.items()}
    labeller = _Labeller(axes, list(places.values()))
    for row, place in sorted(places.items(), key=lambda item: item[1], reverse=True):
        axes.plot(*place, "o", **_dot(row.colour))
        labeller.label(place, wrapped(row.title, 2.4, most_lines=1) + points[row][2])
    return sheet.figure


def lines(table: Table) -> Figure:
    """A line for each row across the columns, on a log scale, above a table of its values."""
    heads = RowLabels(table, _TABLE_ROW, most_lines=1)
    labels, left = heads.texts, max(_LEFT, heads.left + _KEY)
    step = (_LEFT + _ACROSS - left) / len(table.labels)
    headings = [wrapped(name, step - 0.1, SMALL_FONT, 3) for name in table.labels]
    above_table = _HEIGHT + 0.25 + 0.14 * max(map(lines_in, headings))
    sheet = Sheet(table, above_table + _TABLE_ROW * len(labels))
    up = _Scale(table.values(), _HEIGHT, logarithmic=True)
    axes = _plot_area(sheet, left, up, table.quantity, empty=not table.values())
    xs = [(index + 0.5) * step for index in range(len(table.labels))]
    axes.set_xticks(xs, headings)
    for place, (row, marker) in enumerate(zip(table.rows, cycle(_MARKERS))):
        cells, y = table.cells[place], sheet.top + above_table + place * _TABLE_ROW
        style = {"marker": marker, "linewidth": 1.6, **_dot(row.colour)}
        axes.plot(xs, [math.nan if c.value is None else up(c.value) for c in cells], **style)
        axes.plot(MARGIN + _DOT, y, transform=sheet.inches, **style)
        sheet.text(MARGIN + _KEY, y, labels[place])
        for x, cell in zip(xs, cells, strict=True):
            sheet.text(left + x, y, value_label(cell), ha="center", color=label_colour(cell))
    return sheet.figure


def _plot_area(sheet: Sheet, left: float, up: _Scale, quantity: str, empty: bool) -> Axes:
    """Its coordinates are inches."""
    width = _LEFT + _ACROSS - left
    axes = sheet.axes(left, sheet.top, width, _HEIGHT)
    axes.set(xlim=(0, width), ylim=(0, _HEIGHT))
    ticks = [] if empty else up.ticks
    axes.set_yticks(list(map(up, ticks)), list(map(tick_label, ticks)))
    axes.set_ylabel(up.caption(quantity), size=SMALL_FONT)
    axes.tick_params(length=2.5)
    axes.grid()
    if empty:
        axes.text(width / 2, _HEIGHT / 2, "no data", ha="center", color=MUTED)
    return axes


def _dot(colour: str) -> dict[str, Any]:
    return {"color": colour, "markersize": 7, "mec": INK, "mew": 0.5, "clip_on": False, "zorder": 3}


def _along(start: Point, end: Point) -> list[Point]:
    return [(x, y) for x, y in np.linspace(start, end, 24).tolist()]
