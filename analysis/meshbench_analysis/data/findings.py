"""Rules that find the cells whose numbers should not be taken at face value, in any data set."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from meshbench.model.metrics import metric_info, overdue
from meshbench.model.trial import ALL_HOSTS, Cause, Status
from meshbench.workloads.registry import headline_metric
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.text import counted, distinct, number, workload_title
from meshbench_analysis.data.trials import Observation, Trials, grouped, with_value

UNEVEN_RATIO = 3.0
DETOUR_RATIO = 2.0
DETOUR_MS = 5.0
SATURATED_CPU_PERCENT = 90.0
# A trial's recorded time includes reaching the host, so it may pass its limit by a little.
LIMIT_SLACK = 1.1


class Rule(StrEnum):
    FAILED_PAIR = "Failed pair"
    DEAD_LINK = "Dead link"
    OVER_LIMIT = "Past the limit"
    CAPPED = "Capped flood"
    UNLEVELLED = "Not levelled off"
    UNREACHABLE = "Unreachable"
    TIME_LIMIT = "Changed time limit"
    SETUP = "Set-up failure"
    MTU = "MTU too small"
    UNEVEN = "Uneven links"
    DETOUR = "Uneven paths"
    RETRY = "Retry"
    FAILED_START = "Failed start"
    FAILED_TRIAL = "Failed trial"
    CPU_BOUND = "CPU-bound"
    CROWDED = "Busy machine"
    NOT_TUNED = "Tuning incomplete"


EXPLANATIONS = {
    Rule.FAILED_PAIR: "A sum over all links at once has a value only if every flow ran.",
    Rule.DEAD_LINK: "The connection was made, and the receiver then got no bytes.",
    Rule.OVER_LIMIT: "No reply came in the time allowed. Such a trial counts as the longest.",
    Rule.CAPPED: "The path carried all that the lab's emulator lets a flood send, so its own "
    "limit is unknown. Such a trial enters no comparison.",
    Rule.UNLEVELLED: "The rate was still rising or falling after the warm-up, beyond its own "
    "noise. Such a trial gives a bound, and enters no comparison.",
    Rule.UNREACHABLE: "In some starts the members did not find each other through their NAT.",
    Rule.TIME_LIMIT: "Trials of one workload ran under different time limits, so which VPNs "
    "finished says more about the limit than about the VPNs.",
    Rule.SETUP: "The tool failed while it set up its test, before it measured anything. "
    "That says nothing about how the VPN carries traffic.",
    Rule.MTU: "The tool sends packets that do not fit the tunnel, so the result describes "
    "the tool's packet size.",
    Rule.UNEVEN: f"The best and the worst link differ by a factor of {UNEVEN_RATIO:g} or more, "
    "so no single figure describes them.",
    Rule.DETOUR: f"One link's ping RTT is {DETOUR_RATIO:g} times another's and {DETOUR_MS:g} ms "
    "longer, which points to a relay. Every workload of that VPN and profile may mix paths.",
    Rule.RETRY: "The value comes from a later attempt, after earlier ones failed.",
    Rule.FAILED_START: "The VPN did not come up, or took a detour, and was started again.",
    Rule.FAILED_TRIAL: "Trials that failed for any other reason. What remains describes the "
    "survivors.",
    Rule.CPU_BOUND: f"The hosts share one machine's cores, which were {SATURATED_CPU_PERCENT:g}% "
    "busy or more. The result measures CPU cost, not line rate.",
    Rule.CROWDED: "Other work took cores that the trial needed, and the run had --allow-busy. "
    "Such a trial is no evidence. Its value is shown only where the cell has no other.",
    Rule.NOT_TUNED: "The hosts refused part of the tuning. The rest of it was in effect.",
}


@dataclass(frozen=True)
class Finding:
    rule: Rule
    detail: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.detail}"


def find(campaign: Campaign) -> dict[Cell, list[Finding]]:
    """The findings of every cell, on each of its paths; most have none."""
    found = {}
    cells = grouped(campaign.observations, lambda trial: trial.cell_on_path)
    limits = _changed_limits(campaign.observations)
    detours = {(c.vpn, c.profile, c.tuning): text for c in cells if (text := _detour(cells[c]))}
    for cell, trials in cells.items():
        details = _of_trials(trials, limits.get(cell.workload))
        starts = {trial.start: trial.failed_starts for trial in trials}
        if errors := [error for own in starts.values() for error in own]:
            details[Rule.FAILED_START] = f"{counted(len(errors), 'start')} failed: {errors[0]}"
        if any(trial.ok for trial in trials):
            details[Rule.UNEVEN] = _uneven(trials)
            if not (cell.workload == "ping" and details[Rule.UNEVEN]):
                details[Rule.DETOUR] = detours.get((cell.vpn, cell.profile, cell.tuning), "")
            refused = distinct(trial.facts.get("not_tuned", "") for trial in trials)
            details[Rule.NOT_TUNED] = "; ".join(refused)
            if campaign.shared_cores:
                details[Rule.CPU_BOUND] = _saturation(trials)
        found[cell] = [Finding(rule, details[rule]) for rule in Rule if details.get(rule)]
    return found


def link_medians(trials: Trials, metric: str) -> dict[str, float]:
    links = grouped(with_value(trials, metric), lambda trial: trial.link)
    return {link: statistics.median(t.metrics[metric] for t in own) for link, own in links.items()}


def _of_trials(trials: list[Observation], short_limit: float | None) -> dict[Rule, str]:
    """Says once what several links have in common."""
    links: dict[Rule, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for rule, detail in _of_trial(trial, short_limit):
            links[rule][detail].append("" if trial.trial.source == ALL_HOSTS else trial.link)
    return {
        rule: "; ".join(
            ": ".join(filter(None, [", ".join(distinct(names)), detail]))
            for detail, names in details.items()
        )
        for rule, details in links.items()
    }


def _of_trial(each: Observation, short_limit: float | None) -> Iterator[tuple[Rule, str]]:
    status, reason, cause = each.outcome.status, each.outcome.reason, each.outcome.cause
    too_small = each.mtu is not None and each.mtu_needed is not None and each.mtu < each.mtu_needed
    if short_limit is not None and _outlasted(each, short_limit):
        longer = f"ran past the {short_limit:g} s at which other trials were stopped"
        yield Rule.TIME_LIMIT, longer if each.ok else f"{reason}, and {longer}"
    elif short_limit is not None and status is Status.TIMEOUT:
        yield Rule.TIME_LIMIT, f"stopped at {short_limit:g} s, while other trials were given longer"
    elif each.ok:
        pass
    elif cause is Cause.SOME_FLOWS:
        yield Rule.FAILED_PAIR, reason
    elif status is Status.STALLED:
        yield Rule.DEAD_LINK, reason
    elif status is Status.UNREACHABLE:
        yield Rule.UNREACHABLE, reason
    elif too_small or cause is Cause.MTU:
        yield Rule.MTU, reason
    else:
        yield Rule.SETUP if cause is Cause.SETUP else Rule.FAILED_TRIAL, reason
    for metric, limit in each.exceeded.items():
        rule = Rule.CAPPED if "flood_cap_mbit" in each.facts else Rule.UNLEVELLED
        rule = Rule.OVER_LIMIT if overdue([metric]) else rule
        yield rule, f"{metric} was over {limit:g} {metric_info(metric).unit}"
    for metric, limit in each.below.items():
        yield Rule.UNLEVELLED, f"{metric} was under {limit:g} {metric_info(metric).unit}"
    if each.ok and too_small:
        yield Rule.MTU, f"packets of {each.mtu_needed} bytes are fragmented at MTU {each.mtu}"
    if each.ok and each.attempts > 1:
        why = distinct(e.reason for e in each.earlier if e.cause is not Cause.MACHINE)
        yield Rule.RETRY, ", after: ".join([f"succeeded at attempt {each.attempts}", *why])
    if each.ok and each.crowded_by:
        yield Rule.CROWDED, each.crowded_by
    if each.ok and each.lost_runs:
        yield Rule.FAILED_TRIAL, f"{counted(each.lost_runs, 'run')} of the trial gave no result"


def _changed_limits(observations: list[Observation]) -> dict[str, float]:
    """The shorter limit of each workload whose like trials did not all have the same one."""
    changed = {}
    like = grouped(observations, lambda trial: trial.cell_on_path.without("vpn"))
    for trials in like.values():
        limits = [trial.time_limit for trial in trials if trial.time_limit is not None]
        if limits and any(_outlasted(trial, min(limits)) for trial in trials):
            changed[trials[0].trial.workload] = min(limits)
    return changed


def _outlasted(trial: Observation, limit: float) -> bool:
    lasted = trial.seconds if trial.ok else trial.time_limit
    return lasted is not None and lasted > limit * LIMIT_SLACK


def _uneven(trials: list[Observation]) -> str:
    measured = (name for trial in trials for name in trial.metrics)
    workload = trials[0].trial.workload
    metric = headline_metric(workload, dict.fromkeys(measured))
    medians = {} if metric_info(metric).yes_or_no else link_medians(trials, metric)
    if not medians or max(medians.values()) <= UNEVEN_RATIO * min(medians.values()):
        return ""
    return f"{workload_title(workload)} shows {_by_link(medians, metric)}"


def _detour(trials: list[Observation]) -> str:
    medians = link_medians(trials, "rtt") if trials[0].trial.workload == "ping" else {}
    if not medians:
        return ""
    best, worst = min(medians.values()), max(medians.values())
    if worst < DETOUR_RATIO * best or worst - best < DETOUR_MS:
        return ""
    return f"Ping shows {_by_link(medians, 'rtt')}"


def _by_link(medians: dict[str, float], metric: str) -> str:
    values = ", ".join(f"{link} {number(value)}" for link, value in medians.items())
    return f"{values} {metric_info(metric).unit}"


def _saturation(trials: list[Observation]) -> str:
    alone = [trial.metrics for trial in trials if not trial.crowded_by]
    busy = [metrics["host_cpu"] for metrics in alone if "host_cpu" in metrics]
    if not busy or statistics.median(busy) < SATURATED_CPU_PERCENT:
        return ""
    return f"the shared cores were {statistics.median(busy):.0f}% busy, so this measures CPU cost"
