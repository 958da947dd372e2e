"""Rows by columns of estimates: what a table or a figure shows."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.statistics import Estimate

BARE_LINK_COLOUR = "#6b7280"
# Paul Tol's "muted" scheme and his vibrant orange, which stay apart for colour-blind readers.
_USUAL: dict[str, str] = json.loads(Path(__file__).with_name("colours.json").read_bytes())
PALETTE = tuple(_USUAL.values())
_SPARE_COLOURS = ("#0077bb", "#cc3311", "#222222", "#ffaabb", "#bbcc33", "#663333")


@dataclass(frozen=True)
class Row:
    title: str
    colour: str = BARE_LINK_COLOUR
    vpn: str = ""


@dataclass(frozen=True)
class Grid:
    title: str
    quantity: str  # with its unit, for an axis or a colour bar
    rows: list[Row]
    columns: list[str]
    cells: list[list[Estimate]]
    subtitle: str = ""
    footnote: str = ""  # what a mark means
    notes: tuple[str, ...] = ()  # what the columns mean
    lower_is_better: bool = False

    def estimates(self) -> Iterator[Estimate]:
        return (cell for row in self.cells for cell in row)

    def values(self) -> list[float]:
        return [cell.value for cell in self.estimates() if cell.value is not None]

    def column(self, index: int) -> list[Estimate]:
        return [row[index] for row in self.cells]


def vpn_colours(vpns: Iterable[str]) -> dict[str, str]:
    """The usual VPNs have the same colour in every run. Others get one that is not in use."""
    colours = _USUAL | {BARE_LINK: BARE_LINK_COLOUR}
    present = set(vpns)
    free = [*_SPARE_COLOURS, *(colour for name, colour in colours.items() if name not in present)]
    others = sorted(present - set(colours))
    return colours | dict(zip(others, cycle(each for each in free if each != BARE_LINK_COLOUR)))


def rank_key(estimate: Estimate, higher_first: bool) -> tuple[bool, float]:
    """Sorts the best first, and whatever has no value last."""
    if estimate.value is None:
        return (True, 0.0)
    return (False, -estimate.value if higher_first else estimate.value)
