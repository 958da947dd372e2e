"""The sheet that every figure is drawn on.

It is laid out by hand, in inches from the top left corner: matplotlib's layout engines take
longer than the drawing itself.
"""

import textwrap
from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from meshbench_analysis.grid import Grid
from meshbench_analysis.scales import INK
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.text import CROSS, MARK, number, one_line

WIDTH = 6.6
MARGIN = 0.15
FONT = 9.0
SMALL_FONT = 8.0
LINE = 0.16
MUTED = "#5b6472"
FAINT = "#e3e6ea"
ALARM = "#b42318"

STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": FONT,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.7,
    "legend.frameon": False,
    "legend.fontsize": SMALL_FONT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": SMALL_FONT,
    "ytick.labelsize": SMALL_FONT,
    "svg.hashsalt": "meshbench",
}


class Sheet:
    """A title, a body of the given height from `top` down, and the notes that the grid needs."""

    def __init__(
        self, grid: Grid, height: float, width: float = WIDTH, notes: Iterable[str] = ()
    ) -> None:
        room = width - 2 * MARGIN
        title = wrapped(grid.title, room / 1.15, 11)
        subtitle = wrapped(grid.subtitle, room, SMALL_FONT)
        footer = wrapped(
            ". ".join(filter(None, [*grid.notes, *notes, *_legend(grid)])), room, SMALL_FONT, 20
        )
        below_title = MARGIN + 0.2 * lines_in(title)
        self.top = below_title + LINE * lines_in(subtitle) + 0.14
        self.width = width
        self.height = self.top + height + 0.14 * lines_in(footer) + MARGIN
        self.figure = Figure(figsize=(width, self.height))
        flipped = Affine2D().scale(1, -1).translate(0, self.height)
        self.inches = flipped + self.figure.dpi_scale_trans
        self.text(MARGIN, MARGIN, title, size=11, weight="bold", va="top")
        self.text(MARGIN, below_title + 0.02, subtitle, size=SMALL_FONT, color=MUTED, va="top")
        self.text(MARGIN, self.top + height, footer, size=SMALL_FONT, color=MUTED, va="top")

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        if text:
            self.figure.text(
                x, y, text, transform=self.inches, **{"va": "center_baseline", **style}
            )

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = 1 - (top + height) / self.height
        return self.figure.add_axes(
            (left / self.width, bottom, width / self.width, height / self.height)
        )


@cache
def width_of(text: str, size: float = FONT) -> float:
    font = FontProperties(family="DejaVu Sans", size=size)
    widths = [
        text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        for line in text.splitlines()
        if line
    ]
    return float(max(widths, default=0)) / 72


def wrapped(text: str, inches: float, size: float = FONT, most_lines: int = 6) -> str:
    lines = []
    for line in map(one_line, text.splitlines()):
        fitting = int(len(line) * inches / width_of(line, size)) if line else 0
        if fitting >= len(line):
            lines.append(line)
        else:
            columns = max(4, int(fitting * 0.94))
            lines += textwrap.wrap(line, columns, max_lines=most_lines, placeholder="…")
    return "\n".join(lines)


def lines_in(text: str) -> int:
    return len(text.splitlines())


def row_labels(grid: Grid, most_lines: int = 3) -> tuple[list[str], float]:
    """The labels, and the width of the margin that they need."""
    labels = [wrapped(row.title, 2.0, most_lines=most_lines) for row in grid.rows]
    return labels, MARGIN + max(map(width_of, labels), default=0) + 0.1


def value_label(cell: Estimate) -> str:
    if cell.value is None:
        return f"{CROSS} {cell.absence}" if cell.crossed else cell.absence
    return number(cell.value) + MARK * cell.marked


def label_colour(cell: Estimate) -> str:
    if cell.value is None:
        return ALARM if cell.crossed else MUTED
    return INK


def _legend(grid: Grid) -> list[str]:
    marked = any(cell.marked and cell.value is not None for cell in grid.estimates())
    return [grid.footnote] if marked else []
