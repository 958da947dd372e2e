"""Recovery after events: a table of downtimes, and for each event a lane for each VPN."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from meshbench.model.trial import DIRECT, RELAYED
from meshbench.workloads.support.disruptions import STRIKES
from meshbench_analysis.campaign import Observation
from meshbench_analysis.experiments import Analysis, CellResult, by_name
from meshbench_analysis.grid import Row
from meshbench_analysis.outcomes import Grade, OutcomeTable, Tile
from meshbench_analysis.studies.grouping import Common, tables_of
from meshbench_analysis.text import distinct, labels, seconds_text, slug
from meshbench_analysis.tidy import over

_WITHIN_A_TABLE = ("event", "duration", "mtu", "nat", "path")
QUICK_SECONDS = 5
_LEGEND = (
    "Each entry gives the median time without replies, in how many trials the replies came back, "
    "in how many the TCP connection lived on, and the path before and after. "
    "A path that ends relayed may be so in one direction only. "
    f"A full circle is a median under {QUICK_SECONDS} s with every trial back."
)

Spell = tuple[float, float, int]  # from, until, and the path's state


@dataclass(frozen=True)
class EventTimeline:
    name: str
    title: str
    subtitle: str
    notes: tuple[str, ...]
    zero: str  # what the time is counted from
    lanes: dict[Row, list[list[Spell]]]  # the spells of each trial
    words: dict[Row, str]


@dataclass(frozen=True)
class Recoveries:
    table: OutcomeTable
    timelines: list[EventTimeline]


def recoveries(analysis: Analysis) -> list[Recoveries]:
    tables = tables_of(analysis, "recovery", _WITHIN_A_TABLE)
    return [
        _recoveries(where, slug(f"recovery-{where.name}") if len(tables) > 1 else "recovery", table)
        for where, table in tables.items()
    ]


def _recoveries(where: Common, name: str, table: dict[Row, list[CellResult]]) -> Recoveries:
    events: dict[tuple[str, str], dict[Row, list[CellResult]]] = {}
    for row, cell in ((one, each) for one in table for each in table[one]):
        own = {k: v for k, v in cell.trials[0].unusual.items() if k in ("duration", "mtu")}
        kinds = " / ".join(distinct(cell.trials[0].nat.split("/")))
        column = (cell.trials[0].parameters["event"], ", ".join(distinct([*labels(own), kinds])))
        events.setdefault(column, {}).setdefault(row, []).append(cell)
    order = distinct([*STRIKES, *(event for event, _ in events)])
    columns = sorted(events, key=lambda column: (order.index(column[0]), column))
    rows = sorted(table, key=by_name)
    entries = {(r, c): downtime_of(cells) for c in columns for r, cells in events[c].items()}
    downtimes = OutcomeTable(
        name=f"{name}-downtimes",
        title="How long each VPN is down when the network changes",
        subtitle=where.name,
        corner="VPN",
        rows=rows,
        columns=columns,
        entries=[[entries.get((row, column)) for column in columns] for row in rows],
        legend=where.before(_LEGEND),
    )
    timelines = []
    for column in columns:
        event, detail = column
        is_only = sum(each[0] == event for each in columns) == 1
        present = [row for row in rows if row in events[column]]
        timeline = EventTimeline(
            name=slug(f"{name}-{event}-{'' if is_only else detail}-timeline"),
            title=f"Replies around the event {event}",
            subtitle=", ".join(distinct([where.name, detail])),
            notes=where.notes,
            zero="the link's return" if event == "outage" else "the event",
            lanes={row: _lane(events[column][row]) for row in present},
            words={row: entries[row, column].word for row in present},
        )
        timelines += [timeline] if any(timeline.lanes.values()) else []
    return Recoveries(downtimes, timelines)


def downtime_of(cells: Sequence[CellResult]) -> Tile:
    """Trials that began on different paths are never pooled: the rarer path's are only counted."""
    cell = max(cells, key=lambda each: sum(trial.ok for trial in each.trials))
    trials = [each for each in cell.trials if each.ok]
    others = Counter(
        f"{each.path} before" if each.ok else str(each.outcome.status)
        for one in cells
        for each in one.trials
        if one is not cell or not each.ok
    )
    if not trials:
        word, count = others.most_common(1)[0]
        grade: Grade = "bad" if word in ("unreachable", "stalled") else "unknown"
        return Tile(grade, word, f"{count} of {others.total()}", anchor=cell.anchor)
    median = statistics.median(each.value_or_infinity("downtime") or 0 for each in trials)
    back, lived = (sum(each.metrics[name] for each in trials) for name in ("recovered", "survived"))
    is_quick = median < QUICK_SECONDS and back == len(trials)
    return Tile(
        grade="bad" if median == math.inf else "good" if is_quick else "fair",
        word=over(trials, "downtime") if median == math.inf else seconds_text(median),
        detail=f"back {back:g} of {len(trials)}, TCP {lived:g}",
        rest=", ".join([_paths(trials), *(f"{n} {word}" for word, n in others.items())]),
        anchor=cell.anchor,
        tally=f"{back:g}/{len(trials)}" if 0 < back < len(trials) else "",
        seconds=None if median == math.inf else median,
    )


def _paths(trials: Sequence[Observation]) -> str:
    ends = [each.metrics["direct_after"] for each in trials if "direct_after" in each.metrics]
    after = distinct(DIRECT if each else RELAYED for each in sorted(ends, reverse=True))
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
