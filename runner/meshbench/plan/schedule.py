"""Lays the trials out in running order."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from meshbench.catalog.choice import VpnChoice
from meshbench.model.errors import BadInputError, MissingRequirementError
from meshbench.model.trial import ALL_HOSTS, DEFAULT_TUNING, Trial, spell_settings
from meshbench.plan.availability import Availability
from meshbench.plan.cases import WorkloadChoice
from meshbench.plan.estimates import mesh_seconds, trial_seconds
from meshbench.plan.options import MAX_TRIALS
from meshbench.plan.request import Request
from meshbench.results.manifest import (
    Layout,
    Plan,
    PlannedTrial,
    Profile,
    Tuning,
    apart_from_layout,
)
from meshbench.system.host import ring

ItemT = TypeVar("ItemT")
Entrant = tuple[VpnChoice, Layout]


@dataclass(frozen=True)
class _Block:
    """One start of a VPN."""

    number: int
    repeat: int
    profile: Profile
    tuning: Tuning
    vpn: VpnChoice
    layout: Layout


def make_plan(request: Request, available: Availability) -> Plan:
    _require_named(request, available)
    vpns = [each for each in request.vpns if each.name not in available.missing_vpns]
    cases = [each for each in request.cases if each.workload.name in available.tools]
    entrants = _entrants(vpns, request.layouts)
    _require_size(request, entrants, cases)
    trials = [
        each for block in _blocks(request, entrants) for each in _trials(request, cases, block)
    ]
    if not trials:
        raise BadInputError(
            "There is nothing to measure: these workloads need a VPN. Name one with --vpn."
        )
    measured = {each.trial.vpn for each in trials}
    no_relay = {
        f"{vpn.name}, relayed": "it has no relay"
        for vpn in vpns
        if vpn.module and not vpn.module.vpn.relays
        if any(layout.path == "relayed" for layout in request.layouts)
    }
    return Plan(
        preset=request.preset.name,
        seed=request.seed,
        impair=request.impair,
        hosts=request.hosts,
        vpns=[each.planned for each in vpns if each.name in measured],
        profiles=request.profiles,
        trials=trials,
        skipped=available.missing_vpns | available.missing_workloads | no_relay | request.skipped,
        tunings=[each for each in request.tunings if each.name != DEFAULT_TUNING],
        study=request.study.name if request.study else "",
        question=request.study.question if request.study else "",
        precision=request.precision,
        allow_busy=request.allow_busy,
    )


def _require_named(request: Request, available: Availability) -> None:
    missing = dict(available.missing_vpns) if request.vpns_named else {}
    if request.workloads_named or not available.tools:
        missing |= available.missing_workloads
    if missing:
        lines = [f"  {name}: {why}" for name, why in missing.items()]
        raise MissingRequirementError("\n".join(["Not installed:", *lines]))


def _require_size(request: Request, entrants: list[Entrant], cases: list[WorkloadChoice]) -> None:
    networks = len(request.profiles) * len(request.tunings)
    repeats = range(1, _repeats(request) + 1)
    total = 0
    for (vpn, layout), case in itertools.product(entrants, cases):
        if vpn.module or not case.workload.needs_vpn:
            total += networks * sum(len(_places(request, case, layout, n)) for n in repeats)
        if total > MAX_TRIALS:
            sizes = {
                "repeats": _repeats(request),
                "profiles": len(request.profiles),
                "tunings": len(request.tunings),
                "vpns": len(entrants),
                "workloads": len(cases),
                "hosts": len(request.hosts),
            }
            listed = ", ".join(f"{name}: {size:,}" for name, size in sizes.items())
            where = f"{request.study.file}: " if request.study else ""
            raise BadInputError(
                f"{where}{max(sizes, key=lambda name: sizes[name])}: the plan is over the limit "
                f"of {MAX_TRIALS:,} trials ({listed}). Narrow it, or split the run."
            )


def _entrants(vpns: list[VpnChoice], layouts: list[Layout]) -> list[Entrant]:
    """The bare link has no relay, and is the reference for either path."""
    direct = dict.fromkeys(Layout(hosts=each.hosts, impair=each.impair) for each in layouts)
    return [
        (vpn, layout)
        for vpn in vpns
        for layout in (layouts if vpn.module else direct)
        if layout.path == "direct" or (vpn.module and vpn.module.vpn.relays)
    ]


def _blocks(request: Request, entrants: list[Entrant]) -> Iterator[_Block]:
    """Repeats are outermost and each level is shuffled, so that drift favours nothing.

    The inner levels are those that are quick to change.
    """
    rng, numbers = random.Random(request.seed), itertools.count()

    def shuffled(items: Sequence[ItemT]) -> list[ItemT]:
        return rng.sample(items, len(items))

    counts = sorted({layout.hosts for _, layout in entrants})
    modes = sorted({layout.impair for _, layout in entrants})
    networks = list(itertools.product(request.profiles, modes))
    for repeat in range(1, _repeats(request) + 1):
        for hosts in shuffled(counts):
            for profile, mode in shuffled(networks):
                fitting = [e for e in entrants if (e[1].hosts, e[1].impair) == (hosts, mode)]
                for tuning, entrant in shuffled(list(itertools.product(request.tunings, fitting))):
                    yield _Block(next(numbers), repeat, profile, tuning, *entrant)


def _trials(request: Request, cases: list[WorkloadChoice], block: _Block) -> Iterator[PlannedTrial]:
    module, layout = block.vpn.module, block.layout
    waiting = mesh_seconds(block.vpn, block.profile, layout)
    hold = module.vpn.handshake_hold if module else 0
    age = 0.0  # of the mesh, since it last settled
    variants = set()
    for untuned in cases:
        case = untuned.with_congestion_control(block.tuning.congestion_control)
        variant = spell_settings(
            apart_from_layout(case.workload.name, case.variant) | layout.variant
        )
        if (case.workload.needs_vpn and module is None) or (case.workload, variant) in variants:
            continue
        variants.add((case.workload, variant))
        cell = {
            "vpn": block.vpn.name,
            "profile": block.profile.name,
            "tuning": block.tuning.name,
            "workload": case.workload.name,
            "variant": variant,
        }
        seconds = trial_seconds(case, block.vpn, block.profile, layout)
        settings = case.options.model_dump()
        for source, target in _places(request, case, layout, block.repeat):
            if case.workload.kills_vpn:  # once the handshakes are old
                waiting, age = waiting + max(0.0, hold - age), 0.0
            yield PlannedTrial(
                trial=Trial(**cell, source=source, target=target, repeat=block.repeat),
                settings=settings,
                estimated_seconds=round(seconds + waiting, 2),
                block=block.number,
                layout=layout,
            )
            waiting, age = 0.0, age + seconds


def _links(request: Request, layout: Layout) -> list[tuple[str, str]]:
    first = 1 if layout.path == "relayed" else 0  # the hub is the relay, and so no end
    return ring(request.hosts[first : layout.hosts])[: request.links]


def _repeats(request: Request) -> int:
    return request.repeats or request.preset.starts


def _places(
    request: Request, case: WorkloadChoice, layout: Layout, repeat: int
) -> list[tuple[str, str]]:
    """The links that one start measures. More starts say more than more trials in each."""
    workload, links = case.workload, _links(request, layout)
    if not (request.preset.repeats_all or workload.links == "each"):
        if repeat > 1 and not request.repeats:
            return []
        links = [links[workload.quick_link % len(links)]]
    if workload.links == "all":
        return [(ALL_HOSTS, ALL_HOSTS)]
    if request.repeats:
        return links
    share = math.ceil(len(links) / request.preset.starts)
    return [links[n % len(links)] for n in range((repeat - 1) * share, repeat * share)]
