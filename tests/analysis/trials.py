"""Trials made by hand, and what each command makes of them."""

from dataclasses import replace

from analysis.simulated import OK, campaign_of
from meshbench.model.trial import Cause, Outcome, Status, Trial
from meshbench_analysis.commands.compare.comparison import compare
from meshbench_analysis.commands.compare.sides import Side
from meshbench_analysis.commands.gate.gate import Check, Gate
from meshbench_analysis.commands.trend.findings import findings
from meshbench_analysis.commands.trend.histories import histories
from meshbench_analysis.data.trials import Observation


def ended(status, cause=None):
    return {"outcome": Outcome(status=status, reason="so", cause=cause)}


FAILED, UNREACHABLE = ended(Status.FAILED), ended(Status.UNREACHABLE)
DETOUR, SET_UP = ended(Status.INVALID, Cause.DETOUR), ended(Status.FAILED, Cause.SETUP)
NEVER_RAN = FAILED | {"recorded": False}
HOME = {"nat": "port-restricted/port-restricted"}


def rate(mbit, **more):
    return {"metrics": {"throughput": mbit}, **more}


def observed(entry, vpn, repeat, workload="tcp", **settings):
    """`entry` has the fields that the trial found. Each repeat is a start."""
    link = {"source": "yuki", "target": "luna", "profile": "baseline"}
    trial = Trial(vpn=vpn, workload=workload, repeat=repeat, **link)
    planned = {"start": repeat, "unusual": settings, "parameters": settings}
    return Observation(trial, **{"outcome": OK, "files": [], **planned, **entry})


def cell(vpn, entries, workload="tcp", **settings):
    return [observed(entry, vpn, n, workload, **settings) for n, entry in enumerate(entries, 1)]


def compared(old, new, metrics=()):
    campaign = campaign_of([*old, *new])
    sides = (Side(campaign, "vpn", side[0].trial.vpn) for side in (old, new))
    return compare(*sides, 0.05, metrics, 0)


def gate_on(trials, repeats, threshold=0.05, metrics=()):
    """The builds are called old and new. It takes no trial that it does not want."""
    gate = None
    for trial in trials:
        if gate is None:
            builds, place = ("old", "new"), trial.cell.without("vpn")
            planned = [(replace(place, vpn=b), n + 1) for b in builds for n in range(repeats)]
            gate = Gate(builds, [Check(place)], planned, threshold, metrics)
        if not gate.wants(trial.cell):
            break
        gate.add(trial)
    return gate


def gated(old, new, **options):
    return gate_on([t for pair in zip(old, new, strict=True) for t in pair], len(old), **options)


def trend_of(*runs, metrics=()):
    """Each run is a list of trials. Returns the histories, and what is said of them."""
    found = histories([campaign_of(trials) for trials in runs], 0.05, metrics)
    return found, " ".join(findings(found, [f"night {n}" for n in range(len(runs))]))
