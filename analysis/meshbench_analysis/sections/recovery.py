"""Recovery after events: a table of downtimes, and for each event a lane for each VPN."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from meshbench.model.trial import DIRECT, RELAYED
from meshbench.workloads.events.base import EventOptions
from meshbench.workloads.events.registry import STRIKES
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.experiments import Analysis, CellResult
from meshbench_analysis.data.rows import Row, by_name
from meshbench_analysis.data.text import distinct, labels, seconds_text, slug
from meshbench_analysis.data.trials import Observation, grouped, over
from meshbench_analysis.render.figures.lanes import EventTimeline, Spell, lanes
from meshbench_analysis.render.figures.render import Picture
from meshbench_analysis.render.page import Fold, Part, Section
from meshbench_analysis.render.table import Entry, Heading, Kind, Table
from meshbench_analysis.sections.outcomes import Common, aside, outcome_section, tables_of
from meshbench_analysis.stats.conclusions import Conclusions

_WITHIN_A_TABLE = ("event", "nat", "path", *EventOptions.model_fields)
QUICK_SECONDS = 5
_LEGEND = (
    "Each entry gives the median time without replies, in how many trials the replies came back, "
    "in how many the TCP connection lived on, and the path before and after. "
    "A path that ends relayed may be so in one direction only. "
    f"A full circle is a median under {QUICK_SECONDS} s with every trial back."
)


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    found = recoveries(analysis)
    parts = [part for table, folds in found for part in (table, *folds)]
    if found:
        yield outcome_section("recovery", "When the network changes", parts, [t for t, _ in found])


def recoveries(analysis: Analysis) -> list[tuple[Table, list[Part]]]:
    """Each table of downtimes, with the timelines of its events."""
    tables = tables_of(analysis, "recovery", _WITHIN_A_TABLE)
    return [
        _recoveries(where, slug(f"recovery-{where.name}") if len(tables) > 1 else "recovery", table)
        for where, table in tables.items()
    ]


def _recoveries(
    where: Common, name: str, table: dict[Row, list[CellResult]]
) -> tuple[Table, list[Part]]:
    cells = {row: grouped(table[row], _heading) for row in sorted(table, key=by_name)}
    found = {column for own in cells.values() for column in own}
    order = distinct([*STRIKES, *sorted(column.title for column in found)])
    columns = sorted(found, key=lambda column: (order.index(column.title), column.under))
    downtimes = {row: {c: downtime_of(own[c]) for c in own} for row, own in cells.items()}
    entries = {row: list(map(own.get, columns)) for row, own in downtimes.items()}
    folds: list[Part] = []
    for column in columns:
        own = {row: cells[row][column] for row in cells if column in cells[row]}
        subtitle = ", ".join(distinct([where.name, column.under]))
        title = f"Replies around the event {column.title}"
        timeline = EventTimeline(
            Table(title, rows=[*own], subtitle=subtitle, notes=where.notes),
            zero="the link's return" if column.title == "outage" else "the event",
            lanes=list(map(_lane, own.values())),
            words=[downtimes[row][column].text for row in own],
        )
        is_only = sum(other.title == column.title for other in columns) == 1
        stem = slug(f"{name}-{column.title}-{'' if is_only else column.under}-timeline")
        picture = Picture(stem, partial(lanes, timeline), f"{title}. The table has its figures.")
        if any(timeline.lanes):
            folds.append(Fold(title, [picture], subtitle, is_open=not folds))
    title = "How long each VPN is down when the network changes"
    return where.table(f"{name}-downtimes", title, columns, entries, _LEGEND), folds


def _heading(cell: CellResult) -> Heading:
    trial = cell.trials[0]
    own = {name: text for name, text in trial.unusual.items() if name in EventOptions.model_fields}
    kinds = " / ".join(distinct(trial.nat.split("/")))
    return Heading(trial.parameters["event"], ", ".join(distinct([*labels(own), kinds])))


def usual_path(cells: Sequence[CellResult]) -> CellResult:
    """Among the parts of one planned cell."""
    return max(cells, key=lambda cell: sum(1 + trial.counts for trial in cell.trials if trial.ok))


def downtime_of(cells: Sequence[CellResult]) -> Entry:
    """Trials that began on different paths are never pooled: the rarer path's are only counted."""
    cell, every = usual_path(cells), [trial for own in cells for trial in own.trials]
    trials = [trial for trial in cell.trials if trial.ok and not aside(trial, cell.trials)]
    others = Counter(
        aside(trial, every) or (f"{trial.path} before" if trial.ok else trial.status)
        for trial in every
        if not any(trial is counted for counted in trials)
    )
    failed = sum(not trial.ok for trial in every)
    if not trials:
        word, count = others.most_common(1)[0]
        kind: Kind = "bad" if word in ("unreachable", "stalled") else "unknown"
        return Entry(word, f"{count} of {others.total()}", kind, trials=cell.anchor)
    median = statistics.median(trial.reading("downtime") or 0 for trial in trials)
    back, lived = (sum(t.metrics[name] for t in trials) for name in ("recovered", "survived"))
    tally = f" {back:g}/{len(trials)}" if 0 < back < len(trials) else ""
    is_quick = median < QUICK_SECONDS and back == len(trials)
    word = over(trials, "downtime") if median == math.inf else seconds_text(median)
    return Entry(
        word,
        f"back {back:g} of {len(trials)}, TCP {lived:g}",
        "bad" if median == math.inf else "good" if is_quick else "fair",
        Estimate(None if median == math.inf else median, failed=failed, unavailable=word),
        cell.anchor,
        rest=", ".join([_paths(trials), *(f"{n} {word}" for word, n in others.items())]),
        short=word.replace("over ", ">") + tally,
    )


def _paths(trials: Sequence[Observation]) -> str:
    ends = [trial.metrics["direct_after"] for trial in trials if "direct_after" in trial.metrics]
    after = distinct(DIRECT if end else RELAYED for end in sorted(ends, reverse=True))
    before = trials[0].path
    return before if after in ([], [before]) else f"{before} → {' or '.join(after)}"


def _lane(cells: Sequence[CellResult]) -> list[list[Spell]]:
    return [
        [(a[0], b[0], int(a[1])) for a, b in pairwise(curve.points.tolist())]
        for cell in cells
        for trial in cell.trials
        for curve in trial.curves
        if curve.metric == "path_state"
    ]
