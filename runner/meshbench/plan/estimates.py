"""How long a plan will take. The constants were measured in the lab."""

import itertools
import math
from collections.abc import Sequence
from functools import cache

from meshbench.catalog.choice import VpnChoice
from meshbench.model.demand import Mode
from meshbench.model.network import Network
from meshbench.model.plan import Plan, PlannedTrial
from meshbench.network.path import path_of
from meshbench.network.verification import expectation, verification_seconds
from meshbench.plan.capacity import Capacity
from meshbench.plan.cases import WorkloadChoice
from meshbench.system.host import MOST_AT_ONCE

_START_SECONDS = 1.5
_COUNTERS_SECONDS = 0.1
_LAB_SECONDS_PER_HOST = 0.04
_NAT_SECONDS = 0.8  # to build and probe the gateways
_METER_SECONDS = 2.0
_BURST_CORE_SECONDS = 1.5  # for which a start and a stop hold their turns
_MESH_ROUND_TRIPS = 8
_REPORT_SECONDS, _REPORT_SECONDS_PER_EXPERIMENT = 2.5, 0.2
_RESEND_SECONDS = 0.3  # what a lost packet costs a handshake, on average
_SYN_RESEND_SECONDS = 1.0  # TCP's first timeout, before it knows the RTT

_expected = cache(expectation)


def estimated_seconds(plan: Plan, capacity: Capacity, trials: Sequence[PlannedTrial] = ()) -> float:
    """From the command to the report, for those trials or all. Under --precision, at most."""
    trials = trials or plan.own_trials
    blocks = [list(own) for _, own in itertools.groupby(trials, lambda trial: id(trial.block))]
    networks = [own[0].block.network for own in blocks]
    seconds = _START_SECONDS
    for first in range(0, len(blocks), capacity.round_size):
        modes: dict[Mode, list[list[PlannedTrial]]] = {}
        for own in blocks[first : first + capacity.round_size]:
            modes.setdefault(own[0].block.mode, []).append(own)
        seconds += sum(_together(mode, own, capacity) for mode, own in modes.items())
    for _, (network, *_) in itertools.groupby(networks, lambda network: network.layout):
        seconds += len(network.nodes) * _LAB_SECONDS_PER_HOST + _NAT_SECONDS * bool(
            network.accesses
        )
    for network in {network.conditions: network for network in networks}.values():
        rounds = math.ceil(len(network.nodes) / MOST_AT_ONCE)
        seconds += rounds * verification_seconds(network.impairment)
    experiments = {planned.trial.cell[3:] for planned in plan.trials}
    return seconds + _REPORT_SECONDS + _REPORT_SECONDS_PER_EXPERIMENT * len(experiments)


def _together(mode: Mode, blocks: list[list[PlannedTrial]], capacity: Capacity) -> float:
    """Whichever runs out first: the labs, or the cores that the trials and their starts need."""
    lengths = [sum(each.estimated_seconds for each in own) for own in blocks]
    if mode == "exclusive" or capacity.labs == 1:
        return sum(lengths)
    busy = sum(each.estimated_seconds * each.demand.cores for own in blocks for each in own)
    starts = len(blocks) * _BURST_CORE_SECONDS
    if mode == "traffic":
        by_cores = max(busy / capacity.traffic_cores, starts / capacity.cores)
    else:
        by_cores = (busy + starts) / capacity.cores
    # The last lab to begin still has its whole block before it.
    tail = lengths[-1] / 2 if len(lengths) > 1 else 0
    return max(*lengths, sum(lengths) / capacity.labs + tail, by_cores + tail)


def mesh_seconds(vpn: VpnChoice, network: Network) -> float:
    if vpn.module is None:
        return _METER_SECONDS * bool(network.accesses)
    round_trips = _MESH_ROUND_TRIPS * _exchange_seconds(network)
    seconds = (vpn.module.vpn.start_seconds + round_trips) * _crowding(len(network.nodes))
    if network.accesses and (traversal := vpn.module.vpn.traversal):
        # How long it waits is what the run is to find out. About half of all pairs go direct.
        is_blocked = any(access.blocks_udp for access in network.accesses)
        seconds += _METER_SECONDS + traversal.direct_seconds / 2
        seconds += traversal.fallback_seconds * is_blocked / 2
    return seconds


def trial_seconds(choice: WorkloadChoice, vpn: VpnChoice, network: Network) -> float:
    workload, options = choice.workload, choice.options
    lost = network.legs * _expected(network.profile.impairment).loss
    exchanges = workload.round_trips(options) * _exchange_seconds(network)
    exchanges += workload.handshakes(options) * lost * (_SYN_RESEND_SECONDS - _RESEND_SECONDS)
    restarts = workload.restarted_share * mesh_seconds(vpn, network)
    counters = _COUNTERS_SECONDS * (len(network.nodes) / 2 if workload.links == "all" else 1)
    exchanges += path_of(network).transfer_seconds(workload.moved_megabytes(options))
    return workload.estimate(options) + exchanges + restarts + counters


def _exchange_seconds(network: Network) -> float:
    expected = _expected(network.profile.impairment)
    return network.legs * (expected.rtt_ms / 1e3 + expected.loss * _RESEND_SECONDS)


def _crowding(hosts: int) -> float:
    """Against three hosts: each is started in turn, and then each greets every other."""
    return hosts / 3 * (1 + (hosts - 3) / 50)
