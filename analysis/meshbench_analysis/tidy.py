"""The tidy tables that everything else is computed from."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import astuple

import pandas as pd

from meshbench.model.intervals import spread_over_starts
from meshbench.model.metrics import HEADLINE_METRICS, METRICS, metric_info
from meshbench.model.trial import CellKey
from meshbench_analysis.campaign import Campaign, Observation
from meshbench_analysis.findings import Finding, grouped
from meshbench_analysis.statistics import interval_kind
from meshbench_analysis.text import distinct

CELL = ["vpn", "profile", "tuning", "workload", "variant"]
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

Findings = Mapping[CellKey, Sequence[Finding]]


def samples_table(campaign: Campaign, findings: Findings) -> pd.DataFrame:
    """A row for each metric of a trial that is ok, and one without a value for any other."""
    rows: list[tuple[object, ...]] = []
    for each in campaign.observations:
        key = (*_trial_key(each), str(each.outcome.status))
        where = (
            campaign.name,
            each.files[-1] if each.files else "",
            each.start,
            each.nat,
            each.path,
        )
        reason = each.outcome.reason
        if not each.ok:
            rows.append((*key, "", None, "", reason, "; ".join(each.notes), *where))
        notes = "; ".join([*map(str, findings[each.trial.cell]), *notes_of(each)])
        rows += [
            (*key, metric, value, metric_info(metric).unit, reason, notes, *where)
            for metric, value in each.metrics.items()
        ]
        rows += [
            (*key, metric, None, metric_info(metric).unit, over([each], metric), notes, *where)
            for metric in each.bounded
        ]
    return pd.DataFrame(rows, columns=SAMPLE_COLUMNS).astype({"value": float})


def recorded_table(observations: Sequence[Observation]) -> pd.DataFrame:
    """Every value that the thesis's rules admit, whatever the trial's status."""
    rows = [
        (*_trial_key(each), each.ok, metric, value)
        for each in observations
        for metric, value in each.as_recorded.items()
    ]
    table = pd.DataFrame(rows, columns=[*TRIAL, "ok", "metric", "value"])
    return table.astype({"ok": bool, "value": float})


def summary_table(campaign: Campaign, findings: Findings) -> pd.DataFrame:
    """A row for each cell and metric. A cell whose trials all failed has its siblings' metrics."""
    siblings = grouped(campaign.observations, lambda each: each.trial.cell[3:])
    expected = {kind: _metrics_of(trials) for kind, trials in siblings.items()}
    rows = []
    for cell, trials in grouped(campaign.observations, lambda each: each.trial.cell).items():
        failed = sum(not each.ok for each in trials)
        fallback = HEADLINE_METRICS.get(trials[0].trial.workload, ("",))[:1]
        for metric in _metrics_of(trials) or expected[cell[3:]] or fallback:
            values = ((t.start, t.value_or_infinity(metric)) for t in trials)
            found = [(start, value) for start, value in values if value is not None]
            *spread, starts = astuple(spread_over_starts(found)) if found else (None, None, None, 0)
            reasons = distinct(each.unavailable.get(metric, "") for each in trials)
            notes = [*(f"unavailable: {reason}" for reason in reasons), *map(str, findings[cell])]
            notes += [f"measured {text}" for text in distinct(t.method for t in trials if t.ok)]
            if found and metric_info(metric).yes_or_no:
                notes.insert(0, f"{sum(value for _, value in found):g} of {len(found)}")
            if late := sum(metric in each.bounded for each in trials):
                notes.insert(0, f"{over(trials, metric)} in {late} of {len(found)}")
                spread = [None if each in (math.inf, -math.inf) else each for each in spread]
            described = (metric_info(metric).unit, interval_kind(starts), "; ".join(notes))
            counts = (len(found), failed)
            rows.append((*cell, metric, *counts, *spread, *described, campaign.name, starts))
    table = pd.DataFrame(rows, columns=SUMMARY_COLUMNS)
    return table.astype({"median": float, "low": float, "high": float})


def series_rows(
    campaign: Campaign, metrics: Container[str] | None = None
) -> Iterator[tuple[object, ...]]:
    """Rows, not a table: a long run has millions of replies."""
    for each in campaign.observations:
        for curve in (c for c in each.curves if metrics is None or c.metric in metrics):
            key = (*_trial_key(each), curve.metric, curve.label)
            unit = metric_info(curve.metric).unit
            for seconds, value in curve.points.tolist():
                yield (*key, seconds, value, unit, campaign.name)


def over(trials: Sequence[Observation], metric: str) -> str:
    """As in "over 120 s", which holds for all of them that gave a bound."""
    floors = [each.exceeded[metric] for each in trials if metric in each.exceeded]
    ceilings = [each.below[metric] for each in trials if metric in each.below]
    words = [f"over {min(floors):g}"] if floors else []
    words += [f"under {max(ceilings):g}"] if ceilings else []
    return f"{' or '.join(words)} {metric_info(metric).unit}" if words else ""


def notes_of(each: Observation) -> list[str]:
    metrics: dict[str, list[str]] = {}
    for metric, reason in each.unavailable.items():
        metrics.setdefault(reason, []).append(metric)
    missing = [f"{', '.join(names)} unavailable: {reason}" for reason, names in metrics.items()]
    method = [f"measured {each.method}"] if each.ok and each.method else []
    return [
        *each.notes,
        *method,
        *(f"{name} {over([each], name)}" for name in each.bounded),
        *missing,
    ]


def in_usual_order(metrics: Sequence[str]) -> list[str]:
    usual = [name for name in METRICS if name in metrics]
    return distinct([*usual, *metrics])


def _trial_key(each: Observation) -> tuple[object, ...]:
    return (*each.trial.cell, each.trial.source, each.trial.target, each.trial.repeat)


def _metrics_of(trials: list[Observation]) -> list[str]:
    return distinct(
        name for each in trials for name in (*each.metrics, *each.bounded, *each.unavailable)
    )
