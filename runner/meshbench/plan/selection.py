"""What the options or a study ask for, as values. Whatever is empty or none was not said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from meshbench.catalog.loading import Catalog
from meshbench.model.errors import BadInputError
from meshbench.model.names import NameT, Spec, parse_specs, resolve_name, split_list
from meshbench.model.network import MAX_HOSTS, MAX_LAB_HOSTS, ImpairMode, PathMode, Profile
from meshbench.model.tuning import Tuning
from meshbench.plan.nats import NatPair, choose_nats
from meshbench.plan.options import MAX_REPEATS, RunOptions, parse_count, parse_percentage
from meshbench.plan.presets import Preset, choose_preset
from meshbench.plan.profiles import choose_profiles, choose_tuning
from meshbench.workloads.base import MAX_SECONDS

MAX_RELAY_CORES = 1024
LEAST_PRECISION_PERCENT = 0.01

MODES: Sequence[ImpairMode] = get_args(ImpairMode)
PATHS: Sequence[PathMode] = get_args(PathMode)


@dataclass(frozen=True, kw_only=True)
class Selection:
    vpns: Sequence[Spec]
    profiles: Sequence[Profile]
    workloads: Sequence[Spec]
    tunings: Sequence[Tuning]
    nats: Sequence[NatPair]
    modes: Sequence[ImpairMode]
    paths: Sequence[PathMode]
    sizes: Sequence[int]  # in hosts
    relay_cores: Sequence[int]
    preset: Preset | None
    links: int | None
    duration: float | None
    repeats: int | None
    precision: float | None
    members_only: bool = False

    def narrowed_by(self, given: "Selection") -> "Selection":
        """What is given replaces this, but a VPN or workload keeps its other settings."""
        chosen: dict[str, Any] = {"duration": None, "repeats": None} if given.preset else {}
        said = {name: value for name, value in vars(given).items() if value}
        said["vpns"] = _narrow(self.vpns, given.vpns)
        said["workloads"] = _narrow(self.workloads, given.workloads)
        return replace(self, **chosen | said)


def select(options: RunOptions, catalog: Catalog) -> Selection:
    if options.duration is not None and not 0.1 <= options.duration <= MAX_SECONDS:
        raise BadInputError(f"--duration must be from 0.1 to {MAX_SECONDS} seconds.")
    for name, most in (("repeats", MAX_REPEATS), ("links", MAX_HOSTS)):
        if getattr(options, name) not in (None, *range(1, most + 1)):
            raise BadInputError(f"--{name} must be from 1 to {most}.")
    if options.seed is not None and not 0 <= options.seed < 2**63:
        raise BadInputError("--seed must be a whole number from 0 to 2^63 - 1.")

    def names(kind: str, text: str | None, known: Sequence[NameT]) -> list[NameT]:
        return [
            resolve_name(kind, each, known) for each in ([] if text is None else text.split(","))
        ]

    def counts(option: str, texts: Sequence[str], least: int, most: int) -> list[int]:
        return [parse_count(option, text, least, most) for text in split_list(texts)]

    precision, profiles = options.precision, split_list(options.profiles)
    return Selection(
        vpns=parse_specs("--vpn", options.vpns),
        profiles=[each for text in profiles for each in choose_profiles(text, catalog)],
        workloads=parse_specs("--workload", options.workloads),
        tunings=[choose_tuning(text, catalog) for text in split_list(options.tunings)],
        nats=[pair for text in split_list(options.nats) for pair in choose_nats(text, catalog)],
        modes=names("way to impair", options.impair, MODES),
        paths=names("path", options.path, PATHS),
        sizes=counts("--lab-hosts", options.lab_hosts, 2, MAX_LAB_HOSTS),
        relay_cores=counts("--relay-cores", options.relay_cores, 1, MAX_RELAY_CORES),
        preset=choose_preset(options.preset) if options.preset else None,
        links=options.links,
        duration=options.duration,
        repeats=options.repeats,
        precision=None if precision is None else parse_precision("--precision", precision),
    )


def parse_precision(option: str, text: str) -> float:
    return parse_percentage(option, text, LEAST_PRECISION_PERCENT)


def _narrow(declared: Sequence[Spec], given: Sequence[Spec]) -> Sequence[Spec]:
    specs = []
    for spec in given:
        named = [e.settings for e in declared if e.name.casefold() == spec.name.strip().casefold()]
        specs += [Spec(spec.name, own | spec.settings) for own in named or [{}]]
    return specs or declared
