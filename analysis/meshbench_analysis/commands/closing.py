"""What a report prints: the scorecard, and a few lines."""

from collections.abc import Container, Iterator
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from meshbench.system.invocation import command_line
from meshbench_analysis.commands.report import Report
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.findings import Rule
from meshbench_analysis.data.text import counted, distinct, listed
from meshbench_analysis.data.trials import grouped
from meshbench_analysis.render.table import Entry, Heading, Table
from meshbench_analysis.render.terminal import fits, plain, print_lines, print_table
from meshbench_analysis.sections.caveats import method_caveats
from meshbench_analysis.sections.scorecard.card import Scorecard, scorecards
from meshbench_analysis.sections.scorecard.scores import Column
from meshbench_analysis.sections.scorecard.section import LEADING
from meshbench_analysis.sections.vpns import failures, overviews

_MOST_FAILURES = _MOST_WARNINGS = _MOST_TABLES = 3
_LONGEST_TAG, _LONGEST_REASON = 9, 240
_MARKS = {
    "^": LEADING,
    "!": "marks a median that lacks some of its trials.",
    "~": "went through a relay.",
    "?": "was crowded by other work, and is no evidence.",
}


def print_report(report: Report, console: Console, said: Container[str] | None = None) -> None:
    """`said` has the notices of a run that has just printed them, and its failures with them."""
    analysis, conclusions = report.analysis, report.conclusions
    cards = scorecards(analysis, conclusions.standings)
    # A run about NAT or recovery alone is better shown by its own tables.
    tables = [] if analysis.ranked and len(cards[0].columns) > 2 else overviews(analysis)
    for table in tables[:_MOST_TABLES]:
        console.print()
        print_table(table, console)
    for card in cards[:_MOST_TABLES]:
        console.print()
        lines = _print_card(card, console, len(cards) > 1) if analysis.ranked else []
        for line in [*card.sentences, *lines, *_failed_starts(card)]:
            console.print(plain(line, console))
    lines = [f"The report has {len(rest)} more runs."] if (rest := cards[_MOST_TABLES:]) else []
    lines += distinct(text for campaign in analysis.campaigns for text in method_caveats(campaign))
    lines += _caveats(analysis)
    lines += _failures(analysis) if said is None else []
    for line in lines:
        console.print(plain(line, console))
    every = distinct(warning for campaign in analysis.campaigns for warning in campaign.warnings)
    warnings = [warning for warning in every if warning not in (said or ())]
    if more := warnings[_MOST_WARNINGS + 1 :] and warnings[_MOST_WARNINGS:]:
        warnings[_MOST_WARNINGS:] = [f"The report has {len(more)} more warnings."]
    for warning in warnings:
        console.print(plain(f"Warning: {warning}", console, "yellow"))
    for next_run in conclusions.next_runs:
        print_lines([f"{next_run.purpose}:"], console)
        console.print(Text("  ") + plain(command_line(*next_run.words), console), soft_wrap=True)
    print_lines([f"Report: {report.page}"], console)


def _print_card(card: Scorecard, console: Console, is_named: bool) -> list[str]:
    """Prints the columns that fit, and returns what has to be said of them."""
    networks = list(map(_network, card.columns))
    long = [name for name in distinct(networks) if len(name) > _LONGEST_TAG]
    tags = {name: f"[{long.index(name) + 1}]" for name in long}
    columns = {
        Heading(column.title, short=[*column.short, tags.get(network, network)]): [
            _marked(score) if (score := column.scores.get(row)) else None for row in card.rows
        ]
        for column, network in zip(card.columns, networks, strict=True)
    }
    count = len(columns)
    while not fits(table := _table(card, [*columns.items()][:count]), console) and count > 1:
        count -= 1
    print_table(replace(table, subtitle=card.run.name if is_named else ""), console)
    console.print()
    used = "".join(entry.short for row in table.entries for entry in row if entry)
    lines = [" ".join(f"{mark} {words}" for mark, words in _MARKS.items() if mark in used)]
    lines += [f"{tags[name]} is the profile {name}." for name in networks[:count] if name in tags]
    if left_out := [column.title.partition(":")[0] for column in card.columns[count:]]:
        lines.append(f"Only the report has room for {listed(left_out)}.")
    return distinct(lines)


def _network(column: Column) -> str:
    return "; ".join([column.condition.profile, *(s for s in column.settings if s[:4] == "nat=")])


def _table(card: Scorecard, columns: list[tuple[Heading, list[Entry | None]]]) -> Table:
    """The failures are of all of a row's trials, so that a column left out hides none."""
    trials = grouped(card.run.observations, lambda trial: trial.trial.vpn)
    counts = [(sum(not t.has_result for t in trials[r.vpn]), len(trials[r.vpn])) for r in card.rows]
    if any(lost for lost, _ in counts):
        entries = [Entry(f"{lost} of {total}") if lost else None for lost, total in counts]
        columns = [*columns, (Heading("", short=["No value", "trials", ""]), entries)]
    rows = list(zip(*(own for _, own in columns), strict=True))
    return Table("", [heading for heading, _ in columns], card.rows, rows, look="score")


def _marked(score: Entry) -> Entry:
    estimate, has_value = score.estimate, score.estimate.value is not None
    is_crowded = bool(estimate.samples) and not estimate.n
    applies = (score.kind == "leads", has_value and estimate.failed, score.rest, is_crowded)
    marks = "".join(mark for mark, holds in zip(_MARKS, applies, strict=True) if holds)
    return replace(score, short=marks + score.text.replace("over ", ">").replace("under ", "<"))


def _failed_starts(card: Scorecard) -> Iterator[str]:
    vpns = [vpn for vpn in card.run.vpns.values() if vpn.failed_starts]
    if counts := [f"{vpn.failed_starts} of {vpn.starts} for {vpn.title}" for vpn in vpns]:
        yield f"Failed starts: {listed(counts)}."


def _caveats(analysis: Analysis) -> Iterator[str]:
    cells = [cell for experiment in analysis.ranked for cell in experiment.cells.values()]
    rules = {f.rule for cell in cells if any(t.ok for t in cell.trials) for f in cell.findings}
    if rules:
        yield f"Caveats in the report: {', '.join(rule for rule in Rule if rule in rules)}."


def _failures(analysis: Analysis) -> Iterator[str]:
    found = failures(analysis)
    for failure in found[:_MOST_FAILURES]:
        links, first = ", ".join(distinct(t.link for t in failure.trials)), failure.trials[0]
        yield f"{failure.row.title}, {failure.where} ({links}) {first.ending[:_LONGEST_REASON]}"
    if more := sum(len(failure.trials) for failure in found[_MOST_FAILURES:]):
        yield f"The report has {counted(more, 'more trial')} without a value."
