"""Finds what the user meant among known names."""

import difflib
import re
from collections.abc import Iterable

from meshbench.model.errors import BadInputError


def resolve_name(kind: str, given: str, known: Iterable[str]) -> str:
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


def split_spec(option: str, spec: str) -> tuple[str, dict[str, str]]:
    """`NAME:a=1,b=2` as its name and settings. Results join them with `;`, which works too."""
    name, _, rest = spec.partition(":")
    settings: dict[str, str] = {}
    for part in re.split(r"[,;:](?=\s*[\w-]+=)", rest) if rest else []:
        key, _, value = (text.strip() for text in part.partition("="))
        if not key or not value:
            raise BadInputError(f"{option} {spec}: write settings as {name}:SETTING=VALUE.")
        if settings.setdefault(key.casefold(), value) != value:
            raise BadInputError(f"{option} {spec}: {key} is set twice. Give each its own {option}.")
    return name, settings
