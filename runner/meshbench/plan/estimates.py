"""How long a plan will take. The constants were measured in the lab."""

import itertools
import math
from functools import cache

from meshbench.catalog.choice import VpnChoice
from meshbench.model.netem import parse_netem
from meshbench.network.verification import expectation, verification_seconds
from meshbench.plan.cases import WorkloadChoice
from meshbench.results.manifest import Layout, Plan, Profile
from meshbench.system.host import PARALLEL_CHORES

_START_SECONDS = 1.5
_COUNTERS_SECONDS = 0.1
_LAB_SECONDS_PER_HOST = 0.04
_MESH_ROUND_TRIPS = 8
_REPORT_SECONDS, _REPORT_SECONDS_PER_EXPERIMENT = 2.5, 0.2
_RESEND_SECONDS = 0.3  # what a lost packet costs a handshake, on average
_SYN_RESEND_SECONDS = 1.0  # TCP's first timeout, before it knows the RTT


def estimated_seconds(plan: Plan) -> float:
    """From the command to the report. Under --precision, at most."""
    words = {profile.name: profile.netem for profile in plan.profiles}
    layouts = [plan.layout_of(planned) for planned in plan.trials]
    seconds = _START_SECONDS + sum(planned.estimated_seconds for planned in plan.trials)
    for hosts, _ in itertools.groupby(layout.hosts for layout in layouts):
        seconds += hosts * _LAB_SECONDS_PER_HOST
    networks = (
        (planned.trial.profile, layout.hosts, layout.impair)
        for planned, layout in zip(plan.trials, layouts, strict=True)
    )
    for (profile, hosts, _), _ in itertools.groupby(networks):
        rounds = math.ceil(hosts / PARALLEL_CHORES)
        seconds += rounds * verification_seconds(parse_netem(words[profile]))
    experiments = {planned.trial.cell[3:] for planned in plan.trials}
    return seconds + _REPORT_SECONDS + _REPORT_SECONDS_PER_EXPERIMENT * len(experiments)


def mesh_seconds(vpn: VpnChoice, profile: Profile, layout: Layout) -> float:
    if vpn.module is None:
        return 0.0
    round_trips = _MESH_ROUND_TRIPS * _exchange_seconds(profile.netem, layout.path)
    return (vpn.module.vpn.start_seconds + round_trips) * _crowding(layout.hosts)


def trial_seconds(case: WorkloadChoice, vpn: VpnChoice, profile: Profile, layout: Layout) -> float:
    workload = case.workload
    exchanges = workload.round_trips(case.options) * _exchange_seconds(profile.netem, layout.path)
    exchanges += workload.handshakes(case.options) * _lost_syn_seconds(profile.netem, layout.path)
    restarts = workload.restarted_share * mesh_seconds(vpn, profile, layout)
    counters = _COUNTERS_SECONDS * (layout.hosts / 2 if workload.links == "all" else 1)
    return workload.estimate(case.options) + exchanges + restarts + counters


@cache
def _exchange_seconds(words: str, path: str) -> float:
    expected = expectation(parse_netem(words))
    return _legs(path) * (expected.rtt_ms / 1e3 + expected.loss * _RESEND_SECONDS)


@cache
def _lost_syn_seconds(words: str, path: str) -> float:
    """What opening a connection costs beyond any other exchange."""
    lost = _legs(path) * expectation(parse_netem(words)).loss
    return lost * (_SYN_RESEND_SECONDS - _RESEND_SECONDS)


def _legs(path: str) -> int:
    return 2 if path == "relayed" else 1


def _crowding(hosts: int) -> float:
    """Against three hosts: each is started in turn, and then each greets every other."""
    return hosts / 3 * (1 + (hosts - 3) / 50)
