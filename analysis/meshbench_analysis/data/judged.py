"""The metrics by which `compare`, `gate` and `trend` judge a cell."""

from collections.abc import Sequence

from meshbench.model.metrics import METRICS, metric_info
from meshbench.model.names import resolve_name
from meshbench.workloads.registry import headline_metric
from meshbench_analysis.data.text import distinct
from meshbench_analysis.data.trials import Trials, measured_metrics

MOST_BY_DEFAULT = 3
# Added before a ratio is taken, by unit: 0.02 s against 0.04 s is no doubling.
_FLOORS = {"s": 0.5, "%": 1.0, "": 0.5}


def resolve_metrics(names: Sequence[str]) -> list[str]:
    ranked = [name for name, metric in METRICS.items() if metric.better]
    return distinct(resolve_name("metric", name, ranked) for name in names)


def judged_metrics(trials: Trials, chosen: Sequence[str], with_costs: bool = True) -> list[str]:
    """Those of `chosen` that the workload has. By default, its headline, memory and CPU."""
    measured = measured_metrics(trials)
    if chosen:
        known = {*measured, *(name for trial in trials for name in trial.unavailable)}
        return [name for name in chosen if name in known or not any(t.ok for t in trials)]
    costs = [name for name in cost_metrics(trials) if name in measured and with_costs]
    return distinct([headline_metric(trials[0].trial.workload, measured), *costs])


def cost_metrics(trials: Trials) -> tuple[str, str]:
    """A build that carries more may use more cores, so CPU is held against any rate."""
    has_rate = "throughput" in measured_metrics(trials)
    return "vpn_memory", "throughput_per_core" if has_rate else "vpn_cpu"


def floor_of(metric: str) -> float:
    """For a metric that is often about zero."""
    return _FLOORS.get(metric_info(metric).unit, 0) if metric_info(metric).stepped else 0
