"""A table of outcomes in words, such as "direct" or "over 120 s", which reads without colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from meshbench_analysis.grid import Row
from meshbench_analysis.markdown import markdown_table, markdown_text
from meshbench_analysis.output import OutputFolder

Grade = Literal["good", "fair", "bad", "unknown"]

SYMBOLS: dict[Grade, str] = {"good": "●", "fair": "◐", "bad": "✕", "unknown": "?"}


@dataclass(frozen=True)
class Tile:
    grade: Grade
    word: str
    detail: str = ""
    rest: str = ""  # what the other trials gave
    anchor: str = ""
    tally: str = ""  # such as 4/5, where the trials differ
    seconds: float | None = None  # the word as a number, where it is a time

    @property
    def brief(self) -> str:
        return f"{self.word.replace('over ', '>')} {self.tally}".strip()

    @property
    def symbol(self) -> str:
        return SYMBOLS[self.grade]

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.word, self.detail, self.rest]))


@dataclass(frozen=True)
class OutcomeTable:
    name: str  # safe in a file name
    title: str
    subtitle: str
    corner: str  # what the rows are
    rows: Sequence[Row]
    columns: Sequence[tuple[str, str]]  # a heading, and a line under it
    entries: Sequence[Sequence[Tile | None]]
    legend: str


def write_outcomes(table: OutcomeTable, folder: OutputFolder) -> None:
    header = [table.corner, *(f"{a} ({b})" if b else a for a, b in table.columns)]
    rows = [
        [row.title, *(str(each or "") for each in entries)]
        for row, entries in zip(table.rows, table.entries, strict=True)
    ]
    folder.write_csv(f"tables/{table.name}.csv", header, rows)
    caption = markdown_text(". ".join(filter(None, [table.title, table.subtitle, table.legend])))
    folder.write(f"tables/{table.name}.md", f"{caption}\n\n{markdown_table(header, rows)}\n")
