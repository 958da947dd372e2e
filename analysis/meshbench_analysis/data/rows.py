"""The head of a row in a table or a figure, and each VPN's colour."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from meshbench.model.trial import BARE_LINK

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
    under: str = field(default="", compare=False)  # a second line


def by_name(row: Row) -> tuple[bool, str, str]:
    """The bare link, and then by the alphabet: an order by value would read as a ranking."""
    return (row.vpn != BARE_LINK, row.title.casefold(), row.vpn)


def vpn_colours(vpns: Iterable[str]) -> dict[str, str]:
    """The usual VPNs have the same colour in every run. Others get one that is not in use."""
    colours = _USUAL | {BARE_LINK: BARE_LINK_COLOUR}
    present = set(vpns)
    free = [*_SPARE_COLOURS, *(colour for name, colour in colours.items() if name not in present)]
    others = sorted(present - set(colours))
    return colours | dict(zip(others, cycle(each for each in free if each != BARE_LINK_COLOUR)))
