"""A table of the page. Where it does not fit, each row becomes a card, so that nothing scrolls."""

from collections.abc import Sequence
from dataclasses import dataclass

from meshbench_analysis.grid import Row
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.text import number

# The widths in pixels at which the style sheet can turn a table into cards.
WIDTHS = (300, 340, 420, 520, 640, 760, 880, 1000, 1140, 100_000)

_PER_CHARACTER, _PADDING = 7.8, 18
_LONGEST_NAME, _LONGEST_PHRASE = 22, 12  # characters, after which they wrap


@dataclass(frozen=True)
class Field:
    text: str
    under: str = ""
    trials: str = ""  # the id of their sheet
    link: str = ""  # for an entry that is no single cell
    kind: str = ""  # a class of the style sheet
    style: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Line:
    head: Row  # a VPN, or with no `vpn` a plain heading
    entries: Sequence[Field | None]
    under: str = ""


@dataclass(frozen=True)
class Matrix:
    caption: str
    corner: str
    columns: Sequence[tuple[str, str]]  # a heading, and a line under it
    lines: Sequence[Line]
    kind: str = "plain"
    stems: Sequence[str] = ()  # of its files, less their suffixes
    notes: Sequence[str] = ()

    @property
    def width(self) -> int:
        """The least of WIDTHS that holds it."""
        heads = [self.corner, *(line.head.title for line in self.lines)]
        characters = min(_LONGEST_NAME, max(map(len, heads))) + 2
        for index, headings in enumerate(self.columns):
            entries = [each for line in self.lines if (each := line.entries[index])]
            texts = [*headings, *(text for each in entries for text in (each.text, each.under))]
            word = max((len(word) for text in texts for word in text.split()), default=0)
            phrase = max((len(each.text) for each in entries), default=0)
            characters += max(min(word, _LONGEST_NAME), min(phrase, _LONGEST_PHRASE))
        needed = characters * _PER_CHARACTER + _PADDING * (len(self.columns) + 1)
        return next((each for each in WIDTHS if each >= needed), WIDTHS[-1])


def entry_for(estimate: Estimate, trials: str, with_interval: bool = False) -> Field:
    if estimate.value is None:
        return Field(
            estimate.absence, trials=trials, kind="crossed" if estimate.crossed else "none"
        )
    under = interval_of(estimate) if with_interval else ""
    return Field(number(estimate.value), under, trials, marked=estimate.marked)


def interval_of(estimate: Estimate) -> str:
    if estimate.n < 2 or estimate.low is None or estimate.high is None:
        return ""
    return f"{number(estimate.low)} to {estimate.beyond or number(estimate.high)}"
