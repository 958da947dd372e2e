"""Horizontal bars in each VPN's own colour. The bars of one row differ in their fill."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.figures.sheet import (
    LINE,
    MARGIN,
    MUTED,
    SMALL_FONT,
    WIDTH,
    Sheet,
    label_colour,
    lines_in,
    row_labels,
    value_label,
    width_of,
    wrapped,
)
from meshbench_analysis.grid import BARE_LINK_COLOUR, Grid
from meshbench_analysis.scales import INK, linear_ticks, tick_label
from meshbench_analysis.statistics import Estimate

_AXIS = 0.5
_LEGEND = 0.26


def bars(grid: Grid, reference: float | None = None) -> Figure:
    """A bar for each cell, grouped by row. `reference` draws a dashed line at that value."""
    series = len(grid.columns)
    sheet, axes = _one_panel(grid, 0.28 if series == 1 else 0.16 * series + 0.1)
    thickness = 0.7 if series == 1 else 0.8 / series
    for index in range(series):
        offset = (index - (series - 1) / 2) * thickness
        _draw(axes, grid, grid.column(index), offset, thickness * 0.92, index, reference)
    _fit(axes, sheet, list(grid.estimates()), reference or 0)
    if reference is not None:
        axes.axvline(reference, color=INK, linewidth=0.9, linestyle=(0, (4, 3)), zorder=2)
    return sheet.figure


def stacked_bars(grid: Grid) -> Figure:
    """Each row's cells end to end, with their total."""
    sheet, axes = _one_panel(grid, 0.28)
    totals = []
    for place, (row, cells) in enumerate(zip(grid.rows, grid.cells, strict=True)):
        total = 0.0
        for index, cell in enumerate(cells):
            axes.barh(place, cell.value or 0, 0.66, left=total, **_fill(row.colour, index))
            total += cell.value or 0
        totals.append(Estimate(total or None))
        _label(axes, totals[-1], place)
    _fit(axes, sheet, totals)
    return sheet.figure


def interval_bars(grid: Grid) -> Figure:
    """A panel for each column, with every trial as a dot. Each profile has a scale of its own."""
    labels, left = row_labels(grid)
    across = 1 if len(grid.columns) == 1 else 2
    width = (WIDTH - left - MARGIN - 0.25 * (across - 1)) / across
    headings = [wrapped(column.replace("\n", ", "), width / 1.15) for column in grid.columns]
    profiles = [column.partition("\n")[0] for column in grid.columns]
    heading = LINE * max(map(lines_in, headings)) + 0.06
    height = _row_height(labels, 0.26) * len(labels)
    pitch = heading + height + _AXIS + 0.05
    sheet = Sheet(grid, pitch * math.ceil(len(headings) / across), notes=[_interval_note(grid)])
    for index, title in enumerate(headings):
        x = left + index % across * (width + 0.25)
        y = sheet.top + index // across * pitch + heading
        sheet.text(x, y - 0.05, title, weight="bold", va="bottom")
        axes = _panel(sheet, grid, (x, y, width, height), labels if index % across == 0 else [])
        _draw(axes, grid, grid.column(index), 0, 0.66, 0)
        alike = [place for place, profile in enumerate(profiles) if profile == profiles[index]]
        _fit(axes, sheet, [cell for place in alike for cell in grid.column(place)])
    return sheet.figure


def _interval_note(grid: Grid) -> str:
    counts = {cell.starts >= STARTS_FOR_INTERVAL for cell in grid.estimates() if cell.n > 1}
    if not counts:
        return ""
    meanings = {True: "the median's 95% interval", False: "the range, under six starts"}
    return f"Dots: trials. Line: {' or '.join(meanings[each] for each in sorted(counts)[::-1])}"


def _row_height(labels: list[str], least: float) -> float:
    return max([least, *(0.15 * lines_in(label) + 0.04 for label in labels)])


def _one_panel(grid: Grid, row_height: float) -> tuple[Sheet, Axes]:
    labels, left = row_labels(grid)
    height = _row_height(labels, row_height) * len(labels)
    legend = _LEGEND if len(grid.columns) > 1 else 0
    sheet = Sheet(grid, legend + height + _AXIS)
    axes = _panel(sheet, grid, (left, sheet.top + legend, WIDTH - left - MARGIN, height), labels)
    if legend:
        keys = [
            Patch(label=column, **_fill(BARE_LINK_COLOUR, index))
            for index, column in enumerate(grid.columns)
        ]
        axes.legend(handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderpad=0)
    return sheet, axes


def _panel(
    sheet: Sheet, grid: Grid, box: tuple[float, float, float, float], labels: list[str]
) -> Axes:
    left, top, width, height = box
    axes = sheet.axes(*box)
    axes.set_ylim(len(grid.rows) - 0.5, -0.5)
    axes.yaxis.set_visible(False)
    for place, label in enumerate(labels):
        y = top + (place + 0.5) * height / len(labels)
        sheet.text(left - 0.08, y, label, ha="right", va="center")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value)))
    axes.grid(axis="x")
    caption = wrapped(grid.quantity, width + 0.2, SMALL_FONT)
    sheet.text(left + width / 2, top + height + 0.34, caption, ha="center", size=SMALL_FONT)
    return axes


def _fill(colour: str, series: int) -> dict[str, Any]:
    pale = tuple(0.65 + 0.35 * part for part in to_rgb(colour))
    fills = [(colour, None), (pale, None), ("white", "/////"), ("white", "xxxx")]
    face, hatch = fills[series % len(fills)]
    return {"facecolor": face, "edgecolor": colour, "linewidth": 0.6, "hatch": hatch}


def _draw(
    axes: Axes,
    grid: Grid,
    cells: list[Estimate],
    offset: float,
    thickness: float,
    series: int,
    reference: float | None = None,
) -> None:
    dots: list[tuple[float, float]] = []
    for place, (row, cell) in enumerate(zip(grid.rows, cells, strict=True)):
        y = place + offset
        if cell.value is not None:
            axes.barh(y, cell.value, thickness, **_fill(row.colour, series))
        if len(cell.samples) > 1 and cell.low is not None and cell.high is not None:
            axes.plot([cell.low, cell.high], [y, y], color="white", linewidth=2.4)
            axes.plot([cell.low, cell.high], [y, y], color=INK, linewidth=1.1)
            dots += [(sample, y) for sample in cell.samples]
        # The label of a bar that ends just short of the reference would lie across that line.
        short = reference is not None and 0.75 * reference < _end(cell) < reference
        _label(axes, cell, y, reference if short else None)
    if dots:
        xs, ys = zip(*dots, strict=True)
        axes.plot(xs, ys, "o", markersize=3.2, color="white", mec=INK, mew=0.6, clip_on=False)


def _end(cell: Estimate) -> float:
    return max([0.0, cell.value or 0.0, *cell.samples])


def _label(axes: Axes, cell: Estimate, y: float, x: float | None = None) -> None:
    axes.annotate(
        value_label(cell),
        (x or _end(cell), y),
        xytext=(5, 0),
        textcoords="offset points",
        va="center_baseline",
        size=SMALL_FONT,
        color=label_colour(cell),
        bbox={"facecolor": "white", "linewidth": 0, "pad": 0.4},
    )


def _fit(axes: Axes, sheet: Sheet, cells: list[Estimate], least: float = 0) -> None:
    """Leaves room for the label of the longest bar."""
    inches = axes.get_position().width * sheet.width
    room = max(width_of(value_label(cell), SMALL_FONT) for cell in cells) + 0.12
    longest = max(least, *map(_end, cells)) or 1.0
    limit = longest / max(0.3, 1 - room / inches)
    ticks = linear_ticks(longest, 6 if inches > 3 else 3)
    if all(cell.value is None for cell in cells):
        ticks = []
    axes.set_xticks([tick for tick in ticks if tick <= limit * (1 - 0.15 / inches)])
    axes.set_xlim(0, limit)
    axes.tick_params(color=MUTED, length=2.5)
