"""What a comparison says, for a pull request."""

from collections import Counter
from collections.abc import Sequence

from meshbench.model.metrics import metric_info
from meshbench.model.trial import DEFAULT_TUNING, CellKey
from meshbench_analysis.campaign import Observation, absence_of
from meshbench_analysis.compare.comparison import ComparedRow, Comparison
from meshbench_analysis.evidence.values import shift_between
from meshbench_analysis.evidence.verdicts import RISK, Verdict
from meshbench_analysis.markdown import markdown_list, markdown_table, markdown_text
from meshbench_analysis.text import counted, distinct, with_unit

_HEADER = ("Cell", "Metric", "Before", "After", "Ratio", "Interval", "Verdict")
_MOST_UNMATCHED = 20


def comparison_markdown(comparison: Comparison) -> str:
    rows = sorted(comparison.lines, key=lambda row: list(Verdict).index(row.judgement.verdict))
    counts = Counter(each.judgement.verdict for each in rows)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    notes = [
        f"{_name(each.cell)}, {each.pair.metric}: {note}" for each in rows if (note := _note(each))
    ]
    parts = [
        f"## {_headline(counts)}",
        f"Before: {markdown_text(comparison.before.title)}. "
        f"After: {markdown_text(comparison.after.title)}.",
        f"{tally.capitalize()}, at a threshold of {comparison.threshold * 100:g}%.",
        markdown_table(_HEADER, [_row(each) for each in rows], numeric=range(2, 6)),
        markdown_list(notes),
        "Before and after are geometric means over the starts, on the links that both have, and "
        "the ratio is after over before. "
        f"The intervals hold for all {counted(len(rows), 'row')} together, "
        f"with {1 - RISK:.0%} confidence.",
        _advice(comparison),
    ]
    if comparison.unmatched:
        lines = [f"{_name(cell)}: only {side}" for cell, side in comparison.unmatched]
        more = [f"and {len(lines) - _MOST_UNMATCHED} more"] * (len(lines) > _MOST_UNMATCHED)
        parts += ["### Not compared", markdown_list([*lines[:_MOST_UNMATCHED], *more])]
    parts.append("### What else differed")
    if comparison.differences:
        parts.append(markdown_table(("", "Before", "After"), comparison.differences))
    else:
        parts.append("Nothing that is recorded.")
    parts.append(markdown_list(comparison.warnings))
    return "\n\n".join(filter(None, parts)) + "\n"


def _headline(counts: Counter[Verdict]) -> str:
    if counts[Verdict.WORSE]:
        return counted(counts[Verdict.WORSE], "regression")
    if undecided := counts[Verdict.INCONCLUSIVE]:
        return f"Undecided: {undecided} of {counted(counts.total(), 'row')} may hide a regression"
    return "No regression found"


def _advice(comparison: Comparison) -> str:
    """How many starts would decide the rows that noise leaves open."""
    gap = max(2 * comparison.threshold, 0.02)
    wanted = [
        starts
        for judgement in (each.judgement for each in comparison.lines if not each.pair.drift)
        if judgement.verdict is Verdict.INCONCLUSIVE and (shift := judgement.shift) and shift.error
        if (starts := shift.starts_to_show(gap, judgement.risk)) > min(shift.starts)
    ]
    advice = (
        f"Measuring with `--repeats {max(wanted, default=0)}` would show a change of {gap:.0%}."
    )
    return advice if wanted else ""


def _row(line: ComparedRow) -> tuple[str, ...]:
    pair, shift, ratio = line.pair, line.judgement.shift, line.judgement.ratio
    verdict = line.judgement.verdict
    sides = [_alone(each, pair.metric) for each in (pair.before, pair.after)]
    if shift:
        sides = [_mean(*each, pair.metric) for each in zip(shift.means, shift.starts, strict=True)]
    return (
        _name(line.cell),
        pair.metric,
        *sides,
        str(ratio or ""),
        ratio.interval if ratio else "",
        verdict.upper() if verdict is Verdict.WORSE else verdict,
    )


def _alone(trials: Sequence[Observation], metric: str) -> str:
    """A side that has nothing to be held against."""
    own = shift_between(trials, trials, metric)
    return _mean(own.means[0], own.starts[0], metric) if own else absence_of(trials)


def _mean(value: float, starts: int, metric: str) -> str:
    return f"{with_unit(value, metric_info(metric).unit)} ({counted(starts, 'start')})"


def _note(line: ComparedRow) -> str:
    parts, shift = [line.judgement.why], line.judgement.shift
    if shift and not shift.logarithmic:
        parts.append("zeros have no ratio, so these are plain means")
    for side, trials in (("before", line.pair.before), ("after", line.pair.after)):
        if crowded := [each.crowded_by for each in trials if each.ok and each.crowded_by]:
            parts.append(f"{side}, {counted(len(crowded), 'trial')} left out ({crowded[0]})")
        if failed := [each.outcome for each in trials if not each.ok]:
            reason = f"{failed[0].status}: {failed[0].reason[:120]}"
            parts.append(f"{side}, {len(failed)} of {len(trials)} trials have no value ({reason})")
    return "; ".join(distinct(parts))


def _name(cell: CellKey) -> str:
    return ", ".join(part for part in cell if part not in ("", DEFAULT_TUNING))
