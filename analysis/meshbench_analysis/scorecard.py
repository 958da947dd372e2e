"""A run on one screen: a row for each VPN, and a column for each headline metric."""

from collections.abc import Sequence
from dataclasses import dataclass

from meshbench.model.metrics import metric_info
from meshbench_analysis.experiments import Analysis, Condition, Experiment, by_name
from meshbench_analysis.grid import Row
from meshbench_analysis.standings import Standing
from meshbench_analysis.text import WORKLOAD_TITLES, distinct, labels, number

PARTLY_FAILED = "!"
GAP = 2  # between columns

_SHORT_TITLES = {
    "parallel": "Parallel",
    "loaded-latency": "Loaded",
    "rist": "RIST",
    "nix-cache": "Nix",
    "throughput_per_core": "Per core",
    "vpn_memory": "Memory",
}
_LONGEST_NAME = 22
_MOST_LINES = 50


@dataclass(frozen=True)
class Column:
    title: str  # in sentences
    heading: list[str]
    entries: dict[tuple[Condition, Row], str]
    standings: list[Standing]

    @property
    def width(self) -> int:
        return max(map(len, [*self.heading, *self.entries.values()]))


@dataclass(frozen=True)
class Scorecard:
    rows: dict[Condition, list[Row]]
    name_width: int
    columns: list[Column]
    failures: Column | None
    left_out: list[str]  # what does not fit


def scorecard(analysis: Analysis, standings: Sequence[Standing], width: int) -> Scorecard:
    """Where not all columns fit, those that support a comparison come first."""
    every = _rows(analysis.ranked)
    rows: dict[Condition, list[Row]] = {}
    for condition, own in every.items():
        if rows and sum(len(each) + 1 for each in (*rows.values(), own)) > _MOST_LINES:
            break
        rows[condition] = own
    names = [f"{each}:" for each in rows] + [row.title for own in rows.values() for row in own]
    name_width = min(_LONGEST_NAME, max(map(len, names), default=0))
    failures = _failures(analysis.ranked, rows)
    room = width - name_width - (failures.width + GAP if failures else 0)
    columns: list[Column] = []
    left_out = []
    for column in _columns(analysis, [each for each in standings if each.condition in rows]):
        room -= column.width + GAP
        if room >= 0 or not columns:
            columns.append(column)
        else:
            left_out.append(column.title)
    if len(rows) < len(every):
        left_out.append(f"{len(every) - len(rows)} more networks")
    shown = {column.title for column in columns}
    left_out = [title if title not in shown else f"more of {title}" for title in left_out]
    return Scorecard(rows, name_width, columns, failures, distinct(left_out))


def _rows(experiments: Sequence[Experiment]) -> dict[Condition, list[Row]]:
    cells = {key for experiment in experiments for key in experiment.cells}
    return {
        condition: sorted({row for row, each in cells if each == condition}, key=by_name)
        for condition in sorted({each for _, each in cells}, key=lambda each: each.place)
    }


def _columns(analysis: Analysis, standings: Sequence[Standing]) -> list[Column]:
    groups: dict[tuple[str, str], list[Standing]] = {}
    for each in standings:
        groups.setdefault((each.experiment.name, each.metric), []).append(each)
    firsts = {each.experiment.workload: each.experiment for each in reversed(standings)}

    def urgency(group: list[Standing]) -> tuple[bool, ...]:
        is_first = group[0].experiment is firsts[group[0].experiment.workload]
        return (not is_first, not any(each.judgements for each in group), not group[0].is_headline)

    ordered = sorted(groups.values(), key=urgency)
    return [_column(group, analysis.shared_settings) for group in ordered]


def _column(standings: list[Standing], shared_settings: Sequence[str]) -> Column:
    first = standings[0]
    experiment, workload = first.experiment, first.experiment.workload
    title = WORKLOAD_TITLES.get(workload, workload)
    name = _SHORT_TITLES.get(workload if first.is_headline else first.metric, title)
    settings = [each for each in labels(experiment.unusual) if each not in shared_settings]
    unit = metric_info(first.metric).unit.removesuffix("/core")
    entries = {}
    for standing in standings:
        for place in standing.places:
            estimate, trials = place.estimate, place.cell.trials
            if estimate.value is not None:
                text = PARTLY_FAILED * bool(estimate.failed) + number(estimate.value)
            elif estimate.crossed:
                statuses = distinct(each.outcome.status for each in trials)
                text = statuses[0] if len(statuses) == 1 else "failed"
            else:
                text = "unknown"
            entries[standing.condition, place.row] = text
    return Column(title, [name, *settings, unit], entries, standings)


def _failures(experiments: Sequence[Experiment], rows: dict[Condition, list[Row]]) -> Column | None:
    """Of all of a row's trials, so that a column which does not fit hides none."""
    entries = {}
    for condition, own in rows.items():
        for row in own:
            cells = filter(None, (each.cells.get((row, condition)) for each in experiments))
            counted = [trial.ok for cell in cells for trial in cell.trials]
            if not all(counted):
                entries[condition, row] = f"{counted.count(False)} of {len(counted)}"
    return Column("Failures", ["No value", "trials"], entries, []) if entries else None
