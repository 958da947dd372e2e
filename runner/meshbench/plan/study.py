"""A study: a whole experiment in one file, which the command line's options narrow."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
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
from meshbench.plan.nats import choose_nats
from meshbench.plan.options import (
    MAX_REPEATS,
    parse_count,
)
from meshbench.plan.presets import choose_preset
from meshbench.plan.profiles import choose_profile, choose_tuning
from meshbench.plan.selection import MAX_RELAY_CORES, MODES, PATHS, Selection, parse_precision
from meshbench.workloads.base import Seconds

ValueT = TypeVar("ValueT")
Entries = Annotated[list[Any], Field(max_length=sweeps.MAX_COMBINATIONS)]


class StudyFile(Declaration):
    question: str
    vpns: Entries = []
    profiles: Entries = []
    workloads: Entries = []
    # Each of these is a value, a list or a range.
    tunings: Any = None
    nat: Any = None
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
    selection: Selection

    @property
    def name(self) -> str:
        return self.file.stem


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

    def entries(field: str, expand: Callable[[str | dict[str, Any]], list[ValueT]]) -> list[ValueT]:
        found: list[ValueT] = []
        for number, entry in enumerate(getattr(study, field)):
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
        return [choose_profile(text, catalog) for text in texts]

    def values(field: str, given: object, parse: Callable[[str], ValueT]) -> list[ValueT]:
        with blaming(field):
            return [] if given is None else list(map(parse, sweeps.values_of(field, given)))

    def counts(field: str, given: object, least: int, most: int) -> list[int]:
        return values(field, given, lambda text: parse_count("the value", text, least, most))

    presets = values("preset", study.preset, choose_preset)
    precisions = values("precision", study.precision, partial(parse_precision, "the value"))
    nats = values("nat", study.nat, lambda text: choose_nats(text, catalog))
    selection = Selection(
        vpns=entries("vpns", partial(specs, "--vpn", lambda each: choose_vpn(each, catalog))),
        profiles=entries("profiles", profiles),
        workloads=entries("workloads", partial(specs, "--workload", choose_cases)),
        tunings=values("tunings", study.tunings, lambda text: choose_tuning(text, catalog)),
        nats=[pair for pairs in nats for pair in pairs],
        modes=values("impair", study.impair, lambda text: resolve_name("value", text, MODES)),
        paths=values("path", study.path, lambda text: resolve_name("value", text, PATHS)),
        sizes=counts("hosts", study.hosts, 2, MAX_LAB_HOSTS),
        relay_cores=counts("relayCores", study.relay_cores, 1, MAX_RELAY_CORES),
        preset=next(iter(presets), None),
        links=study.links,
        duration=study.duration,
        repeats=study.repeats,
        precision=next(iter(precisions), None),
    )
    return Study(file, study.question, selection)


def _evaluate(file: Path) -> StudyFile:
    query = {"kind": "plain", "file": str(file)}
    return nix.validate(query, StudyFile, nix.evaluate([query])[0])
