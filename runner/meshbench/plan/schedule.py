"""Lays the blocks out in running order."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.remedies import remedy_for_all
from meshbench.model.demand import EXCLUSIVE, Mode
from meshbench.model.errors import BadInputError, MissingRequirementError
from meshbench.model.network import Link, Network, Profile
from meshbench.model.plan import Block, Plan, Step
from meshbench.model.trial import ALL_HOSTS
from meshbench.model.tuning import Tuning
from meshbench.network.path import path_of
from meshbench.plan.availability import Availability
from meshbench.plan.cases import WorkloadChoice
from meshbench.plan.estimates import mesh_seconds, trial_seconds
from meshbench.plan.options import MAX_TRIALS
from meshbench.plan.presets import FEWEST_STARTS
from meshbench.plan.request import Part, Request
from meshbench.system.host import ItemT, ring
from meshbench.workloads.base import Needs, Workload
from meshbench.workloads.registry import WORKLOADS

_WORTH_A_START_SECONDS = 5
_MOST_HOSTS_IN_SHARED_LAB = 5  # a larger one keeps the cores busy just by starting

Start = tuple[int, VpnChoice, Network, Tuning]  # with its repeat


def make_plan(request: Request, available: Availability) -> Plan:
    _require_named(request, available)
    vpns = [vpn for vpn in request.vpns if vpn.name not in available.missing_vpns]
    parts = [
        {network: [e for e in own if e.workload.name in available.tools] for network, own in items}
        for items in (part.items() for part in request.parts)
    ]
    rng = random.Random(request.seed)
    blocks: list[Block] = []
    size = 0
    has_star = any(vpn.is_star(len(network.nodes)) for vpn in vpns for network in request.networks)
    for start, group in (each for part in parts for each in _starts(request, vpns, part, rng)):
        steps = list(_steps(request, group, start, has_star))
        for own in _by_mode(steps):
            _, vpn, network, tuning = start
            own = _with_the_start(own, vpn, network)
            shared = {"subject": vpn.subject, "network": network, "tuning": tuning}
            blocks.append(Block(number=len(blocks), steps=own, **shared))
        if (size := size + len(steps)) > MAX_TRIALS:
            raise _too_large(request)
    if not blocks:
        raise BadInputError(
            "There is nothing to measure: these workloads need a VPN. Name one with --vpn."
        )
    measured, used = {block.subject.name for block in blocks}, {block.network for block in blocks}
    networks = dict.fromkeys(each for n in request.networks for each in (n.direct, n))
    unfit = dict(
        (f"{vpn.name}, behind NAT", "its module declares no `traversal`")
        if network.accesses
        else (f"{vpn.name}, relayed", "it has no relay")
        for vpn in vpns
        for network in request.networks
        if vpn.module and not vpn.fits(network)
    )
    missing = _skipped_vpns(request, available) | available.missing_workloads
    plan = Plan(
        preset=request.preset.name,
        seed=request.seed,
        subjects=[vpn.subject for vpn in vpns if vpn.name in measured],
        networks=[network for network in networks if network in used],
        tunings=request.tunings,
        blocks=blocks,
        skipped=missing | unfit | request.skipped,
        study=request.study.name if request.study else "",
        question=request.study.question if request.study else "",
        precision=request.precision,
        allow_busy=request.allow_busy,
        shard=request.shard,
    )
    if plan.shard and plan.shard.count > len(plan.shares):
        raise BadInputError(
            f"--shard {plan.shard}: a plan is split by repeat and network, and this one has only "
            f"{len(plan.shares)} of those. Use fewer shards, or more --repeats."
        )
    return plan


def _skipped_vpns(request: Request, available: Availability) -> dict[str, str]:
    """In the lab, one line names all that are not installed. Real hosts may each lack another."""
    missing = dict(available.missing_vpns)
    absent = missing.keys() - available.faulty_builds
    plain = [vpn.name for vpn in request.vpns if vpn.name in absent and vpn.as_declared]
    if len(plain) < 2 or request.rig.targets:
        return missing
    rest = {name: why for name, why in missing.items() if name not in plain}
    return {", ".join(plain): f"not installed. {remedy_for_all()}", **rest}


def _require_named(request: Request, available: Availability) -> None:
    missing = dict(available.missing_vpns) if request.vpns_named else {}
    if request.workloads_named or not available.tools:
        missing |= available.missing_workloads
    if missing:
        lines = [f"  {name}: {why}" for name, why in missing.items()]
        raise MissingRequirementError("\n".join(["Not installed:", *lines]))


def _too_large(request: Request) -> BadInputError:
    sizes = {
        "repeats": request.repeats or request.preset.starts,
        "profiles": len({network.profile for network in request.networks}),
        "tunings": len(request.tunings),
        "vpns": len(request.vpns),
        "workloads": len(request.workloads),
        "hosts": len(request.largest_network.nodes),
    }
    listed = ", ".join(f"{name}: {size:,}" for name, size in sizes.items())
    where = f"{request.study.file}: " if request.study else ""
    return BadInputError(
        f"{where}{max(sizes, key=lambda name: sizes[name])}: the plan is over the limit "
        f"of {MAX_TRIALS:,} trials ({listed}). Narrow it, or split the run."
    )


def _starts(
    request: Request, vpns: list[VpnChoice], part: Part, rng: random.Random
) -> Iterator[tuple[Start, list[WorkloadChoice]]]:
    """Repeats are outermost and each level is shuffled, so that drift favours nothing.

    The inner levels are those that are quick to change.
    """

    def shuffled(items: Iterable[ItemT]) -> list[ItemT]:
        listed = list(items)
        return rng.sample(listed, len(listed))

    # By what takes a new testbed, and then by what takes a new check of the profile.
    alike: dict[object, dict[tuple[Profile, str], list[Network]]] = defaultdict(dict)
    for network in part:
        alike[network.layout].setdefault((network.profile, network.impair), []).append(network)
    for repeat in range(1, (request.repeats or request.preset.starts) + 1):
        for groups in shuffled(alike.values()):
            for networks in shuffled(groups.values()):
                # The bare link has no relay, and is the reference for either path.
                entrants = [
                    (vpn, network, group)
                    for vpn in vpns
                    for network in (networks if vpn.module else [networks[0].direct])
                    if vpn.fits(network)
                    for group in _groups(part[network if vpn.module else networks[0]])
                ]
                for tuning, entrant in shuffled(itertools.product(request.tunings, entrants)):
                    yield (repeat, *entrant[:2], tuning), entrant[2]


def _groups(workloads: list[WorkloadChoice]) -> list[list[WorkloadChoice]]:
    """Those that share a start."""
    together = [workload for workload in workloads if not workload.workload.needs.has_own_start]
    apart = ([workload] for workload in workloads if workload.workload.needs.has_own_start)
    return [*filter(None, [together]), *apart]


def _by_mode(steps: list[Step]) -> list[list[Step]]:
    """Trials that share the machine in different ways get a start each, where that saves time."""
    modes: dict[Mode, list[Step]] = {}
    for step in steps:
        modes.setdefault(step.demand.mode, []).append(step)
    brief = [
        mode
        for mode, own in modes.items()
        if sum(step.estimated_seconds for step in own) < _WORTH_A_START_SECONDS
    ]
    merged = {"exclusive", *brief} if "exclusive" in modes else set()
    together = [step for step in steps if step.demand.mode in merged]
    return [*filter(None, [together]), *(own for mode, own in modes.items() if mode not in merged)]


def _with_the_start(steps: list[Step], vpn: VpnChoice, network: Network) -> list[Step]:
    """Each estimate with its wait: for the mesh, or before a kill until the handshakes are old."""
    waiting, hold = mesh_seconds(vpn, network), vpn.module.vpn.handshake_hold if vpn.module else 0
    age, timed = 0.0, []  # of the mesh, since it last came together
    for step in steps:
        if WORKLOADS[step.case.workload].needs is Needs.CRASH:
            waiting, age = waiting + max(0.0, hold - age), 0.0
        seconds = round(step.estimated_seconds + waiting, 2)
        timed.append(step.model_copy(update={"estimated_seconds": seconds}))
        waiting, age = 0.0, age + step.estimated_seconds
    return timed


def _steps(
    request: Request, workloads: list[WorkloadChoice], start: Start, has_star: bool
) -> Iterator[Step]:
    repeat, vpn, network, tuning = start
    path = path_of(network, request.own_rtt)
    may_share = bool(request.rig.local_machines) and len(network.nodes) <= _MOST_HOSTS_IN_SHARED_LAB
    tuned = [each.with_congestion_control(tuning.congestion_control).on(path) for each in workloads]
    for choice in {each.key: each for each in tuned}.values():
        if vpn.module is None and not choice.workload.suits_bare_link(choice.options):
            continue
        for source, target in _links(request, choice.workload, start, has_star):
            yield Step(
                case=choice.case,
                source=source,
                target=target,
                repeat=repeat,
                estimated_seconds=trial_seconds(choice, vpn, network),
                demand=choice.workload.demand(choice.options, path) if may_share else EXCLUSIVE,
            )


def _links(request: Request, workload: Workload[Any], start: Start, has_star: bool) -> list[Link]:
    """Those that one start measures. More starts say more than more trials in each."""
    repeat, vpn, network, _ = start
    # A star's links to its hub have one leg, and would flatter it.
    hosts = network.hosts
    spares_hub = vpn.is_star(len(hosts)) or (request.members_only and len(hosts) > 2)
    ends = hosts[1:] if spares_hub else network.ends
    links = ring(ends)
    has_every_link = request.preset.repeats_all or workload.links in ("each", "either-way")
    in_each_start = request.preset.starts == 1 or request.repeats
    if has_star and not (
        request.members_only or (has_every_link and in_each_start and not request.links)
    ):
        # VPNs are compared on the links that they have in common.
        links = [each for each in ring(network.ends) if hosts[0] not in each] or links
    links = links[: request.links]
    if not has_every_link:
        if repeat > FEWEST_STARTS and not request.repeats:
            return []
        links = [links[workload.quick_link % len(links)]]
    if workload.links in ("members", "either-way"):
        _, first, second, *_ = network.hosts
        is_reversed = workload.links == "either-way" and repeat % 2 == 0 and request.links != 1
        return [(second, first) if is_reversed else (first, second)]
    if workload.links == "all":
        return [(ALL_HOSTS, ALL_HOSTS)]
    if request.repeats:
        return links
    share = math.ceil(len(links) / request.preset.starts)
    return [links[n % len(links)] for n in range((repeat - 1) * share, repeat * share)]
