"""The tidy tables that everything else is computed from."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence

import pandas as pd

from meshbench.model.intervals import spread_over_starts
from meshbench.model.metrics import METRICS, metric_info
from meshbench.model.trial import CellKey
from meshbench.workloads.registry import headline_metric
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import FIELDS, Cell
from meshbench_analysis.data.estimates import interval_kind
from meshbench_analysis.data.findings import Finding
from meshbench_analysis.data.text import distinct
from meshbench_analysis.data.trials import Observation, Trials, grouped, over

CELL = list(CellKey._fields)
TRIAL = [*CELL, "source", "target", "repeat"]
SAMPLE_COLUMNS = [
    *TRIAL, "status", "metric", "value", "unit", "reason", "notes", "run", "file", "start",
    "nat", "path",
]  # fmt: skip
SUMMARY_COLUMNS = [
    *CELL, "metric", "n", "failed", "median", "low", "high", "unit", "interval", "note", "run",
    "starts",
]  # fmt: skip
SERIES_COLUMNS = [*TRIAL, "metric", "label", "seconds", "value", "unit", "run"]

Findings = Mapping[Cell, Sequence[Finding]]


def samples_table(campaign: Campaign, findings: Findings) -> pd.DataFrame:
    """A row for each metric of a trial that is ok, and one without a value for any other."""
    rows: list[tuple[object, ...]] = []
    for trial in campaign.observations:
        key = (*_trial_key(trial), str(trial.outcome.status))
        where = (
            campaign.name,
            trial.files[-1] if trial.files else "",
            trial.start,
            trial.nat,
            trial.path,
        )
        reason = trial.outcome.reason
        if not trial.ok:
            rows.append((*key, "", None, "", reason, "; ".join(trial.notes), *where))
        notes = "; ".join([*map(str, findings[trial.cell_on_path]), *notes_of(trial)])
        rows += [
            (*key, metric, value, metric_info(metric).unit, reason, notes, *where)
            for metric, value in trial.metrics.items()
        ]
        rows += [
            (*key, metric, None, metric_info(metric).unit, over([trial], metric), notes, *where)
            for metric in trial.bounded
        ]
    return pd.DataFrame(rows, columns=SAMPLE_COLUMNS).astype({"value": float})


def summary_table(campaign: Campaign, findings: Findings) -> pd.DataFrame:
    """A row for each cell and metric. A cell whose trials all failed has its siblings' metrics."""
    siblings = grouped(campaign.observations, lambda trial: trial.cell_on_path.without(*FIELDS))
    expected = {kind: _metrics_of(trials) for kind, trials in siblings.items()}
    cells = grouped(campaign.observations, lambda trial: trial.cell_on_path)
    rows = [
        (*cell.key, metric, sum(not t.ok for t in trials), _note(trials, metric, findings[cell]))
        for cell, trials in cells.items()
        for metric in _metrics_of(trials)
        or expected[cell.without(*FIELDS)]
        or [headline_metric(cell.workload, [])]
    ]
    table = pd.DataFrame(rows, columns=[*CELL, "metric", "failed", "note"])
    table = table.join(_spreads(campaign.observations), on=[*CELL, "metric"])
    table[["n", "starts"]] = table[["n", "starts"]].fillna(0).astype(int)
    table["unit"] = [metric_info(metric).unit for metric in table["metric"]]
    table["interval"] = table["starts"].map(interval_kind)
    return table.assign(run=campaign.name)[SUMMARY_COLUMNS]


def _spreads(trials: Trials) -> pd.DataFrame:
    """Where no value of a cell counts, the median is of the others, and rests on no start."""
    key = [*CELL, "metric"]
    rows = [
        (*cell, metric, trial.counts, (trial.start, trial.reading(metric)))
        for trial in trials
        for cell in [trial.cell_on_path.key]
        for metric in (*trial.metrics, *trial.bounded)
    ]
    values = pd.DataFrame(rows, columns=[*key, "counts", "sample"]).astype({"counts": bool})
    values = values[values["counts"] == values.groupby(key)["counts"].transform("any")]
    table = values.groupby(key).agg(n=("counts", "sum"), samples=("sample", list))
    spreads = [vars(spread_over_starts(samples)) for samples in table["samples"]]
    found = pd.DataFrame(spreads, table.index, ["median", "low", "high", "starts"], dtype=float)
    found.loc[table["n"] == 0, ["low", "high", "starts"]] = math.nan
    return found.replace([math.inf, -math.inf], math.nan).assign(n=table["n"])


def _note(trials: Trials, metric: str, findings: Sequence[Finding]) -> str:
    values = [value for trial in trials if (value := trial.value(metric)) is not None]
    notes = []
    if bounded := [trial for trial in trials if trial.counts and metric in trial.bounded]:
        notes.append(f"{over(bounded, metric)} in {len(bounded)} of {len(values)}")
    if values and metric_info(metric).yes_or_no:
        notes.append(f"{sum(values):g} of {len(values)}")
    reasons = distinct(trial.unavailable.get(metric, "") for trial in trials)
    notes += [*(f"unavailable: {reason}" for reason in reasons), *map(str, findings)]
    return "; ".join(
        [*notes, *(f"measured {m}" for m in distinct(t.method for t in trials if t.ok))]
    )


def series_rows(
    campaign: Campaign, metrics: Container[str] | None = None
) -> Iterator[tuple[object, ...]]:
    """Rows, not a table: a long run has millions of replies."""
    for trial in campaign.observations:
        for curve in (c for c in trial.curves if metrics is None or c.metric in metrics):
            key = (*_trial_key(trial), curve.metric, curve.label)
            unit = metric_info(curve.metric).unit
            for seconds, value in curve.points.tolist():
                yield (*key, seconds, value, unit, campaign.name)


def notes_of(trial: Observation) -> list[str]:
    metrics: dict[str, list[str]] = {}
    for metric, reason in trial.unavailable.items():
        metrics.setdefault(reason, []).append(metric)
    missing = [f"{', '.join(names)} unavailable: {reason}" for reason, names in metrics.items()]
    method = [f"measured {trial.method}"] if trial.ok and trial.method else []
    return [
        *trial.notes,
        *method,
        *(f"{name} {over([trial], name)}" for name in trial.bounded),
        *missing,
    ]


def in_usual_order(metrics: Sequence[str]) -> list[str]:
    usual = [name for name in METRICS if name in metrics]
    return distinct([*usual, *metrics])


def _trial_key(trial: Observation) -> tuple[object, ...]:
    return (*trial.cell_on_path.key, trial.trial.source, trial.trial.target, trial.trial.repeat)


def _metrics_of(trials: Trials) -> list[str]:
    return distinct(
        name for trial in trials for name in (*trial.metrics, *trial.bounded, *trial.unavailable)
    )
