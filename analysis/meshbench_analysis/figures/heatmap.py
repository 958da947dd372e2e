"""Rows by columns in colour, with failed cells crossed."""

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from meshbench_analysis.figures.sheet import (
    ALARM,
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
from meshbench_analysis.grid import Grid
from meshbench_analysis.scales import ColourScale, tick_label

_GAP = 0.015
_BAR_STEPS = 48
_EMPTY = "#f3f4f6"

Box = list[tuple[float, float]]


def heatmap(grid: Grid) -> Figure:
    labels, left = row_labels(grid)
    columns = max(1, len(grid.columns))
    words = [word for column in grid.columns for word in column.split()]
    least = min(1.6, max([0.95, *(width_of(word) + 0.25 for word in words)]))
    width = max(min(WIDTH, left + 1.6 * columns + MARGIN), left + least * columns + MARGIN, 4.4)
    across = (width - left - MARGIN) / columns
    down = max([0.3, *(0.15 * lines_in(label) + 0.04 for label in labels)])
    headings = [wrapped(column, across - 0.1) for column in grid.columns]
    header = LINE * max(map(lines_in, headings), default=0) + 0.06
    empty = [cell for cell in grid.estimates() if cell.crossed]
    sheet = Sheet(
        grid,
        header + down * len(labels) + (0.72 if grid.values() else 0.1),
        width,
        notes=[
            "Crossed: every trial failed" * any(not cell.finding for cell in empty),
            "Stalled: connected, then moved nothing"
            * any(cell.finding == "stalled" for cell in empty),
        ],
    )
    top = sheet.top + header
    for column, heading in enumerate(headings):
        sheet.text(left + (column + 0.5) * across, top - 0.06, heading, ha="center", va="bottom")
    scale = ColourScale(grid.values(), grid.lower_is_better)
    boxes, fills, crosses = [], [], []
    for row, (label, cells) in enumerate(zip(labels, grid.cells, strict=True)):
        y = top + (row + 0.5) * down
        sheet.text(left - 0.08, y, label, ha="right", va="center")
        for column, cell in enumerate(cells):
            x = left + (column + 0.5) * across
            boxes.append(_box(x, y, across / 2 - _GAP, down / 2 - _GAP))
            fills.append(_EMPTY if cell.value is None else scale.fill(cell.value))
            if cell.crossed and not cell.finding:
                corners = _box(x, y, 0.07, 0.07)
                crosses += [corners[::2], corners[1::2]]
            elif cell.value is None:
                sheet.text(
                    x, y, cell.absence, ha="center", color=label_colour(cell), size=SMALL_FONT
                )
            else:
                sheet.text(x, y, value_label(cell), ha="center", color=scale.ink(cell.value))
    _paint(sheet, boxes, fills)
    sheet.figure.add_artist(
        LineCollection(crosses, colors=ALARM, linewidths=1.4, transform=sheet.inches)
    )
    if grid.values():
        _colour_bar(sheet, scale, grid.quantity, left, top + down * len(labels) + 0.14)
    return sheet.figure


def _colour_bar(sheet: Sheet, scale: ColourScale, quantity: str, left: float, top: float) -> None:
    left, length = left + 0.1, sheet.width - left - MARGIN - 0.35
    step = length / _BAR_STEPS
    # The steps overlap a little, or a viewer shows seams between them.
    boxes = [_box(left + (i + 0.5) * step, top + 0.04, step * 0.6, 0.04) for i in range(_BAR_STEPS)]
    _paint(sheet, boxes, [scale.shade((i + 0.5) / _BAR_STEPS) for i in range(_BAR_STEPS)])
    style = {"ha": "center", "size": SMALL_FONT, "color": MUTED}
    for tick in scale.ticks():
        sheet.text(left + length * scale.fraction(tick), top + 0.18, tick_label(tick), **style)
    caption = f"{quantity}, log scale" if scale.logarithmic else quantity
    sheet.text(left + length, top + 0.36, caption, ha="right", size=SMALL_FONT)


def _box(x: float, y: float, half_width: float, half_height: float) -> Box:
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [(x + across * half_width, y + down * half_height) for across, down in signs]


def _paint(sheet: Sheet, boxes: list[Box], fills: list[str]) -> None:
    sheet.figure.add_artist(
        PolyCollection(boxes, facecolors=fills, linewidths=0, transform=sheet.inches)
    )
