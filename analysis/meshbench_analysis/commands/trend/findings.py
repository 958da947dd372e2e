"""What a trend says. It gives the all-clear only for cells that have the evidence for it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from meshbench_analysis.commands.trend.histories import History
from meshbench_analysis.data.text import counted, distinct, listed
from meshbench_analysis.stats.changes import FEWEST_RUNS

_ALL_CLEAR = "No lasting change stands out from the scatter between these runs."


def findings(found: Sequence[History], runs: Sequence[str], lacks_runs: bool = False) -> list[str]:
    said = [(history, [*_changes(history, runs), *_gaps(history, runs)]) for history in found]
    lines = distinct(f"{h.cell.vpn}, {h.where}: {text}." for h, texts in said for text in texts)
    if len(runs) < 2 * FEWEST_RUNS:
        return [*lines, f"It takes {FEWEST_RUNS} runs on each side to call a change lasting."]
    steady = {h.cell for h in found} - {h.cell for h, texts in said if texts}
    if lacks_runs:
        lines.append("Some runs could not be read, and may hide a change.")
    elif lines and steady:
        lines.append(f"The level holds in {counted(len(steady), 'other cell')}.")
    return lines or [_ALL_CLEAR]


def _changes(history: History, runs: Sequence[str]) -> Iterator[str]:
    for moment, change in history.changes.items():
        run = f"{runs[moment.run]} ({moment.version or 'no version'})"
        way, size = history.direction(change), f"{history.metric} at {change.factor - 1:+.0%}"
        if change.kind == "step":
            yield f"{way} from {run} on, with {size}"
        elif change.kind == "drift":
            rate = change.factor ** (1 / (history.moments[-1].run - moment.run + 1)) - 1
            yield f"drifts {way} from {run} on, by {rate:+.1%} a run, with {size} by now"
        else:
            yield f"{way} in {run}, with {size}. One run cannot show whether that lasts"
    moments = [moment for moment in history.moments if moment.path]
    if turns := [(old, new) for old, new in pairwise(moments) if old.path != new.path]:
        old, new = turns[-1]
        often = f", and has changed {len(turns)} times" if turns[1:] else ""
        yield f"the path was {old.path}, is {new.path} from {runs[new.run]} on{often}"


def _gaps(history: History, runs: Sequence[str]) -> Iterator[str]:
    *earlier, newest = moments = history.moments
    lost = list(takewhile(lambda moment: moment.value is None, reversed(moments)))
    if lost:
        what = history.metric if lost[0].absence == "unavailable" else "value"
        yield f"no {what} from {runs[lost[-1].run]} on ({lost[0].absence})"
    elif newest.failures > max((moment.failures for moment in earlier), default=0):
        yield f"{counted(newest.failures, 'trial')} went badly in {runs[-1]}, more than ever before"
    absences = Counter(m.absence for m in moments[: len(moments) - len(lost)] if m.value is None)
    if absences:
        yield f"{counted(absences.total(), 'run')} left out ({listed([*absences])})"
    count = sum(moment.value is not None for moment in moments)
    if not lost and count < 2 * FEWEST_RUNS <= len(runs):
        yield f"a value in only {count} of {len(runs)} runs, which is too few to show a change"
