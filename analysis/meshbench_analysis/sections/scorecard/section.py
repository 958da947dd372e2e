"""The scorecard on the page, and as CSV and Markdown."""

from collections.abc import Iterator
from dataclasses import replace

from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.text import MARK, distinct
from meshbench_analysis.render.csv import csv_text
from meshbench_analysis.render.files import table_markdown
from meshbench_analysis.render.markdown import markdown_text
from meshbench_analysis.render.page import Section, Template
from meshbench_analysis.render.table import LEADS, Heading, Table
from meshbench_analysis.sections.scorecard.card import Scorecard, scorecards
from meshbench_analysis.sections.scorecard.scores import Column
from meshbench_analysis.stats.conclusions import Conclusions
from meshbench_analysis.stats.pairs import RISK

LEADING = "has one of the best medians, is ahead of some VPN and is behind none."

_LEGEND = f"{LEADS} {LEADING} {MARK} has a caveat."
_STEM = "tables/scorecard"
_MOST_COLUMNS = 8
_COLUMNS = ["run", "vpn", "title", "measure", "network", "value", "unit", "text", "leads", "failed"]


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    cards = scorecards(analysis, conclusions.standings)
    tables = [_table(card, card.run.name if cards[1:] else "") for card in cards]

    files = {
        f"{_STEM}.csv": csv_text(_COLUMNS, [row for card in cards for row in _rows(card)]),
        f"{_STEM}.md": "\n".join(map(_markdown, cards)),
    }
    data = {"cards": [*zip(cards, tables, strict=True)], "risk": RISK, **vars(conclusions)}
    yield Section("scorecard", "", [Template("scorecard.html", data)], files)


def _table(card: Scorecard, title: str) -> Table:
    columns = card.columns[:_MOST_COLUMNS]

    def heading(column: Column) -> Heading:
        is_plain = column.where == "a clean link" or "lossy" in column.title
        under = [column.unit, "" if is_plain else column.where]
        return Heading(column.title, ", ".join(distinct(under)))

    entries = [[column.scores.get(row) for column in columns] for row in card.rows]
    lossy = [f"The lossy link has {column.where}." for column in columns if "lossy" in column.title]
    note = " ".join(["Medians; select one for its trials.", _LEGEND, *lossy])
    headings = list(map(heading, columns))
    return Table(title, headings, card.rows, entries, notes=[note], files=[_STEM], look="score")


def _markdown(card: Scorecard) -> str:
    headings = [Heading(column.title, column.unit) for column in card.columns[:_MOST_COLUMNS]]
    table = table_markdown(replace(_table(card, ""), columns=headings))
    return "\n\n".join([table, *map(markdown_text, [_LEGEND, *card.sentences])]) + "\n"


def _rows(card: Scorecard) -> Iterator[tuple[object, ...]]:
    for row in card.rows:
        for column in (column for column in card.columns if row in column.scores):
            score = column.scores[row]
            where = f"{column.where}; path={score.rest}" if score.rest else column.where
            value, failed = score.estimate.value, score.estimate.failed
            said = (value, column.unit, score.text, int(score.kind == "leads"), failed)
            yield (card.run.name, row.vpn, row.title, column.title, where, *said)
