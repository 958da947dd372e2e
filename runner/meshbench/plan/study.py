"""A study: a whole experiment in one file, which the command line's options narrow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Field

from meshbench.catalog import nix
from meshbench.catalog.choice import choose_vpn
from meshbench.catalog.declarations import MAX_HOSTS, Declaration
from meshbench.catalog.loading import Catalog
from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name, split_list, split_spec
from meshbench.plan import sweeps
from meshbench.plan.cases import choose_cases
from meshbench.plan.options import MAX_REPEATS, RunOptions, parse_counts, parse_percentage
from meshbench.plan.presets import PRESETS
from meshbench.plan.profiles import choose_profile, choose_tuning
from meshbench.results.manifest import ImpairMode, PathMode
from meshbench.rigs.lab.rig import MAX_LAB_HOSTS
from meshbench.workloads.base import Seconds

MAX_RELAY_CORES = 1024
LEAST_PRECISION_PERCENT = 0.01

Entries = Annotated[list[Any], Field(max_length=sweeps.MAX_COMBINATIONS)]


class StudyFile(Declaration):
    question: str
    vpns: Entries = []
    profiles: Entries = []
    workloads: Entries = []
    # Each of these is a value, a list or a range.
    tunings: Any = None
    impair: Any = None
    path: Any = None
    hosts: Any = None
    relay_cores: Any = None
    links: Annotated[int, Field(ge=1, le=MAX_HOSTS)] | None = None
    preset: str | None = None
    duration: Seconds | None = None
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] | None = None
    precision: str | None = None


@dataclass(frozen=True)
class Study:
    file: Path
    question: str
    options: RunOptions

    @property
    def name(self) -> str:
        return self.file.stem

    def narrowed(self, given: RunOptions) -> RunOptions:
        """An option replaces the study's, but a VPN or workload keeps its other settings."""
        chosen = {name: v for name, v in vars(given).items() if v not in (None, (), [])}
        chosen["vpns"] = _narrow("--vpn", self.options.vpns, split_list(given.vpns))
        chosen["workloads"] = _narrow(
            "--workload", self.options.workloads, split_list(given.workloads)
        )
        if given.preset and given.duration is None:
            chosen["duration"] = None
        if given.preset and given.repeats is None:
            chosen["repeats"] = None
        return replace(self.options, **chosen)


def shipped_studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted(nix.declarations_root().glob("studies/*.nix"))}


def read_questions() -> dict[str, str]:
    return {name: _evaluate(file).question for name, file in shipped_studies().items()}


def load_study(spec: str, catalog: Catalog) -> Study:
    """`spec` is a shipped study's name, or a file. All of it is checked, whatever is narrowed."""
    if "/" in spec or spec.lower().endswith(".nix"):
        file = Path(spec).absolute()
    else:
        shipped = shipped_studies()
        file = shipped[resolve_name("study", spec, shipped)]
    study = _evaluate(file)

    def check(field: str, specs: Sequence[str], choose: Callable[[str], object]) -> None:
        try:
            for each in specs:
                choose(each)
        except BadInputError as error:
            raise BadInputError(f"{file}: {field}: {error}") from error

    def entries(
        field: str,
        expand: Callable[[Mapping[str, object]], list[str]],
        choose: Callable[[str], object],
    ) -> list[str]:
        found: list[str] = []
        for number, entry in enumerate(getattr(study, field)):
            if not isinstance(entry, str | dict):
                raise BadInputError(f"{file}: {field}.{number}: give a name or an attribute set.")
            try:
                specs = [entry] if isinstance(entry, str) else expand(entry)
            except sweeps.EntryError as error:
                raise BadInputError(f"{file}: {field}.{number}.{error.key}: {error}") from error
            if len(found := found + specs) > sweeps.MAX_COMBINATIONS:
                raise BadInputError(f"{file}: {field}: over {sweeps.MAX_COMBINATIONS:,} of them.")
            check(f"{field}.{number}", specs, choose)
        return found

    def values(field: str, given: object, choose: Callable[[str], object]) -> list[str]:
        try:
            found = [] if given is None else sweeps.values_of(field, given)
        except sweeps.EntryError as error:
            raise BadInputError(f"{file}: {field}: {error}") from error
        check(field, found, choose)
        return found

    def one_of(field: str, given: object, known: Sequence[str]) -> str | None:
        return ",".join(values(field, given, lambda s: resolve_name("value", s, known))) or None

    def counts(field: str, given: object, least: int, most: int) -> list[str]:
        return values(field, given, lambda each: parse_counts("the value", [each], least, most))

    values(
        "precision",
        study.precision,
        lambda each: parse_percentage("the value", each, LEAST_PRECISION_PERCENT),
    )
    options = RunOptions(
        vpns=entries("vpns", sweeps.named_specs, lambda each: choose_vpn(each, catalog)),
        profiles=entries("profiles", sweeps.profile_specs, lambda s: choose_profile(s, catalog)),
        workloads=entries("workloads", sweeps.named_specs, lambda s: choose_cases(s, "", None)),
        tunings=values("tunings", study.tunings, lambda each: choose_tuning(each, catalog)),
        impair=one_of("impair", study.impair, get_args(ImpairMode)),
        path=one_of("path", study.path, get_args(PathMode)),
        preset=one_of("preset", study.preset, list(PRESETS)),
        lab_hosts=counts("hosts", study.hosts, 2, MAX_LAB_HOSTS),
        relay_cores=counts("relayCores", study.relay_cores, 1, MAX_RELAY_CORES),
        links=study.links,
        duration=study.duration,
        repeats=study.repeats,
        precision=study.precision,
    )
    return Study(file, study.question, options)


def _evaluate(file: Path) -> StudyFile:
    query = {"kind": "plain", "file": str(file)}
    return nix.validate(query, StudyFile, nix.evaluate([query])[0])


def _narrow(option: str, declared: Sequence[str], given: Sequence[str]) -> list[str]:
    entries = [split_spec(option, spec) for spec in declared]
    specs = []
    for spec in given:
        name, settings = split_spec(option, spec)
        named = [own for other, own in entries if other.casefold() == name.strip().casefold()]
        specs += [sweeps.join_spec(name, own | settings) for own in named or [{}]]
    return specs or list(declared)
