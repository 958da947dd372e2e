"""What the user asked for, with every name resolved and every value checked."""

import itertools
import math
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from meshbench.catalog.choice import VpnChoice, choose_vpn
from meshbench.catalog.declarations import MAX_HOSTS
from meshbench.catalog.loading import Catalog, load_catalog
from meshbench.catalog.render import check_node
from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name, split_list
from meshbench.model.trial import BARE_LINK, DEFAULT_TUNING, spell_settings
from meshbench.plan.cases import WorkloadChoice, choose_cases
from meshbench.plan.options import MAX_REPEATS, RunOptions, parse_counts, parse_percentage
from meshbench.plan.presets import PRESETS, Preset
from meshbench.plan.profiles import choose_profile, choose_tuning
from meshbench.plan.study import LEAST_PRECISION_PERCENT, MAX_RELAY_CORES, Study, load_study
from meshbench.results.manifest import ImpairMode, Layout, PathMode, Profile, Tuning
from meshbench.rigs.lab.rig import MAX_LAB_HOSTS
from meshbench.rigs.ssh.targets import Target, parse_hosts
from meshbench.workloads.base import MAX_SECONDS
from meshbench.workloads.registry import WORKLOADS

MAX_VPNS = 64
_STARTS_UNDER_PRECISION = 30  # unless --repeats sets the cap


@dataclass(frozen=True)
class Request:
    catalog: Catalog
    targets: list[Target]  # none: the lab
    vpns: list[VpnChoice]  # the bare link first
    profiles: list[Profile]
    cases: list[WorkloadChoice]
    preset: Preset
    repeats: int | None
    seed: int
    # What was asked for by name must be there; the rest is skipped if it is not.
    vpns_named: bool
    workloads_named: bool
    layouts: list[Layout]
    tunings: list[Tuning]
    links: int | None = None  # at most so many of the ring's
    precision: float | None = None
    allow_busy: bool = False
    study: Study | None = None
    modules: Sequence[Path] = ()
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def impair(self) -> ImpairMode:
        return self.layouts[0].impair

    @property
    def hosts(self) -> list[str]:
        count = max(layout.hosts for layout in self.layouts)
        if self.targets:
            return [target.name for target in self.targets[:count]]
        machines = list(self.catalog.machines)
        further = (f"host{number}" for number in itertools.count(len(machines) + 1))
        names = itertools.chain(machines, (name for name in further if name not in machines))
        return list(itertools.islice(names, count))


def resolve(options: RunOptions) -> Request:
    _check_numbers(options)
    given, catalog = options, load_catalog(options.modules)
    study = None if given.study is None else load_study(given.study, catalog)
    options = study.narrowed(given) if study else given
    if given.lab_hosts and given.hosts:
        raise BadInputError("--lab-hosts is for the lab, and --host for real hosts. Give only one.")
    preset = PRESETS[resolve_name("preset", options.preset or "quick", PRESETS)]
    precision = None
    if options.precision is not None:
        precision = parse_percentage("--precision", options.precision, LEAST_PRECISION_PERCENT)
        preset = replace(preset, repeats_all=True, starts=_STARTS_UNDER_PRECISION)
    vpns = [choose_vpn(spec, catalog) for spec in split_list(options.vpns) or catalog.modules]
    profiles = [choose_profile(s, catalog) for s in split_list(options.profiles) or ["baseline"]]
    tunings = [choose_tuning(s, catalog) for s in split_list(options.tunings) or [DEFAULT_TUNING]]
    targets = [] if given.lab_hosts else parse_hosts(options.hosts, catalog.machines)
    counts, skipped = _host_counts(options, len(targets), len(catalog.machines))
    request = Request(
        catalog=catalog,
        targets=targets[: max(counts)],
        vpns=list({BARE_LINK: VpnChoice(), **{each.name: each for each in vpns}}.values()),
        profiles=list({each.name: each for each in profiles}.values()),
        cases=_cases(options, preset),
        preset=preset,
        repeats=options.repeats,
        seed=secrets.randbelow(10**6) if options.seed is None else options.seed,
        vpns_named=bool(given.vpns),
        workloads_named=bool(options.workloads),
        layouts=_layouts(options, counts, cores_named=bool(given.relay_cores)),
        tunings=list({each.name: each for each in tunings}.values()),
        links=options.links,
        precision=precision,
        allow_busy=options.allow_busy or os.environ.get("MESHBENCH_ALLOW_BUSY") == "1",
        study=study,
        modules=[folder.resolve() for folder in options.modules],
        skipped=skipped,
    )
    _check_combinations(request)
    for choice in request.vpns:
        if choice.module:
            check_node(choice.module, choice.overrides, request.hosts)
    return request


def _check_numbers(options: RunOptions) -> None:
    if options.duration is not None and not 0.1 <= options.duration <= MAX_SECONDS:
        raise BadInputError(f"--duration must be from 0.1 to {MAX_SECONDS} seconds.")
    if options.repeats is not None and not 1 <= options.repeats <= MAX_REPEATS:
        raise BadInputError(f"--repeats must be from 1 to {MAX_REPEATS}.")
    if options.links is not None and not 1 <= options.links <= MAX_HOSTS:
        raise BadInputError(f"--links must be from 1 to {MAX_HOSTS}.")
    if options.seed is not None and not 0 <= options.seed < 2**63:
        raise BadInputError("--seed must be a whole number from 0 to 2^63 - 1.")


def _check_combinations(request: Request) -> None:
    if len(request.vpns) > MAX_VPNS:
        where = f"{request.study.file}: vpns" if request.study else "--vpn"
        raise BadInputError(f"{where}: over {MAX_VPNS} VPNs and settings. Split the run.")
    relayed = [layout.path == "relayed" for layout in request.layouts]
    for workload in (case.workload for case in request.cases):
        if workload.needs_real_hosts and not request.targets:
            raise BadInputError(
                f"--workload {workload.name} needs real hosts. Name them with --host."
            )
        if workload.needs_real_hosts and any(relayed):
            raise BadInputError(f"--workload {workload.name} needs --path direct.")
    unable = [each.name for each in request.vpns if each.module and not each.module.vpn.relays]
    if unable and request.vpns_named and all(relayed):
        able = [name for name, each in request.catalog.modules.items() if each.vpn.relays]
        raise BadInputError(
            f"--path relayed: {', '.join(unable)} cannot relay. These can: {', '.join(able)}."
        )


def _host_counts(options: RunOptions, real: int, machines: int) -> tuple[list[int], dict[str, str]]:
    """With real hosts, a study gets as many as there are."""
    wanted = parse_counts("--lab-hosts", split_list(options.lab_hosts), 2, MAX_LAB_HOSTS)
    most = real or math.inf
    skipped = {f"{n} hosts": f"only {real} are named" for n in wanted if n > most}
    return [n for n in wanted if n <= most] or [real or machines], skipped


def _layouts(options: RunOptions, counts: list[int], cores_named: bool) -> list[Layout]:
    def names(kind: str, text: str | None, known: Sequence[str]) -> list[str]:
        given = known[:1] if text is None else text.split(",")
        return list(dict.fromkeys(resolve_name(kind, each, known) for each in given))

    modes = names("way to impair", options.impair, get_args(ImpairMode))
    paths = names("path", options.path, get_args(PathMode))
    cores = parse_counts("--relay-cores", split_list(options.relay_cores), 1, MAX_RELAY_CORES)
    if cores_named and "relayed" not in paths:
        raise BadInputError("--relay-cores limits a relay. Add --path relayed.")
    if "relayed" in paths and min(counts) < 3:
        raise BadInputError("--path relayed needs three hosts or more: two ends and the relay.")
    return [
        Layout.model_validate({"hosts": hosts, "impair": mode, "path": path, "relay_cores": limit})
        for hosts, mode, path in itertools.product(counts, modes, paths)
        for limit in (cores if cores and path == "relayed" else [None])
    ]


def _cases(options: RunOptions, preset: Preset) -> list[WorkloadChoice]:
    usual = [name for name, workload in WORKLOADS.items() if not workload.only_when_named]
    cases: dict[tuple[str, str], WorkloadChoice] = {}
    for spec in split_list(options.workloads) or usual:
        chosen = choose_cases(spec, preset.name, options.duration)
        if not (options.workloads or preset.repeats_all):
            chosen = [chosen[chosen[0].workload.quick_case]]
        for case in chosen:
            key = (case.workload.name, spell_settings(case.variant))
            if cases.setdefault(key, case) != case:
                raise BadInputError(
                    f"--workload {spec} differs from another only in its length, and results "
                    "would not tell them apart. Make them separate runs."
                )
    return sorted(cases.values(), key=lambda case: list(WORKLOADS).index(case.workload.name))
