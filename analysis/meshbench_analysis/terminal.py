"""What a report prints: the scorecard, and a few lines."""

from collections.abc import Container, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from meshbench.system.invocation import command_line
from meshbench_analysis.experiments import Experiment
from meshbench_analysis.findings import Rule, grouped
from meshbench_analysis.outcomes import OutcomeTable
from meshbench_analysis.report.caveats import method_caveats
from meshbench_analysis.report.writing import Report
from meshbench_analysis.scorecard.card import Scorecard
from meshbench_analysis.scorecard.scores import Score
from meshbench_analysis.text import MARK, counted, distinct, listed, one_line

_MOST_FAILURES = _MOST_WARNINGS = _MOST_TABLES = 3
_LONGEST_NAME, _LONGEST_TAG, _LONGEST_REASON = 24, 9, 240
_LEADS, _PARTLY_FAILED = "^", "!"

_Column = tuple[list[str], list[str]]  # the lines of its heading, and its entries


def print_report(report: Report, console: Console, said: Container[str] | None = None) -> None:
    """`said` has the notices of a run that has just printed them, and its failures with them."""
    analysis, conclusions = report.analysis, report.conclusions
    cards = conclusions.scorecards
    # A run about NAT or recovery alone is better shown by its own tables.
    overviews = [] if analysis.ranked and len(cards[0].columns) > 2 else conclusions.overviews
    for outcomes in overviews[:_MOST_TABLES]:
        console.print()
        console.print(_outcomes(outcomes, console))
    for card in cards[:_MOST_TABLES]:
        console.print()
        lines = _print_card(card, console, len(cards) > 1) if analysis.ranked else []
        for line in [*card.sentences, *lines]:
            console.print(_text(line, console))
    lines = [f"The report has {len(cards) - _MOST_TABLES} more runs."] * (len(cards) > _MOST_TABLES)
    lines += distinct(text for each in analysis.campaigns for text in method_caveats(each))
    lines += _caveats(analysis.ranked)
    lines += _failures(analysis.experiments) if said is None else []
    for line in lines:
        console.print(_text(line, console))
    every = distinct(each for one in analysis.campaigns for each in one.warnings)
    warnings = [each for each in every if each not in (said or ())]
    if more := warnings[_MOST_WARNINGS + 1 :] and warnings[_MOST_WARNINGS:]:
        warnings[_MOST_WARNINGS:] = [f"The report has {len(more)} more warnings."]
    for warning in warnings:
        console.print(_text(f"Warning: {warning}", console, "yellow"))
    for each in conclusions.next_runs:
        print_lines([f"{each.purpose}:"], console)
        console.print(Text("  ") + _text(command_line(*each.words), console), soft_wrap=True)
    print_lines([f"Report: {report.page}"], console)


def print_lines(lines: list[str], console: Console) -> None:
    for line in lines:
        console.print(_text(line, console), soft_wrap=True)


def _text(text: str, console: Console, style: str = "") -> Text:
    """Never markup, and nothing that the terminal's encoding lacks."""
    plain = one_line(text).replace("\N{MINUS SIGN}", "-").replace("→", ">").replace(MARK, "*")
    return Text(plain.encode(console.encoding, "replace").decode(console.encoding), style)


def _print_card(card: Scorecard, console: Console, is_named: bool) -> list[str]:
    """Prints the columns that fit, and returns what has to be said of them."""
    names = [row.title for row in card.rows]
    tags = _profile_tags(card)
    columns = [
        ([*each.short, tags[each.profile]], [_entry(each.scores.get(row)) for row in card.rows])
        for each in card.columns
    ]
    failures = [(["No value", "trials", ""], [card.failures.get(row, "") for row in card.rows])]
    failures *= bool(card.failures)
    while len(columns) > 1 and _width(names, columns + failures, 1) > console.width:
        columns.pop()
    console.print(_table(card.run * is_named, names, columns + failures, console))
    console.print()
    entries = "".join(text for _, own in columns for text in own)
    marks = {
        _LEADS: f"{_LEADS} is ahead of some other VPN and behind none.",
        _PARTLY_FAILED: f"{_PARTLY_FAILED} marks a median that lacks some of its trials.",
    }
    lines = [" ".join(words for mark, words in marks.items() if mark in entries)]
    shown = distinct(each.profile for each in card.columns[: len(columns)])
    lines += [f"{tags[name]} is the profile {name}." for name in shown if tags[name] != name]
    if left_out := [each.title.partition(":")[0] for each in card.columns[len(columns) :]]:
        lines.append(f"Only the report has room for {listed(left_out)}.")
    return distinct(lines)


def _profile_tags(card: Scorecard) -> dict[str, str]:
    """What stands in a column's heading. A long name is spelt out under the table."""
    names = distinct(each.profile for each in card.columns)
    long = [name for name in names if len(name) > _LONGEST_TAG]
    return {name: f"[{long.index(name) + 1}]" if name in long else name for name in names}


def _entry(score: Score | None) -> str:
    if score is None:
        return ""
    is_partial = score.value is not None and bool(score.failed)
    return (
        _LEADS * score.leads
        + _PARTLY_FAILED * is_partial
        + score.text.replace("over ", ">").replace("under ", "<")
    )


def _width(names: Sequence[str], columns: Sequence[_Column], gap: int) -> int:
    widths = (gap + max(map(len, [*heading, *entries])) for heading, entries in columns)
    return min(_LONGEST_NAME, max(map(len, names), default=0)) + sum(widths)


def _table(corner: str, names: list[str], columns: list[_Column], console: Console) -> Table:
    gap = 2 if _width(names, columns, 2) <= console.width else 1
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, gap))
    table.add_column(_text(corner, console), max_width=_LONGEST_NAME, overflow="fold")
    for heading, _ in columns:
        lines = Text("\n").join(_text(line, console) for line in heading)
        table.add_column(lines, justify="right", overflow="fold")
    for row in zip(names, *(entries for _, entries in columns), strict=True):
        table.add_row(*(_text(each, console) for each in row))
    return table


def _outcomes(outcomes: OutcomeTable, console: Console) -> Table:
    """Each entry is whole if there is room for that."""
    names = [row.title for row in outcomes.rows]
    tiles = list(zip(outcomes.columns, zip(*outcomes.entries, strict=True), strict=True))
    columns = [([title], [str(each or "") for each in own]) for (title, _), own in tiles]
    if _width(names, columns, 2) > console.width:
        columns = [
            (title.replace("-", "- ").split(), [each.brief if each else "" for each in own])
            for (title, _), own in tiles
        ]
    return _table(outcomes.subtitle, names, columns, console)


def _caveats(experiments: Sequence[Experiment]) -> Iterator[str]:
    cells = [cell for each in experiments for cell in each.cells.values()]
    rules = {f.rule for cell in cells if any(t.ok for t in cell.trials) for f in cell.findings}
    if rules:
        yield f"Caveats in the report: {', '.join(rule for rule in Rule if rule in rules)}."


def _failures(experiments: Sequence[Experiment]) -> Iterator[str]:
    failures = [
        (f"{row.title}, {condition}, {experiment.title}", trials)
        for experiment in experiments
        for (row, condition), cell in experiment.cells.items()
        for trials in grouped(cell.trials, lambda each: each.outcome).values()
        if not trials[0].has_result
    ]
    for title, trials in failures[:_MOST_FAILURES]:
        links, outcome = ", ".join(distinct(each.link for each in trials)), trials[0].outcome
        yield f"{title} ({links}) {outcome.status}: {outcome.reason[:_LONGEST_REASON]}"
    if more := sum(len(trials) for _, trials in failures[_MOST_FAILURES:]):
        yield f"The report has {counted(more, 'more trial')} without a value."
