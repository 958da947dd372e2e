"""The one table, which every format and every figure of rows and columns is made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import distinct, number

Kind = Literal["", "none", "crossed", "leads", "good", "fair", "bad", "unknown"]

GRADES: dict[Kind, str] = {"good": "●", "fair": "◐", "bad": "✕", "unknown": "?"}
LEADS = "▲"


@dataclass(frozen=True)
class Heading:
    title: str
    under: str = ""
    short: Sequence[str] = field(default=(), compare=False)  # its lines in a narrow terminal


@dataclass(frozen=True)
class Entry:
    text: str
    under: str = ""
    kind: Kind = ""
    estimate: Estimate = field(default_factory=Estimate)
    trials: str = ""  # the id of their sheet on the page
    link: str = ""  # for an entry that is no single cell
    rest: str = ""  # what the other trials gave
    short: str = ""  # in a narrow terminal

    @classmethod
    def of(cls, estimate: Estimate, trials: str = "", with_interval: bool = False) -> "Entry":
        if estimate.value is None:
            kind: Kind = "crossed" if estimate.crossed else "none"
            return cls(estimate.absence, "", kind, estimate, trials)
        under = estimate.interval if with_interval else ""
        return cls(number(estimate.value), under, "", estimate, trials)

    @property
    def symbol(self) -> str:
        return LEADS if self.kind == "leads" else GRADES.get(self.kind, "")

    @property
    def details(self) -> str:
        return ", ".join(distinct([self.under, self.rest]))

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.text, self.details]))


NO_DATA = Entry("no data", kind="none")


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Heading] = ()
    rows: Sequence[Row] = ()
    entries: Sequence[Sequence[Entry | None]] = ()
    subtitle: str = ""
    corner: Sequence[str] = ("VPN",)  # with a second heading, a row's second line is a column
    notes: Sequence[str] = ()
    footnote: str = ""  # what a caveat's mark means
    name: str = ""  # of its files
    files: Sequence[str] = ()  # that the page links to, less their suffixes
    metric: str = ""  # of every entry
    quantity: str = ""  # with its unit, for an axis or a colour bar
    lower_is_better: bool = False
    look: Literal["plain", "heat", "score"] = "plain"

    @property
    def labels(self) -> list[str]:
        return [f"{column.title}\n{column.under}".strip() for column in self.columns]

    @property
    def cells(self) -> list[list[Estimate]]:
        return [[(entry or NO_DATA).estimate for entry in row] for row in self.entries]

    def estimates(self) -> Iterator[Estimate]:
        return (cell for row in self.cells for cell in row)

    def values(self) -> list[float]:
        return [cell.value for cell in self.estimates() if cell.value is not None]

    def column(self, index: int) -> list[Estimate]:
        return [(row[index] or NO_DATA).estimate for row in self.entries]
