"""What the user asked for, with every name resolved and every default filled in."""

import itertools
import math
import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from meshbench.catalog.choice import VpnChoice, choose_vpn
from meshbench.catalog.loading import Catalog, load_catalog
from meshbench.catalog.render import check_node
from meshbench.model.access import Access
from meshbench.model.errors import BadInputError
from meshbench.model.impairment import WIRE_MS
from meshbench.model.names import Spec
from meshbench.model.network import Network, Profile, largest, nodes_of
from meshbench.model.plan import Shard
from meshbench.model.tuning import Tuning
from meshbench.plan.cases import WorkloadChoice, choose_cases
from meshbench.plan.nats import NatPair, choose_nats
from meshbench.plan.options import MAX_TRIALS, RunOptions, parse_jobs, parse_shard
from meshbench.plan.presets import PRESETS, Preset
from meshbench.plan.profiles import choose_profile
from meshbench.plan.selection import MODES, PATHS, Selection, select
from meshbench.plan.study import Study, load_study
from meshbench.rigs.choice import choose_rig
from meshbench.rigs.rig import Rig
from meshbench.system.invocation import command_line
from meshbench.workloads.registry import WORKLOADS

MAX_VPNS = 64
_NAT_NEEDS_THREE = "A run behind NAT needs three hosts or more: the hub, and two members."
_PATH_IS_FOUND = "where each VPN finds its own path. Leave out --path."
_STARTS_UNDER_PRECISION = 30  # unless --repeats sets the cap


# The workloads to run on each network. A part has all its repeats before the next begins.
Part = dict[Network, list[WorkloadChoice]]


@dataclass(frozen=True, kw_only=True)
class Request:
    rig: Rig
    vpns: list[VpnChoice]  # the bare link first
    parts: list[Part]
    tunings: list[Tuning]
    preset: Preset
    repeats: int | None
    links: int | None  # at most so many of the ring's
    members_only: bool  # no link of the hub's, whose figures include a VPN's servers
    precision: float | None
    seed: int
    allow_busy: bool
    jobs: int | None  # labs at once; none is as many as there is room for
    shard: Shard | None
    # What was asked for by name must be there; the rest is skipped if it is not.
    vpns_named: bool
    workloads_named: bool
    study: Study | None
    modules: Sequence[Path]
    skipped: dict[str, str]
    own_rtt: float = 0.0  # seconds between real hosts, without any profile
    budget: float | None = None  # seconds, after which a gate begins nothing more

    @property
    def networks(self) -> list[Network]:
        return list(dict.fromkeys(network for part in self.parts for network in part))

    @property
    def workloads(self) -> list[WorkloadChoice]:
        every = (each for part in self.parts for own in part.values() for each in own)
        return _in_running_order(every)

    @property
    def largest_network(self) -> Network:
        return largest(self.networks)

    def along_with(self, other: "Request") -> "Request":
        """Also measures that one's workloads, on its networks."""
        whole: Part = {}
        for network, own in (item for part in self.parts + other.parts for item in part.items()):
            whole[network] = _in_running_order([*whole.get(network, []), *own])
        return replace(self, parts=[whole])

    def behind(self, accesses: Sequence[Access]) -> "Request":
        """For hosts that turn out to be behind these."""
        if any(network.relay for network in self.networks):
            raise BadInputError(f"--path relayed: these hosts are behind NAT, {_PATH_IS_FOUND}")
        if len(accesses) < 2:
            raise BadInputError(_NAT_NEEDS_THREE)
        parts = [{each.behind(accesses): own for each, own in part.items()} for part in self.parts]
        request = replace(self, parts=parts)
        _check_traversal(request)
        return request


def resolve(options: RunOptions) -> Request:
    catalog = load_catalog(options.modules)
    given = select(options, catalog)
    study = None if options.study is None else load_study(options.study, catalog)
    selections = study.narrowed_by(given) if study else [given]
    chosen = selections[0]  # they differ only in profiles, NAT and workloads
    if given.sizes and options.hosts:
        raise BadInputError("--lab-hosts is for the lab, and --host for real hosts. Give only one.")
    if given.relay_cores and "relayed" not in chosen.paths:
        raise BadInputError("--relay-cores limits a relay. Add --path relayed.")
    preset = chosen.preset or PRESETS["quick"]
    if chosen.precision:
        preset = replace(preset, repeats_all=True, starts=_STARTS_UNDER_PRECISION)
    vpns = [choose_vpn(spec, catalog) for spec in chosen.vpns or map(Spec, catalog.modules)]
    rig = choose_rig(options.hosts, catalog, in_the_lab=bool(given.sizes))
    most = len(rig.host_names)  # a study gets as many hosts as there are
    sizes = sorted({size for size in chosen.sizes if size <= most}) or [rig.usual_size]
    rings = [rig.host_names[:size] for size in sizes]
    parts = [_part(selection, preset, rings, rig, catalog) for selection in selections]
    if given.nats and not rig.makes_nat:
        raise BadInputError(
            "--nat is for the lab. Real hosts are behind the NAT that they really have, which "
            "meshbench classifies and records. Leave out --nat."
        )
    shard = None if options.shard is None else parse_shard(options.shard)
    if shard and chosen.precision:
        raise BadInputError("--shard splits a fixed plan, and --precision has none. Use --repeats.")
    if (jobs := parse_jobs(options.jobs)) not in (None, 1) and not rig.makes_nat:
        raise BadInputError("--jobs is for the lab: real hosts run one block at a time.")
    # Shards must all have the same plan.
    seed = options.seed if options.seed is not None else 0 if shard else secrets.randbelow(10**6)
    request = Request(
        rig=rig,
        parts=_without_repetition(parts),
        jobs=jobs,
        shard=shard,
        vpns=list({each.name: each for each in (VpnChoice(), *vpns)}.values()),
        tunings=list({each.name: each for each in chosen.tunings or [Tuning()]}.values()),
        preset=preset,
        repeats=chosen.repeats,
        links=chosen.links,
        members_only=chosen.members_only,
        precision=chosen.precision,
        seed=seed,
        allow_busy=options.allow_busy or os.environ.get("MESHBENCH_ALLOW_BUSY") == "1",
        vpns_named=bool(given.vpns),
        workloads_named=bool(chosen.workloads),
        study=study,
        modules=[folder.resolve() for folder in options.modules],
        skipped={f"{n} hosts": f"only {most} are named" for n in sorted(chosen.sizes) if n > most},
    )
    _check_combinations(request, catalog)
    for choice in request.vpns:
        for nat in {bool(network.accesses) for network in request.networks if choice.fits(network)}:
            if choice.module:
                check_node(choice.module, choice.overrides, request.largest_network.hosts, nat)
    return request


def _part(
    chosen: Selection, preset: Preset, rings: list[Sequence[str]], rig: Rig, catalog: Catalog
) -> Part:
    workloads = _workloads(chosen, preset)
    profiles = chosen.profiles or [choose_profile("baseline", catalog)]
    networks = _networks(chosen, profiles, rings, rig)
    if not rig.makes_nat:
        return dict.fromkeys(networks, workloads)
    if chosen.nats:
        return dict.fromkeys(_behind(networks, chosen.nats), workloads)
    part: Part = {}
    for workload in workloads:  # it takes the kind of NAT that it needs
        for network in _behind(networks, [_pair(workload.nat, catalog)]):
            part.setdefault(network, []).append(workload)
    return part


def _without_repetition(parts: list[Part]) -> list[Part]:
    """A cell that two parts have is measured in the first."""
    seen: set[tuple[Network, tuple[str, str]]] = set()
    kept = []
    for part in parts:
        fresh = {n: [e for e in own if (n, e.key) not in seen] for n, own in part.items()}
        seen |= {(network, each.key) for network, own in part.items() for each in own}
        kept.append({network: own for network, own in fresh.items() if own})
    return kept


def _check_combinations(request: Request, catalog: Catalog) -> None:
    if len(request.vpns) > MAX_VPNS:
        where = f"{request.study.file}: vpns" if request.study else "--vpn"
        raise BadInputError(f"{where}: over {MAX_VPNS} VPNs and settings. Split the run.")
    for network in request.networks:
        if lack := request.rig.supports(network):
            raise BadInputError(f"This run needs {lack}.")
    for network, own in (item for part in request.parts for item in part.items()):
        for workload in {each.workload for each in own}:
            if lack := request.rig.supports(network, workload.events):
                raise BadInputError(f"--workload {workload.name} needs {lack}.")
            if workload.links in ("members", "either-way") and len(network.nodes) < 3:
                raise BadInputError(
                    f"--workload {workload.name} needs three hosts or more: two members and a hub."
                )
    _check_traversal(request)
    unable = [v.name for v in request.vpns if v.module and not any(map(v.fits, request.networks))]
    if unable and request.vpns_named:
        able = [name for name, each in catalog.modules.items() if each.vpn.can_relay]
        raise BadInputError(
            f"--path relayed: {', '.join(unable)} cannot relay. These can: {', '.join(able)}."
        )


def _check_traversal(request: Request) -> None:
    unable = [v.name for v in request.vpns if v.module and not v.module.vpn.traversal]
    if unable and request.vpns_named and all(network.accesses for network in request.networks):
        raise BadInputError(
            f"The module of {', '.join(unable)} is not written for hosts behind NAT. "
            f"`{command_line('doctor', '--vpn', unable[0])}` says what it needs."
        )


def _pair(kind: str, catalog: Catalog) -> NatPair | None:
    return choose_nats(kind, catalog)[0] if kind else None


def _behind(networks: list[Network], pairs: Sequence[NatPair | None]) -> list[Network]:
    """No pair stands for the flat network."""
    if any(pairs) and any(network.relay for network in networks):
        raise BadInputError(f"--path relayed: this run is behind NAT, {_PATH_IS_FOUND}")
    if any(pairs) and any(len(network.nodes) < 3 for network in networks):
        raise BadInputError(_NAT_NEEDS_THREE)
    return [n.behind(pair) if pair else n for pair in dict.fromkeys(pairs) for n in networks]


def _networks(
    chosen: Selection, profiles: Sequence[Profile], rings: list[Sequence[str]], rig: Rig
) -> list[Network]:
    if "relayed" in chosen.paths and min(map(len, rings)) < 3:
        raise BadInputError("--path relayed needs three hosts or more: two ends and the relay.")
    cores = sorted(set(chosen.relay_cores))
    hubs = [
        (path, limit)
        for path in dict.fromkeys(chosen.paths or PATHS[:1])
        for limit in (cores if cores and path == "relayed" else [None])
    ]
    factors = dict.fromkeys(profiles), rings, dict.fromkeys(chosen.modes or MODES[:1]), hubs
    if math.prod(map(len, factors)) * max(1, len(chosen.nats)) > MAX_TRIALS:
        raise BadInputError(
            f"These profiles, hosts and cores are over the limit of {MAX_TRIALS:,} trials. "
            "Narrow them, or split the run."
        )
    wires = {
        profile: WIRE_MS if profile.impairment.needs_wire and not rig.has_wires else 0
        for profile in profiles
    }
    return [
        Network(nodes=nodes_of(hosts, *hub), profile=profile, impair=mode, wire_ms=wires[profile])
        for profile, hosts, mode, hub in itertools.product(*factors)
    ]


def _workloads(chosen: Selection, preset: Preset) -> list[WorkloadChoice]:
    usual = [Spec(name) for name, workload in WORKLOADS.items() if not workload.only_when_named]
    found: dict[tuple[str, str], WorkloadChoice] = {}
    for spec in chosen.workloads or usual:
        cases = choose_cases(spec, preset.name, chosen.duration)
        if not (chosen.workloads or preset.repeats_all):
            cases = [cases[cases[0].workload.quick_case]]
        for case in cases:
            if found.setdefault(case.key, case) != case:
                raise BadInputError(
                    f"--workload {spec} differs from another only in its length, and results "
                    "would not tell them apart. Make them separate runs."
                )
    return _in_running_order(found.values())


def _in_running_order(choices: Iterable[WorkloadChoice]) -> list[WorkloadChoice]:
    """Of two that results would not tell apart, the first stays."""
    firsts: dict[tuple[str, str], WorkloadChoice] = {}
    for choice in choices:
        firsts.setdefault(choice.key, choice)
    return sorted(firsts.values(), key=lambda first: list(WORKLOADS).index(first.workload.name))
