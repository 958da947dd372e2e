"""Measures and wraps the text of figures."""

import textwrap
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.text import CROSS, MARK, number, one_line
from meshbench_analysis.render.figures.style import ALARM, FONT, MUTED
from meshbench_analysis.render.scales import INK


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


def value_label(cell: Estimate) -> str:
    if cell.value is None:
        return f"{CROSS} {cell.absence}" if cell.crossed else cell.absence
    return number(cell.value) + MARK * cell.marked


def label_colour(cell: Estimate) -> str:
    if cell.value is None:
        return ALARM if cell.crossed else MUTED
    return INK
