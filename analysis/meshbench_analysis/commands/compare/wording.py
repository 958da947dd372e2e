"""What a comparison says, for a pull request."""

from collections import Counter
from collections.abc import Sequence
from statistics import mode

from meshbench.model.metrics import metric_info
from meshbench_analysis.commands.compare.comparison import ComparedRow, Comparison
from meshbench_analysis.data.text import counted, distinct, listed, with_unit
from meshbench_analysis.data.trials import Observation, absence_of, grouped, over
from meshbench_analysis.render.markdown import markdown_list, markdown_table, markdown_text
from meshbench_analysis.stats.pairs import RISK, Verdict
from meshbench_analysis.stats.values import shift_between

_HEADER = ("Cell", "Metric", "Before", "After", "Ratio", "Interval", "Verdict")
_MOST_UNMATCHED = 20


def comparison_markdown(comparison: Comparison) -> str:
    rows = sorted(comparison.lines, key=lambda row: list(Verdict).index(row.result.verdict))
    counts = Counter(row.result.verdict for row in rows)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    alike = grouped((row for row in rows if _note(row)), lambda row: (row.cell, _note(row)))
    notes = [
        f"{cell}, {listed([row.pair.metric for row in own])}: {note}"
        for (cell, note), own in alike.items()
    ]
    parts = [
        f"## {_headline(counts, sum(side == 'before' for _, side in comparison.unmatched))}",
        f"Before: {markdown_text(comparison.before.title)}. "
        f"After: {markdown_text(comparison.after.title)}.",
        f"{tally.capitalize()}, at a threshold of {comparison.threshold * 100:g}%.",
        markdown_table(_HEADER, [_row(row) for row in rows], numeric=range(2, 6)),
        markdown_list(notes),
        "Before and after are geometric means over the starts, on the links that both have, and "
        "the ratio is after over before. "
        f"The intervals hold for all {counted(len(rows), 'row')} together, "
        f"with {1 - RISK:.0%} confidence.",
        _advice(comparison),
    ]
    if comparison.unmatched:
        lines = [f"{cell}: only {side}" for cell, side in comparison.unmatched]
        more = [f"and {len(lines) - _MOST_UNMATCHED} more"] if len(lines) > _MOST_UNMATCHED else []
        parts += ["### Not compared", markdown_list([*lines[:_MOST_UNMATCHED], *more])]
    parts.append("### What else differed")
    if comparison.differences:
        parts.append(markdown_table(("", "Before", "After"), comparison.differences))
    else:
        parts.append("Nothing that is recorded.")
    parts.append(markdown_list(comparison.warnings))
    return "\n\n".join(filter(None, parts)) + "\n"


def _headline(counts: Counter[Verdict], lost_cells: int) -> str:
    if counts[Verdict.WORSE]:
        return counted(counts[Verdict.WORSE], "regression")
    if undecided := counts[Verdict.INCONCLUSIVE]:
        return f"Undecided: {undecided} of {counted(counts.total(), 'row')} may hide a regression"
    if lost_cells:
        return f"Undecided: the side after lacks {counted(lost_cells, 'cell')}"
    return "No regression found"


def _advice(comparison: Comparison) -> str:
    """How many starts would decide the rows that noise leaves open."""
    gap = max(2 * comparison.threshold, 0.02)
    wanted = [
        starts
        for result in (line.result for line in comparison.lines if not line.pair.drift)
        if result.verdict is Verdict.INCONCLUSIVE and (shift := result.shift) and shift.error
        if (starts := shift.starts_to_show(gap, result.risk)) > min(shift.starts)
    ]
    most = max(wanted, default=0)
    return f"Measuring with `--repeats {most}` would show a change of {gap:.0%}." if most else ""


def _row(line: ComparedRow) -> tuple[str, ...]:
    pair, shift, ratio = line.pair, line.result.shift, line.result.ratio
    verdict = line.result.verdict
    sides = [_alone(each, pair.metric) for each in (pair.before, pair.after)]
    if shift:
        sides = [_mean(*each, pair.metric) for each in zip(shift.means, shift.starts, strict=True)]
    change = (str(ratio), ratio.interval) if ratio else ("", "")
    return (str(line.cell), pair.metric, *sides, *change, verdict.replace("worse", "WORSE"))


def _alone(trials: Sequence[Observation], metric: str) -> str:
    """A side that has nothing to be held against."""
    if not (valued := [trial for trial in trials if trial.counts and metric in trial.metrics]):
        return over(trials, metric) or absence_of(trials)
    path = mode(trial.apart for trial in valued)
    valued = [trial for trial in valued if trial.apart == path]
    own = shift_between(valued, valued, metric)
    assert own
    return _mean(own.means[0], own.starts[0], metric)


def _mean(value: float, starts: int, metric: str) -> str:
    return f"{with_unit(value, metric_info(metric).unit)} ({counted(starts, 'start')})"


def _note(line: ComparedRow) -> str:
    parts, shift = [line.result.why], line.result.shift
    if shift and not shift.logarithmic:
        parts.append("zeros have no ratio, so these are plain means")
    for side, trials in (("before", line.pair.before), ("after", line.pair.after)):
        if crowded := [trial.crowded_by for trial in trials if trial.ok and trial.crowded_by]:
            parts.append(f"{side}, {counted(len(crowded), 'trial')} left out ({crowded[0]})")
        if failed := [trial for trial in trials if not trial.ok]:
            reason = failed[0].ending[:130]
            parts.append(f"{side}, {len(failed)} of {len(trials)} trials have no value ({reason})")
        if retried := {trial.start for trial in trials if trial.failed_starts}:
            parts.append(f"{side}, {counted(len(retried), 'start')} had to be tried again")
        if paths := Counter(trial.found_path for trial in trials if trial.ok and trial.nat):
            parts.append(f"{side}, {listed([f'{n} {path}' for path, n in paths.items()])}")
    return "; ".join(distinct(parts))
