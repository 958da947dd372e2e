"""Text and tables for the terminal."""

from collections.abc import Iterable

from rich import table as rich
from rich.console import Console
from rich.text import Text

from meshbench_analysis.data.text import MARK, MINUS, one_line
from meshbench_analysis.render.table import Entry, Table

_LONGEST_NAME = 24

_Column = tuple[list[str], list[str]]  # the lines of its heading, and its entries


def print_lines(lines: Iterable[str], console: Console) -> None:
    for line in lines:
        console.print(plain(line, console), soft_wrap=True)


def plain(text: str, console: Console, style: str = "") -> Text:
    """Never markup, and nothing that the terminal's encoding lacks."""
    line = one_line(text).replace(MINUS, "-").replace("→", ">").replace(MARK, "*")
    return Text(line.encode(console.encoding, "replace").decode(console.encoding), style)


def fits(table: Table, console: Console) -> bool:
    return _width(table, _columns(table, is_short=True), 1) <= console.width


def print_table(table: Table, console: Console) -> None:
    """Each entry is whole if there is room for that."""
    columns = _columns(table, is_short=table.look == "score")
    if _width(table, columns, 2) > console.width:
        columns = _columns(table, is_short=True)
    gap = 2 if _width(table, columns, 2) <= console.width else 1
    shown = rich.Table(box=None, pad_edge=False, padding=(0, 0, 0, gap))
    shown.add_column(plain(table.subtitle, console), max_width=_LONGEST_NAME, overflow="fold")
    for heading, _ in columns:
        lines = Text("\n").join(plain(line, console) for line in heading)
        shown.add_column(lines, justify="right", overflow="fold")
    for row, *texts in zip(table.rows, *(entries for _, entries in columns), strict=True):
        shown.add_row(*(plain(text, console) for text in (row.title, *texts)))
    console.print(shown)


def _columns(table: Table, is_short: bool) -> list[_Column]:
    columns = []
    for index, heading in enumerate(table.columns):
        entries = [row[index] or Entry("") for row in table.entries]
        if is_short:
            lines = [*heading.short] or heading.title.replace("-", "- ").split()
            columns.append((lines, [entry.short or entry.text for entry in entries]))
        else:
            columns.append(([heading.title], list(map(str, entries))))
    return columns


def _width(table: Table, columns: list[_Column], gap: int) -> int:
    widths = (gap + max(map(len, [*heading, *entries])) for heading, entries in columns)
    return min(_LONGEST_NAME, max((len(row.title) for row in table.rows), default=0)) + sum(widths)
