"""The scorecard as CSV and Markdown."""

from collections.abc import Sequence

from meshbench_analysis.markdown import markdown_table, markdown_text
from meshbench_analysis.output import OutputFolder
from meshbench_analysis.scorecard.card import Scorecard
from meshbench_analysis.scorecard.scores import Column, Score
from meshbench_analysis.text import MARK

STEM = "tables/scorecard"
LEADS = "▲"
LEGEND = f"{LEADS} is ahead of some other VPN and behind none. {MARK} has a caveat."
MOST_COLUMNS = 8

_COLUMNS = ["run", "vpn", "title", "measure", "network", "value", "unit", "text", "leads", "failed"]


def heading_of(column: Column) -> str:
    return ", ".join(filter(None, [column.title, column.unit]))


def write_scorecards(cards: Sequence[Scorecard], folder: OutputFolder) -> None:
    rows = [
        (card.run, row.vpn, row.title, each.title, each.where, score.value, each.unit, *rest)
        for card in cards
        for row in card.rows
        for each in card.columns
        if (score := each.scores.get(row))
        for rest in [(score.text, int(score.leads), score.failed)]
    ]
    folder.write_csv(f"{STEM}.csv", _COLUMNS, rows)
    folder.write(f"{STEM}.md", "\n".join(map(_markdown, cards)))


def _markdown(card: Scorecard) -> str:
    columns = card.columns[:MOST_COLUMNS]
    rows = [[row.title, *(_text(each.scores.get(row)) for each in columns)] for row in card.rows]
    header = ["VPN", *map(heading_of, columns)]
    table = markdown_table(header, rows, range(1, len(header)))
    return "\n\n".join([table, *map(markdown_text, [LEGEND, *card.sentences])]) + "\n"


def _text(score: Score | None) -> str:
    if score is None:
        return ""
    under = f" ({score.under})" * bool(score.under)
    return f"{LEADS} " * score.leads + score.text + MARK * score.marked + under
