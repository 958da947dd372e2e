"""Renders index.html: one file, with no script and nothing to fetch."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import jinja2

from meshbench.model.metrics import metric_info
from meshbench_analysis.data import text
from meshbench_analysis.data.estimates import interval_kind
from meshbench_analysis.render.figures.render import Picture
from meshbench_analysis.render.scales import ColourScale, tick_label
from meshbench_analysis.render.table import Entry, Table

# The widths in pixels at which the style sheet can turn a table into cards.
WIDTHS = (300, 340, 420, 520, 640, 760, 880, 1000, 1140, 100_000)
_PER_CHARACTER, _PADDING = 7.8, 18
_LONGEST_NAME, _LONGEST_PHRASE = 22, 12  # characters, after which they wrap


@dataclass(frozen=True)
class Template:
    """For a layout of its own."""

    file: str
    data: Mapping[str, object]


@dataclass(frozen=True)
class Fold:
    summary: str
    parts: Sequence["Part"]
    hint: str = ""
    is_open: bool = False


# Text is a note, and tables in a list stand side by side.
Part = Table | Picture | Template | Fold | str | list[Table]


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str  # with none, it has no heading and is not in the contents
    parts: Sequence[Part]
    files: Mapping[str, str] = field(default_factory=dict)  # by name, the text of each
    figures: Sequence[Picture] = ()  # besides those that it shows


def pictures_in(parts: Sequence[Part]) -> Iterator[Picture]:
    for part in parts:
        if isinstance(part, Fold):
            yield from pictures_in(part.parts)
        elif isinstance(part, Picture):
            yield part


def render_page(sections: Sequence[Section], **known: object) -> str:
    """`known` is what every template may use."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("meshbench_analysis.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=text.number,
        counted=text.counted,
        listed=text.listed,
        spelled=lambda facts: ", ".join(f"{name}={value}" for name, value in facts.items()),
        tick_label=tick_label,
        quoted=shlex.join,
        kind=lambda part: type(part).__name__,
        filled=lambda part: environment.get_template(part.file).render(part.data),
        least_width=_least_width,
        shades=_shades,
    )
    environment.globals.update(known, MARK=text.MARK, WIDTHS=WIDTHS, Entry=Entry)
    environment.globals.update(interval_kind=interval_kind, metric_info=metric_info)
    environment.globals["parts"] = environment.get_template("parts.html").module
    page = environment.get_template("page.html").render(sections=sections)
    return "\n".join(filter(None, map(str.strip, page.splitlines()))) + "\n"


def _least_width(table: Table) -> int:
    """Where there is less room, each row becomes a card, so that nothing scrolls."""
    heads = [table.corner[0], *(row.title for row in table.rows)]
    characters = min(_LONGEST_NAME, max(map(len, heads))) + 2
    for index, heading in enumerate(table.columns):
        entries = [entry for row in table.entries if (entry := row[index])]
        phrases = [f"{entry.symbol}\N{NO-BREAK SPACE}{entry.text}".strip() for entry in entries]
        texts = [heading.title, heading.under, *phrases, *(entry.details for entry in entries)]
        word = max((len(word) for line in texts for word in line.split()), default=0)
        phrase = max(map(len, phrases), default=0)
        characters += max(min(word, _LONGEST_NAME), min(phrase, _LONGEST_PHRASE))
    needed = characters * _PER_CHARACTER + _PADDING * (len(table.columns) + 1)
    return next((width for width in WIDTHS if width >= needed), WIDTHS[-1])


def _shades(table: Table) -> dict[float, str]:
    """The style of each value. Darker is better; a metric that has no better side stays plain."""
    better = metric_info(table.metric).better if table.look == "heat" else None
    scale = ColourScale(table.values(), better == "lower")
    return {v: f"background:{scale.fill(v)};color:{scale.ink(v)}" for v in table.values() if better}
