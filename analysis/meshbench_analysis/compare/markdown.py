"""A comparison as Markdown, padded so that it reads in a terminal too."""

import statistics
from collections import Counter
from collections.abc import Container, Sequence

from meshbench.results.trial import DEFAULT_TUNING, Cell
from meshbench_analysis.campaign import Observation, absence_of
from meshbench_analysis.compare import Comparison
from meshbench_analysis.compare.verdicts import RISK, Judgement, Verdict
from meshbench_analysis.tables import markdown_text
from meshbench_analysis.text import counted, metric_info, with_unit

_HEADER = ("Cell", "Metric", "Before", "After", "Ratio", "Interval", "Verdict")
_MOST_UNMATCHED = 20


def comparison_markdown(comparison: Comparison) -> str:
    judgements = sorted(comparison.judgements, key=lambda j: list(Verdict).index(j.verdict))
    counts = Counter(each.verdict for each in judgements)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    notes = [
        f"{_name(each.pair.cell)}, {each.pair.metric}: {each.note}"
        for each in judgements
        if each.note
    ]
    parts = [
        f"## {_headline(counts)}",
        f"Before: {markdown_text(comparison.before.title)}. "
        f"After: {markdown_text(comparison.after.title)}.",
        f"{tally.capitalize()}, at a threshold of {comparison.threshold * 100:g}%.",
        _table(_HEADER, [_row(each) for each in judgements], numeric=range(2, 6)),
        _bullets(notes),
        "Before and after are medians. The ratio is after over before, of geometric means. "
        f"The intervals hold for all {counted(len(judgements), 'row')} together, "
        f"with {1 - RISK:.0%} confidence.",
    ]
    if comparison.unmatched:
        lines = [f"{_name(cell)}: only {side}" for cell, side in comparison.unmatched]
        more = [f"and {len(lines) - _MOST_UNMATCHED} more"] * (len(lines) > _MOST_UNMATCHED)
        parts += ["### Not compared", _bullets([*lines[:_MOST_UNMATCHED], *more])]
    parts.append("### What else differed")
    if comparison.differences:
        parts.append(_table(("", "Before", "After"), comparison.differences))
    else:
        parts.append("Nothing that is recorded.")
    parts.append(_bullets(comparison.warnings))
    return "\n\n".join(filter(None, parts)) + "\n"


def _headline(counts: Counter[Verdict]) -> str:
    if counts[Verdict.WORSE]:
        return counted(counts[Verdict.WORSE], "regression")
    if set(counts) == {Verdict.INCONCLUSIVE}:
        return "Inconclusive"
    return "No regression found"


def _row(judgement: Judgement) -> tuple[str, ...]:
    pair, ratio = judgement.pair, judgement.ratio
    return (
        _name(pair.cell),
        pair.metric,
        _median(pair.before, pair.metric),
        _median(pair.after, pair.metric),
        str(ratio or ""),
        ratio.interval if ratio else "",
        judgement.verdict.upper() if judgement.verdict is Verdict.WORSE else judgement.verdict,
    )


def _median(trials: Sequence[Observation], metric: str) -> str:
    if values := [each.metrics[metric] for each in trials if metric in each.metrics]:
        return f"{with_unit(statistics.median(values), metric_info(metric).unit)} (n={len(values)})"
    return absence_of(trials)


def _name(cell: Cell) -> str:
    return ", ".join(part for part in cell if part not in ("", DEFAULT_TUNING))


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)


def _table(
    header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Container[int] = ()
) -> str:
    lines = [[markdown_text(text) for text in line] for line in (header, *rows)]
    widths = [max(4, *map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * (width - 1) + (":" if n in numeric else "-") for n, width in enumerate(widths)]

    def padded(line: Sequence[str]) -> str:
        texts = (
            text.rjust(widths[n]) if n in numeric else text.ljust(widths[n])
            for n, text in enumerate(line)
        )
        return f"| {' | '.join(texts)} |"

    return "\n".join(map(padded, [lines[0], rule, *lines[1:]]))
