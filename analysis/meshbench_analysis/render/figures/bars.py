"""Horizontal bars in each VPN's own colour. The bars of one row differ in their fill."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.rows import BARE_LINK_COLOUR
from meshbench_analysis.render.figures.labels import (
    label_colour,
    lines_in,
    value_label,
    width_of,
    wrapped,
)
from meshbench_analysis.render.figures.sheet import RowLabels, Sheet
from meshbench_analysis.render.figures.style import LINE, MARGIN, MUTED, SMALL_FONT, WIDTH
from meshbench_analysis.render.scales import INK, linear_ticks, tick_label
from meshbench_analysis.render.table import Table

_AXIS = 0.5
_LEGEND = 0.26


def bars(table: Table, reference: float | None = None) -> Figure:
    """A bar for each cell, grouped by row. `reference` draws a dashed line at that value."""
    series = len(table.labels)
    sheet, axes = _one_panel(table, 0.28 if series == 1 else 0.16 * series + 0.1)
    for index in range(series):
        _draw(axes, table, index, series, reference)
    _fit(axes, sheet, list(table.estimates()), reference or 0)
    if reference is not None:
        axes.axvline(reference, color=INK, linewidth=0.9, linestyle=(0, (4, 3)), zorder=2)
    return sheet.figure


def stacked_bars(table: Table) -> Figure:
    """Each row's cells end to end, with their total."""
    sheet, axes = _one_panel(table, 0.28)
    totals = []
    for place, (row, cells) in enumerate(zip(table.rows, table.cells, strict=True)):
        total = 0.0
        for index, cell in enumerate(cells):
            axes.barh(place, cell.value or 0, 0.66, left=total, **_fill(row.colour, index))
            total += cell.value or 0
        totals.append(Estimate(total or None))
        _label(axes, totals[-1], place)
    _fit(axes, sheet, totals)
    return sheet.figure


def interval_bars(table: Table) -> Figure:
    """A panel for each column, with every trial as a dot. Each profile has a scale of its own."""
    labels = RowLabels(table, 0.26)
    left, across = labels.left, 1 if len(table.labels) == 1 else 2
    width = (WIDTH - left - MARGIN - 0.25 * (across - 1)) / across
    headings = [wrapped(column.replace("\n", ", "), width / 1.15) for column in table.labels]
    profiles = [column.partition("\n")[0] for column in table.labels]
    heading = LINE * max(map(lines_in, headings)) + 0.06
    pitch = heading + labels.height + _AXIS + 0.05
    sheet = Sheet(table, pitch * math.ceil(len(headings) / across), notes=[_interval_note(table)])
    for index, title in enumerate(headings):
        x = left + index % across * (width + 0.25)
        y = sheet.top + index // across * pitch + heading
        sheet.text(x, y - 0.05, title, weight="bold", va="bottom")
        axes = _panel(sheet, table, (x, y, width, labels.height))
        if index % across == 0:
            labels.draw(sheet, y)
        _draw(axes, table, index, 1, None)
        alike = [place for place, profile in enumerate(profiles) if profile == profiles[index]]
        _fit(axes, sheet, [cell for place in alike for cell in table.column(place)])
    return sheet.figure


def _interval_note(table: Table) -> str:
    counts = {cell.starts >= STARTS_FOR_INTERVAL for cell in table.estimates() if cell.n > 1}
    if not counts:
        return ""
    meanings = {True: "the median's 95% interval", False: "the range, under six starts"}
    return f"Dots: trials. Line: {' or '.join(meanings[each] for each in sorted(counts)[::-1])}"


def _one_panel(table: Table, row_height: float) -> tuple[Sheet, Axes]:
    labels = RowLabels(table, row_height)
    left, height = labels.left, labels.height
    legend = _LEGEND if len(table.labels) > 1 else 0
    sheet = Sheet(table, legend + height + _AXIS)
    axes = _panel(sheet, table, (left, sheet.top + legend, WIDTH - left - MARGIN, height))
    labels.draw(sheet, sheet.top + legend)
    if legend:
        keys = [Patch(label=c, **_fill(BARE_LINK_COLOUR, n)) for n, c in enumerate(table.labels)]
        axes.legend(handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderpad=0)
    return sheet, axes


def _panel(sheet: Sheet, table: Table, box: tuple[float, float, float, float]) -> Axes:
    left, top, width, height = box
    axes = sheet.axes(*box)
    axes.set_ylim(len(table.rows) - 0.5, -0.5)
    axes.yaxis.set_visible(False)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value)))
    axes.grid(axis="x")
    caption = wrapped(table.quantity, width + 0.2, SMALL_FONT)
    sheet.small(left + width / 2, top + height + 0.34, caption)
    return axes


def _fill(colour: str, series: int) -> dict[str, Any]:
    pale = tuple(0.65 + 0.35 * part for part in to_rgb(colour))
    fills = [(colour, None), (pale, None), ("white", "/////"), ("white", "xxxx")]
    face, hatch = fills[series % len(fills)]
    return {"facecolor": face, "edgecolor": colour, "linewidth": 0.6, "hatch": hatch}


def _draw(axes: Axes, table: Table, column: int, series: int, reference: float | None) -> None:
    """A column's bars, as one of so many `series` in each row."""
    index, pitch = column % series, 0.7 if series == 1 else 0.8 / series
    offset, thickness = (index - (series - 1) / 2) * pitch, pitch * 0.92
    dots: list[tuple[float, float]] = []
    for place, (row, cell) in enumerate(zip(table.rows, table.column(column), strict=True)):
        y = place + offset
        if cell.value is not None:
            axes.barh(y, cell.value, thickness, **_fill(row.colour, index))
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
