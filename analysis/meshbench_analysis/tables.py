"""Writes a table as CSV, Markdown and LaTeX."""

from dataclasses import dataclass

from meshbench.model.metrics import metric_info
from meshbench_analysis.grid import Grid
from meshbench_analysis.markdown import markdown_table, markdown_text
from meshbench_analysis.output import OutputFolder
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.text import CROSS, MARK, number, one_line

FAILED = "--"

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end they would be its options
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    CROSS: r"$\times$",
    MARK: r"$^\dagger$",
    "→": r"$\rightarrow$",
}
# The accented letters that pdflatex sets in its default font encoding.
_LATIN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"


@dataclass(frozen=True)
class Table:
    label: str
    caption: str
    header: list[str]
    names: list[list[str]]  # each row's leading text columns
    cells: list[list[Estimate]]
    printed: list[list[str]]
    footnote: str
    metric: str = ""  # of every cell

    @property
    def legend(self) -> str:
        cells = [cell for row in self.cells for cell in row]
        notes = [
            f"{FAILED} marks a cell whose trials all failed" * any(each.crossed for each in cells),
            self.footnote * any(each.marked and each.value is not None for each in cells),
        ]
        return "".join(f" {note}." for note in notes if note)

    def marked_rows(self, mark: str) -> list[tuple[list[str], list[tuple[str, str]]]]:
        return [
            (
                names,
                [
                    (text, mark * (cell.marked and cell.value is not None))
                    for cell, text in zip(cells, printed, strict=True)
                ],
            )
            for names, cells, printed in zip(self.names, self.cells, self.printed, strict=True)
        ]


def absent(cell: Estimate) -> str:
    return FAILED if cell.crossed else cell.absence


def grid_table(label: str, grid: Grid, metric: str) -> Table:
    def printed(cell: Estimate) -> str:
        return absent(cell) if cell.value is None else number(cell.value).replace(",", "")

    unit = grid.quantity.removeprefix(grid.title.rpartition(": ")[2])
    return Table(
        label=f"tab:{label}",
        caption=" ".join(
            f"{part}." for part in (grid.title + unit, grid.subtitle, *grid.notes) if part
        ),
        header=["VPN", *(column.replace("\n", ", ") for column in grid.columns)],
        names=[[row.title] for row in grid.rows],
        cells=grid.cells,
        printed=[list(map(printed, row)) for row in grid.cells],
        footnote=grid.footnote,
        metric=metric,
    )


def write_table(table: Table, folder: OutputFolder, stem: str) -> None:
    _write_csv(table, folder, f"{stem}.csv")
    rows = [[*names, *map("".join, cells)] for names, cells in table.marked_rows(MARK)]
    body = markdown_table(table.header, rows, range(_text_columns(table), len(table.header)))
    folder.write(f"{stem}.md", f"{markdown_text(table.caption + table.legend)}\n\n{body}\n")
    folder.write(f"{stem}.tex", _latex(table))


def _write_csv(table: Table, folder: OutputFolder, name: str) -> None:
    """What a caption and a mark say elsewhere follows the values, in columns of its own."""
    plain = [[*names, *printed] for names, printed in zip(table.names, table.printed, strict=True)]
    if not table.metric:  # the thesis's tables mix quantities, and have cells.csv
        return folder.write_csv(name, table.header, plain)
    about = {"metric": table.metric, "unit": metric_info(table.metric).unit}
    columns = table.header[_text_columns(table) :]
    marks = [f"{column}: {what}" for column in columns for what in ("failed trials", "caveat")]
    rows = [
        [*row, *about.values(), *(n for cell in cells for n in (cell.failed, int(cell.marked)))]
        for row, cells in zip(plain, table.cells, strict=True)
    ]
    return folder.write_csv(name, [*table.header, *about, *marks], rows)


def latex_text(text: str) -> str:
    def spelled(char: str) -> str:
        known = char.isascii() or char in _LATIN or char in _LATIN[:-2].upper()
        return _LATEX.get(char, char if known else f"U+{ord(char):04X}")

    return "".join(map(spelled, one_line(text)))


def _text_columns(table: Table) -> int:
    return len(table.names[0]) if table.names else 1


def _latex(table: Table) -> str:
    """Needs no package, so that it drops into any document."""
    columns = "l" * _text_columns(table) + "r" * (len(table.header) - _text_columns(table))
    rows = [
        [*map(latex_text, names), *(latex_text(text) + mark for text, mark in cells)]
        for names, cells in table.marked_rows(r"\rlap{$^\dagger$}")
    ]
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{latex_text(table.caption + table.legend)}}}",
        rf"\label{{{table.label}}}",
        r"\smallskip\renewcommand{\arraystretch}{1.15}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        " & ".join(rf"\textbf{{{latex_text(title)}}}" for title in table.header) + r" \\",
        r"\hline",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
