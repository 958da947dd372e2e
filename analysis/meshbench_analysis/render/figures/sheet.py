"""The sheet that every figure is drawn on.

It is laid out by hand, in inches from the top left corner: matplotlib's layout engines take
longer than the drawing itself.
"""

from collections.abc import Iterable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from meshbench_analysis.data.text import distinct
from meshbench_analysis.render.figures.labels import lines_in, width_of, wrapped
from meshbench_analysis.render.figures.style import LINE, MARGIN, MUTED, SMALL_FONT, WIDTH
from meshbench_analysis.render.table import Table


class Sheet:
    """A title, a body of the given height from `top` down, and the notes that the table needs."""

    def __init__(
        self, table: Table, height: float, width: float = WIDTH, notes: Iterable[str] = ()
    ) -> None:
        room = width - 2 * MARGIN
        title = wrapped(table.title, room / 1.15, 11)
        subtitle = wrapped(table.subtitle, room, SMALL_FONT)
        mark = table.footnote if any(cell.has_caveat for cell in table.estimates()) else ""
        footer = wrapped(". ".join(distinct([*table.notes, *notes, mark])), room, SMALL_FONT, 20)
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
            style.setdefault("va", "center_baseline")
            self.figure.text(x, y, text, transform=self.inches, **style)

    def small(self, x: float, y: float, text: str, **style: Any) -> None:
        self.text(x, y, text, **{"size": SMALL_FONT, "ha": "center", **style})

    def add(self, artist: Artist) -> None:
        """Its coordinates are inches."""
        self.figure.add_artist(artist).set_transform(self.inches)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = 1 - (top + height) / self.height
        return self.figure.add_axes(
            (left / self.width, bottom, width / self.width, height / self.height)
        )


class RowLabels:
    def __init__(self, table: Table, least_height: float, most_lines: int = 3) -> None:
        self.texts = [wrapped(row.title, 2.0, most_lines=most_lines) for row in table.rows]
        self.left = MARGIN + max(map(width_of, self.texts), default=0) + 0.1  # of the rows
        self.step = max([least_height, *(0.15 * lines_in(text) + 0.04 for text in self.texts)])
        self.height = self.step * len(self.texts)

    def draw(self, sheet: Sheet, top: float) -> None:
        for place, text in enumerate(self.texts):
            y = top + (place + 0.5) * self.step
            sheet.text(self.left - 0.08, y, text, ha="right", va="center")
