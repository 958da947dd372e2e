"""Finds what the user meant among known names."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from meshbench.model.errors import BadInputError

NameT = TypeVar("NameT", bound=str)


def resolve_name(kind: str, given: str, known: Iterable[NameT]) -> NameT:
    """Return the known spelling of `given`, or refuse it with the nearest name."""
    spellings = {name.casefold(): name for name in known}
    wanted = given.strip().casefold()
    if wanted in spellings:
        return spellings[wanted]
    if not spellings:
        raise BadInputError(f"Unknown {kind} {given!r}: there are none to choose from.")
    raise BadInputError(f"Unknown {kind} {given[:200]!r}.{nearest_hint(given, spellings.values())}")


def nearest_hint(given: str, known: Iterable[str]) -> str:
    spellings = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(given.strip().casefold()[:100], spellings, n=1, cutoff=0.4)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return f"{hint} Choose from: {', '.join(spellings.values())}."


def split_list(values: Iterable[str]) -> list[str]:
    """Split comma lists. After `NAME:a=1`, a part such as `b=2` is a further setting of NAME."""
    specs: list[str] = []
    for value in values:
        takes_settings = False
        for part in value.split(","):
            if takes_settings and "=" in part.partition(":")[0]:
                specs[-1] += f",{part}"
            else:
                specs.append(part.strip())
                takes_settings = ":" in part
    return specs


@dataclass(frozen=True)
class Spec:
    """A VPN or a workload as it was asked for: a name, and settings that are still text."""

    name: str
    settings: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        spelled = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.name}:{spelled}" if spelled else self.name


def parse_spec(option: str, text: str) -> Spec:
    """`NAME:a=1,b=2`. Results join settings with `;`, which works too."""
    name, _, rest = text.partition(":")
    settings: dict[str, str] = {}
    for part in re.split(r"[,;:](?=\s*[\w-]+=)", rest) if rest else []:
        key, _, value = (each.strip() for each in part.partition("="))
        if not key or not value:
            raise BadInputError(f"{option} {text}: write settings as {name}:SETTING=VALUE.")
        if settings.setdefault(key.casefold(), value) != value:
            raise BadInputError(f"{option} {text}: {key} is set twice. Give each its own {option}.")
    return Spec(name, settings)


def parse_specs(option: str, values: Iterable[str]) -> list[Spec]:
    return [parse_spec(option, text) for text in split_list(values)]
