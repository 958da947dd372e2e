"""Draws a table of outcomes. A symbol, a word and the depth of the shade each tell them apart."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from meshbench_analysis.render.figures.labels import lines_in, width_of, wrapped
from meshbench_analysis.render.figures.sheet import RowLabels, Sheet
from meshbench_analysis.render.figures.style import LINE, MARGIN, MUTED, SMALL_FONT, WIDTH
from meshbench_analysis.render.scales import INK
from meshbench_analysis.render.table import Entry, Table

_FILLS = {"good": "#1f4e9c", "fair": "#d5e2f5", "bad": "#ffffff", "unknown": "#f3f4f6"}
_EDGE = "#b8bec8"
_TINY_FONT = 7.0
_GAP = 0.02


def outcome_grid(table: Table) -> Figure:
    left = RowLabels(table, 0).left
    entries = [each for row in table.entries for each in row if each]
    widths = [width_of(f"{entry.symbol} {entry.text}", SMALL_FONT) * 1.15 for entry in entries]
    widths += [width_of(entry.under, _TINY_FONT) for entry in entries]
    across = max([1.08, *(width + 0.16 for width in widths)])
    width = max(WIDTH, left + across * len(table.columns) + MARGIN)
    across = min(2.0, (width - left - MARGIN) / len(table.columns))
    rests = {entry.rest: wrapped(entry.rest, across - 0.1, _TINY_FONT) for entry in entries}
    labels = RowLabels(table, 0.4 + 0.12 * max(map(lines_in, rests.values()), default=0))
    headings = [
        (
            wrapped(column.title, across - 0.04, SMALL_FONT),
            wrapped(column.under, across - 0.1, _TINY_FONT),
        )
        for column in table.columns
    ]
    upper, lower = (max(map(lines_in, side)) for side in zip(*headings, strict=True))
    header = LINE * upper + 0.12 * lower + 0.06
    sheet = Sheet(table, header + labels.height + 0.1, width)
    top = sheet.top + header
    for column, (first, second) in enumerate(headings):
        x, y = left + (column + 0.5) * across, sheet.top + LINE * upper
        sheet.text(x, y - 0.02, first, ha="center", va="bottom", size=SMALL_FONT)
        sheet.text(x, y, second, ha="center", va="top", size=_TINY_FONT, color=MUTED)
    labels.draw(sheet, top)
    for row, own in enumerate(table.entries):
        for column, entry in enumerate(own):
            if entry:
                corner = (left + column * across, top + row * labels.step)
                _draw(sheet, entry, rests[entry.rest], *corner, across, labels.step)
    return sheet.figure


def _draw(sheet: Sheet, entry: Entry, rest: str, *place: float) -> None:
    left, top, across, down = place
    box = Rectangle((left + _GAP, top + _GAP), across - 2 * _GAP, down - 2 * _GAP)
    box.set(facecolor=_FILLS[entry.kind], edgecolor=_EDGE, linewidth=0.5)
    sheet.add(box)
    style = {"ha": "center", "color": "#ffffff" if entry.kind == "good" else INK}
    x, y = left + across / 2, top + (down - 0.12 * lines_in(rest)) / 2
    words = f"{entry.symbol} {entry.text}"
    sheet.text(x, y - 0.075 * bool(entry.under), words, size=SMALL_FONT, weight="bold", **style)
    sheet.text(x, y + 0.075, entry.under, size=_TINY_FONT, **style)
    sheet.text(x, y + 0.145, rest, size=_TINY_FONT, va="top", **style)
