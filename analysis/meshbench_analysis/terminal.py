"""What a report prints: the scorecard, and what the evidence supports."""

from collections.abc import Container, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from meshbench.system.invocation import command_line
from meshbench_analysis.experiments import Experiment
from meshbench_analysis.findings import Rule, grouped
from meshbench_analysis.outcomes import OutcomeTable
from meshbench_analysis.report.writing import Report
from meshbench_analysis.scorecard import GAP, PARTLY_FAILED, Scorecard, scorecard
from meshbench_analysis.standings import Standing
from meshbench_analysis.text import MARK, counted, distinct, listed, one_line

_MOST_FAILURES = 5
_MOST_VERDICTS = 8
_MOST_TABLES = 3


def print_report(report: Report, console: Console, said: Container[str] | None = None) -> None:
    """`said` has the notices of a run that has just printed them, and its failures with them."""
    analysis, conclusions = report.analysis, report.conclusions
    card = scorecard(analysis, conclusions.standings, console.width)
    tables = [_outcomes(each, console) for each in conclusions.overviews[:_MOST_TABLES]]
    for table in [_table(card, console), *tables] if card.rows else tables:
        console.print()
        console.print(table)
    console.print()
    lines = [*_verdicts(conclusions.standings), *_remarks(card, analysis.ranked)]
    lines += _failures(analysis.experiments) if said is None else []
    for line in lines:
        console.print(_text(line, console))
    for warning in distinct(each for one in analysis.campaigns for each in one.warnings):
        if warning not in (said or ()):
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


def _table(card: Scorecard, console: Console) -> Table:
    columns = [*card.columns, *filter(None, [card.failures])]
    (first, _), *others = card.rows.items()
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, GAP))
    corner = _text("" if others else str(first), console)
    table.add_column(corner, max_width=card.name_width, overflow="fold")
    for column in columns:
        heading = Text("\n").join(_text(line, console) for line in column.heading)
        table.add_column(heading, justify="right", overflow="fold")
    for condition, rows in card.rows.items():
        if others:
            table.add_row(_text(f"{condition}:", console, "bold"))
        for row in rows:
            entries = [column.entries.get((condition, row), "") for column in columns]
            texts = [_text(each, console, "" if each[:1].isdigit() else "red") for each in entries]
            table.add_row(_text(row.title, console), *texts)
    return table


def _outcomes(outcomes: OutcomeTable, console: Console) -> Table:
    """Each entry is whole if there is room for that."""
    columns = zip(*outcomes.entries, strict=True)
    widths = [GAP + max(len(str(each or "")) for each in column) for column in columns]
    has_room = max(len(row.title) for row in outcomes.rows) + sum(widths) <= console.width
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, GAP))
    table.add_column(_text(outcomes.subtitle, console), overflow="fold")
    for heading, _ in outcomes.columns:
        table.add_column(_text(heading, console), overflow="fold")
    for row, entries in zip(outcomes.rows, outcomes.entries, strict=True):
        words = ((str(each) if has_room else each.brief) if each else "" for each in entries)
        texts = (_text(each, console) for each in words)
        table.add_row(_text(row.title, console), *texts)
    return table


def _verdicts(standings: Sequence[Standing]) -> Iterator[str]:
    is_one_network = len({each.condition for each in standings}) == 1

    def name(each: Standing) -> str:
        return each.title if is_one_network else f"{each.title}, {each.condition}"

    different = [each for each in standings if each.differences]
    for each in different[:_MOST_VERDICTS]:
        yield f"{name(each)}: {each.summary}"
    if len(different) > _MOST_VERDICTS:
        yield f"The report has the differences in {len(different) - _MOST_VERDICTS} more."
    if alike := [name(each) for each in standings if each.judgements and not each.differences]:
        where = "; ".join(alike) if len(alike) <= _MOST_VERDICTS else f"{len(alike)} comparisons"
        yield f"{where}: No two can be told apart."
    if any(each.lacks_starts for each in standings):
        others = "The rest had" if different or alike else "This run had"
        yield f"{others} too few starts to compare: one start gives a value, but no order."


def _remarks(card: Scorecard, experiments: Sequence[Experiment]) -> Iterator[str]:
    if any(
        text.startswith(PARTLY_FAILED) for each in card.columns for text in each.entries.values()
    ):
        yield f"{PARTLY_FAILED} marks a median that lacks some of its trials."
    if card.left_out:
        yield f"Only the report has room for {listed(card.left_out)}."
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
        if not trials[0].ok and not trials[0].metrics
    ]
    for title, trials in failures[:_MOST_FAILURES]:
        links, outcome = ", ".join(distinct(each.link for each in trials)), trials[0].outcome
        yield f"{title} ({links}) {outcome.status}: {outcome.reason}"
    if more := sum(len(trials) for _, trials in failures[_MOST_FAILURES:]):
        yield f"The report has {counted(more, 'more trial')} without a value."
