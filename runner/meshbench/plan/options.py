"""The options of `meshbench run`, as typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench.model.network import MAX_JOBS
from meshbench.model.plan import MAX_SHARDS, Shard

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
    jobs: str | None = None
    shard: str | None = None


def parse_percentage(option: str, text: str, least: float = 0.0) -> float:
    """`5%` as 0.05. The sign is required, since 0.05 could mean either."""
    match = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s*%\s*", text)
    if not match or not least <= float(match[1]) < 100:
        raise BadInputError(
            f"{option} {text[:40]!r}: give a percentage from {least:g}% to under 100%, such as 5%."
        )
    return float(match[1]) / 100


def parse_jobs(text: str | None) -> int | None:
    """None is as many as the machine has room for."""
    if text is None or text.strip().lower() == "auto":
        return None
    if not re.fullmatch(r"[0-9]{1,3}", text.strip()) or not 1 <= int(text) <= MAX_JOBS:
        raise BadInputError(f"--jobs {text[:40]!r}: give auto, or a number from 1 to {MAX_JOBS}.")
    return int(text)


def parse_duration(option: str, text: str) -> float:
    """`90s`, `10m` or `1h30m`, in seconds. A bare number could be any of them."""
    part = r"([0-9]{1,5}(?:\.[0-9]{1,3})?)\s*(s|sec|m|min|h)\s*"
    parts = re.findall(part, text.lower()) if re.fullmatch(f"\\s*(?:{part})+", text.lower()) else []
    if not (seconds := sum(float(n) * {"s": 1, "m": 60, "h": 3600}[unit[0]] for n, unit in parts)):
        raise BadInputError(
            f"{option} {text[:40]!r}: give a time with its unit, such as 90s or 10m."
        )
    return seconds


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"\s*([0-9]{1,5})\s*/\s*([0-9]{1,5})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise BadInputError(
            f"--shard {text[:40]!r}: write it as I/N, with I from 1 to N, such as 2/3."
        )
    return Shard(number=int(match[1]), count=int(match[2]))


def parse_count(option: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not least <= int(text) <= most:
        raise BadInputError(f"{option} {text[:40]!r}: give a whole number from {least} to {most}.")
    return int(text)
