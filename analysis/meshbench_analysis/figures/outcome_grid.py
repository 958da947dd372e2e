"""Draws a table of outcomes. A symbol, a word and the depth of the shade each tell them apart."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from meshbench_analysis.figures.sheet import (
    LINE,
    MARGIN,
    MUTED,
    SMALL_FONT,
    WIDTH,
    Sheet,
    lines_in,
    row_labels,
    width_of,
    wrapped,
)
from meshbench_analysis.grid import Grid
from meshbench_analysis.outcomes import Grade, OutcomeTable, Tile
from meshbench_analysis.scales import INK

_FILLS: dict[Grade, str] = {
    "good": "#1f4e9c",
    "fair": "#d5e2f5",
    "bad": "#ffffff",
    "unknown": "#f3f4f6",
}
_EDGE = "#b8bec8"
_TINY_FONT = 7.0
_GAP = 0.02


def outcome_grid(table: OutcomeTable) -> Figure:
    frame = Grid(table.title, "", list(table.rows), [], [], table.subtitle)
    labels, left = row_labels(frame)
    entries = [each for row in table.entries for each in row if each]
    widths = [width_of(f"{each.symbol} {each.word}", SMALL_FONT) * 1.15 for each in entries]
    widths += [width_of(each.detail, _TINY_FONT) for each in entries]
    across = max([1.08, *(width + 0.16 for width in widths)])
    width = max(WIDTH, left + across * len(table.columns) + MARGIN)
    across = min(2.0, (width - left - MARGIN) / len(table.columns))
    rests = {each.rest: wrapped(each.rest, across - 0.1, _TINY_FONT) for each in entries}
    down = 0.4 + 0.12 * max(map(lines_in, rests.values()), default=0)
    down = max([down, *(0.15 * lines_in(label) + 0.04 for label in labels)])
    headings = [
        (wrapped(first, across - 0.04, SMALL_FONT), wrapped(second, across - 0.1, _TINY_FONT))
        for first, second in table.columns
    ]
    upper, lower = (max(map(lines_in, side)) for side in zip(*headings, strict=True))
    header = LINE * upper + 0.12 * lower + 0.06
    sheet = Sheet(frame, header + down * len(labels) + 0.1, width, [table.legend])
    top = sheet.top + header
    for column, (first, second) in enumerate(headings):
        x, y = left + (column + 0.5) * across, sheet.top + LINE * upper
        sheet.text(x, y - 0.02, first, ha="center", va="bottom", size=SMALL_FONT)
        sheet.text(x, y, second, ha="center", va="top", size=_TINY_FONT, color=MUTED)
    for row, (label, own) in enumerate(zip(labels, table.entries, strict=True)):
        sheet.text(left - 0.08, top + (row + 0.5) * down, label, ha="right", va="center")
        for column, entry in enumerate(own):
            if entry:
                corner = (left + column * across, top + row * down)
                _draw(sheet, entry, rests[entry.rest], corner, (across, down))
    return sheet.figure


def _draw(
    sheet: Sheet, entry: Tile, rest: str, corner: tuple[float, float], size: tuple[float, float]
) -> None:
    (left, top), (across, down) = corner, size
    box = Rectangle((left + _GAP, top + _GAP), across - 2 * _GAP, down - 2 * _GAP)
    box.set(facecolor=_FILLS[entry.grade], edgecolor=_EDGE, linewidth=0.5, transform=sheet.inches)
    sheet.figure.add_artist(box)
    style = {"ha": "center", "color": "#ffffff" if entry.grade == "good" else INK}
    x, y = left + across / 2, top + (down - 0.12 * lines_in(rest)) / 2
    words = f"{entry.symbol} {entry.word}"
    sheet.text(x, y - 0.075 * bool(entry.detail), words, size=SMALL_FONT, weight="bold", **style)
    sheet.text(x, y + 0.075, entry.detail, size=_TINY_FONT, **style)
    sheet.text(x, y + 0.145, rest, size=_TINY_FONT, va="top", **style)
