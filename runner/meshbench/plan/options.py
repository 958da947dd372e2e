"""The options of `meshbench run`, as typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from meshbench.model.errors import BadInputError

MAX_REPEATS = 1000
MAX_TRIALS = 100_000


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What is empty or none comes from the study, or else has its default."""

    vpns: Sequence[str] = ()
    profiles: Sequence[str] = ()
    workloads: Sequence[str] = ()
    preset: str | None = None
    duration: float | None = None
    repeats: int | None = None
    seed: int | None = None
    impair: str | None = None  # this and `path` may be comma lists
    hosts: Sequence[str] = ()
    modules: Sequence[Path] = field(default_factory=tuple)
    tunings: Sequence[str] = ()
    nats: Sequence[str] = ()
    path: str | None = None
    lab_hosts: Sequence[str] = ()
    relay_cores: Sequence[str] = ()
    links: int | None = None
    study: str | None = None
    precision: str | None = None
    allow_busy: bool = False


def parse_percentage(option: str, text: str, least: float = 0.0) -> float:
    """`5%` as 0.05. The sign is required, since 0.05 could mean either."""
    match = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s*%\s*", text)
    if not match or not least <= float(match[1]) < 100:
        raise BadInputError(
            f"{option} {text[:40]!r}: give a percentage from {least:g}% to under 100%, such as 5%."
        )
    return float(match[1]) / 100


def parse_count(option: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not least <= int(text) <= most:
        raise BadInputError(f"{option} {text[:40]!r}: give a whole number from {least} to {most}.")
    return int(text)
