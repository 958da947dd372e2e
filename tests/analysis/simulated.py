"""Campaigns that follow a real plan, with seeded values in place of measurements."""

import math
from functools import cache
from pathlib import Path

from meshbench.model.network import Profile
from meshbench.model.trial import Outcome, Status
from meshbench.plan.availability import survey
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.plan.schedule import make_plan
from meshbench.workloads.registry import headline_metric
from meshbench_analysis.data.campaign import Campaign, VpnInfo
from meshbench_analysis.data.trials import Observation
from running import require

TEN = tuple(f"nebula:mtu={1200 + n}" for n in range(10))
OK = Outcome(status=Status.OK)
# Real hosts' links differ, and do so for every VPN.
LINK_LEVELS = {"lom": 900, "yuki": 700, "luna": 300}


@cache
def planned(vpns=TEN, **options):
    require("nix-instantiate")
    request = resolve(RunOptions(vpns=vpns, seed=1, **options))
    return make_plan(
        request, survey([], request.vpns, [each.workload for each in request.workloads])
    )


def simulate(rng, plan, noise, drift, factors=None):
    """`drift` is what the trials of one start share. `factors` has the VPNs that really differ."""
    shared, observations = {}, []
    for each in plan.trials:
        trial = each.trial
        if each.block.number not in shared:
            shared[each.block.number] = rng.gauss(0, drift)
        level = LINK_LEVELS.get(trial.source, 500) * (factors or {}).get(trial.vpn, 1)
        names = (headline_metric(trial.workload, []),)
        names += ("throughput_per_core", "vpn_memory") * (trial.workload == "tcp")
        metrics = {
            n: level * math.exp(shared[each.block.number] + rng.gauss(0, noise)) for n in names
        }
        observations.append(Observation(trial, OK, [], metrics, start=each.block.number))
        observations[-1].unusual = {name: str(value) for name, value in each.cell.unusual.items()}
    return campaign_of(observations)


def campaign_of(observations, arguments=("run",)):
    return Campaign(
        name="simulated",
        path=Path(),
        native=True,
        description="",
        observations=observations,
        vpns={
            each.trial.vpn: VpnInfo(each.trial.vpn, module=each.trial.vpn) for each in observations
        },
        profiles={each.trial.profile: Profile(name=each.trial.profile) for each in observations},
        hosts={},
        method={},
        impairs_batches=False,
        arguments=list(arguments),
    )
