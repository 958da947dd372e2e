"""Rows by columns in colour, with failed cells crossed."""

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from meshbench_analysis.render.figures.labels import (
    label_colour,
    lines_in,
    value_label,
    width_of,
    wrapped,
)
from meshbench_analysis.render.figures.sheet import RowLabels, Sheet
from meshbench_analysis.render.figures.style import ALARM, LINE, MARGIN, MUTED, WIDTH
from meshbench_analysis.render.scales import ColourScale, tick_label
from meshbench_analysis.render.table import Table

_GAP = 0.015
_BAR_STEPS = 48
_EMPTY = "#f3f4f6"
_NOTES = {"": "Crossed: every trial failed", "stalled": "Stalled: connected, then moved nothing"}

Box = list[tuple[float, float]]


def heatmap(table: Table) -> Figure:
    labels, columns = RowLabels(table, 0.3), max(1, len(table.labels))
    left, down = labels.left, labels.step
    words = [word for column in table.labels for word in column.split()]
    least = min(1.6, max([0.95, *(width_of(word) + 0.25 for word in words)]))
    width = max(min(WIDTH, left + 1.6 * columns + MARGIN), left + least * columns + MARGIN, 4.4)
    across = (width - left - MARGIN) / columns
    headings = [wrapped(column, across - 0.1) for column in table.labels]
    header = LINE * max(map(lines_in, headings), default=0) + 0.06
    empty = {cell.finding for cell in table.estimates() if cell.crossed}
    notes = [text for finding, text in _NOTES.items() if finding in empty]
    sheet = Sheet(table, header + labels.height + (0.72 if table.values() else 0.1), width, notes)
    top = sheet.top + header
    for column, heading in enumerate(headings):
        sheet.text(left + (column + 0.5) * across, top - 0.06, heading, ha="center", va="bottom")
    scale = ColourScale(table.values(), table.lower_is_better)
    boxes, fills, crosses = [], [], []
    labels.draw(sheet, top)
    for row, cells in enumerate(table.cells):
        for column, cell in enumerate(cells):
            x, y = left + (column + 0.5) * across, top + (row + 0.5) * down
            boxes.append(_box(x, y, across / 2 - _GAP, down / 2 - _GAP))
            fills.append(_EMPTY if cell.value is None else scale.fill(cell.value))
            if cell.crossed and not cell.finding:
                corners = _box(x, y, 0.07, 0.07)
                crosses += [corners[::2], corners[1::2]]
            elif cell.value is None:
                sheet.small(x, y, cell.absence, color=label_colour(cell))
            else:
                sheet.text(x, y, value_label(cell), ha="center", color=scale.ink(cell.value))
    sheet.add(PolyCollection(boxes, facecolors=fills, linewidths=0))
    sheet.add(LineCollection(crosses, colors=ALARM, linewidths=1.4))
    if table.values():
        _colour_bar(sheet, scale, table.quantity, left, top + labels.height + 0.14)
    return sheet.figure


def _colour_bar(sheet: Sheet, scale: ColourScale, quantity: str, left: float, top: float) -> None:
    left, length = left + 0.1, sheet.width - left - MARGIN - 0.35
    step = length / _BAR_STEPS
    # The steps overlap a little, or a viewer shows seams between them.
    boxes = [_box(left + (i + 0.5) * step, top + 0.04, step * 0.6, 0.04) for i in range(_BAR_STEPS)]
    fills = [scale.shade((i + 0.5) / _BAR_STEPS) for i in range(_BAR_STEPS)]
    sheet.add(PolyCollection(boxes, facecolors=fills, linewidths=0))
    for tick in scale.ticks():
        sheet.small(left + length * scale.fraction(tick), top + 0.18, tick_label(tick), color=MUTED)
    caption = f"{quantity}, log scale" if scale.logarithmic else quantity
    sheet.small(left + length, top + 0.36, caption, ha="right")


def _box(x: float, y: float, half_width: float, half_height: float) -> Box:
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [(x + across * half_width, y + down * half_height) for across, down in signs]
