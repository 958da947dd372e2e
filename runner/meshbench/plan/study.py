"""A study: a whole experiment in one file, which the command line's options narrow."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from meshbench.catalog import nix
from meshbench.catalog.choice import choose_vpn
from meshbench.catalog.declarations import Declaration
from meshbench.catalog.loading import Catalog
from meshbench.model.errors import BadInputError
from meshbench.model.names import Spec, parse_spec, resolve_name
from meshbench.model.network import MAX_HOSTS, MAX_LAB_HOSTS, Profile
from meshbench.plan import sweeps
from meshbench.plan.cases import choose_cases
from meshbench.plan.nats import NatPair, choose_nats
from meshbench.plan.options import (
    MAX_REPEATS,
    parse_count,
)
from meshbench.plan.presets import choose_preset
from meshbench.plan.profiles import choose_profiles, choose_tuning
from meshbench.plan.selection import MAX_RELAY_CORES, MODES, PATHS, Selection, parse_precision
from meshbench.workloads.base import Seconds

_MOST_PARTS = 50

ValueT = TypeVar("ValueT")
Entries = Annotated[list[Any], Field(max_length=sweeps.MAX_COMBINATIONS)]


class PartFile(Declaration):
    workloads: Annotated[Entries, Field(min_length=1)]
    profiles: Entries = []
    nat: Any = None


class StudyFile(Declaration):
    question: str
    vpns: Entries = []
    profiles: Entries = []
    workloads: Entries = []
    parts: Annotated[list[PartFile], Field(max_length=_MOST_PARTS)] = []
    # Each of these is a value, a list or a range.
    tunings: Any = None
    nat: Any = None
    impair: Any = None
    path: Any = None
    hosts: Any = None
    relay_cores: Any = None
    links: Annotated[int, Field(ge=1, le=MAX_HOSTS)] | None = None
    members_only: bool = False
    preset: str | None = None
    duration: Seconds | None = None
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] | None = None
    precision: str | None = None


@dataclass(frozen=True)
class Study:
    file: Path
    question: str
    selection: Selection
    parts: list[Selection]  # each with its own workloads, and any profiles and NAT of its own

    @property
    def name(self) -> str:
        return self.file.stem

    def narrowed_by(self, given: Selection) -> list[Selection]:
        """One for each part. --profile and --nat replace only what a part or the study has."""
        whole = self.selection
        if not self.parts:
            return [whole.narrowed_by(given)]
        known = {spec.name.casefold() for part in self.parts for spec in part.workloads}
        if strangers := [s for s in given.workloads if s.name.strip().casefold() not in known]:
            raise BadInputError(
                f"--workload {strangers[0]}: no part of {self.name} has it. "
                f"Its workloads are {', '.join(sorted(known))}."
            )
        chosen = []
        for part in self.parts:
            own = {spec.name.casefold() for spec in part.workloads}
            workloads = [s for s in given.workloads if s.name.strip().casefold() in own]
            if workloads or not given.workloads:
                profiles = given.profiles if part.profiles else []
                nats = given.nats if part.nats else []
                narrowing = replace(given, workloads=workloads, profiles=profiles, nats=nats)
                chosen.append(part.narrowed_by(narrowing))
        return chosen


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

    @contextlib.contextmanager
    def blaming(field: str) -> Iterator[None]:
        try:
            yield
        except sweeps.EntryError as error:
            where = field if field == error.key else f"{field}.{error.key}"
            raise BadInputError(f"{file}: {where}: {error}") from error
        except BadInputError as error:
            raise BadInputError(f"{file}: {field}: {error}") from error

    def entries(
        field: str, given: list[Any], expand: Callable[[str | dict[str, Any]], list[ValueT]]
    ) -> list[ValueT]:
        found: list[ValueT] = []
        for number, entry in enumerate(given):
            with blaming(f"{field}.{number}"):
                if not isinstance(entry, str | dict):
                    raise BadInputError("give a name or an attribute set.")
                found += expand(entry)
            if len(found) > sweeps.MAX_COMBINATIONS:
                raise BadInputError(f"{file}: {field}: over {sweeps.MAX_COMBINATIONS:,} of them.")
        return found

    def specs(option: str, check: Callable[[Spec], object], entry: Any) -> list[Spec]:
        found = [parse_spec(option, entry)] if isinstance(entry, str) else sweeps.named_specs(entry)
        for each in found:
            check(each)
        return found

    def profiles(entry: str | dict[str, Any]) -> list[Profile]:
        texts = [entry] if isinstance(entry, str) else sweeps.profile_words(entry)
        return [each for text in texts for each in choose_profiles(text, catalog)]

    def values(field: str, given: object, parse: Callable[[str], ValueT]) -> list[ValueT]:
        with blaming(field):
            return [] if given is None else list(map(parse, sweeps.values_of(field, given)))

    def counts(field: str, given: object, least: int, most: int) -> list[int]:
        return values(field, given, lambda text: parse_count("the value", text, least, most))

    def nats(field: str, given: object) -> list[NatPair]:
        found = values(field, given, lambda text: choose_nats(text, catalog))
        return [pair for pairs in found for pair in pairs]

    presets = values("preset", study.preset, choose_preset)
    precisions = values("precision", study.precision, partial(parse_precision, "the value"))
    vpns = partial(specs, "--vpn", lambda spec: choose_vpn(spec, catalog))
    workloads = partial(specs, "--workload", choose_cases)
    selection = Selection(
        vpns=entries("vpns", study.vpns, vpns),
        profiles=entries("profiles", study.profiles, profiles),
        workloads=entries("workloads", study.workloads, workloads),
        tunings=values("tunings", study.tunings, lambda text: choose_tuning(text, catalog)),
        nats=nats("nat", study.nat),
        modes=values("impair", study.impair, lambda text: resolve_name("value", text, MODES)),
        paths=values("path", study.path, lambda text: resolve_name("value", text, PATHS)),
        sizes=counts("hosts", study.hosts, 2, MAX_LAB_HOSTS),
        relay_cores=counts("relayCores", study.relay_cores, 1, MAX_RELAY_CORES),
        preset=next(iter(presets), None),
        links=study.links,
        members_only=study.members_only,
        duration=study.duration,
        repeats=study.repeats,
        precision=next(iter(precisions), None),
    )
    if study.parts and study.workloads:
        raise BadInputError(f"{file}: workloads: a study with parts names them in each part.")
    parts = [
        replace(
            selection,
            workloads=entries(f"parts.{n}.workloads", part.workloads, workloads),
            profiles=entries(f"parts.{n}.profiles", part.profiles, profiles) or selection.profiles,
            nats=nats(f"parts.{n}.nat", part.nat) or selection.nats,
        )
        for n, part in enumerate(study.parts)
    ]
    return Study(file, study.question, selection, parts)


def _evaluate(file: Path) -> StudyFile:
    query = {"kind": "plain", "file": str(file)}
    return nix.validate(query, StudyFile, nix.evaluate([query])[0])
