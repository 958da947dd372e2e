"""Knows which files in a folder meshbench wrote, and whether they are still as it left them."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_LINE = re.compile(r"([0-9a-f]{64}) (data|empty) (.+)")
# Copying a folder dates its files anew, but one right after another.
_COPYING_SECONDS = 5


class Written(NamedTuple):
    name: str
    digest: str
    empty: bool = False  # a figure or table that shows no data


def digest_of(file: Path) -> str:
    """Empty for anything but a regular file: meshbench writes no links."""
    if file.is_symlink() or not file.is_file():
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def ledger_text(files: Iterable[Written]) -> str:
    lines = (f"{f.digest} {'empty' if f.empty else 'data'} {f.name}\n" for f in sorted(files))
    return "".join(lines)


def untouched_files(ledger: Path) -> dict[str, Written]:
    """Those that the ledger lists, and that nobody has changed since."""
    if not ledger.is_file():
        return {}
    folder, lines = ledger.parent, ledger.read_text("utf-8", "replace").splitlines()
    listed = [Written(m[3], m[1], m[2] == "empty") for m in map(_LINE.fullmatch, lines) if m]
    return {
        each.name: each
        for each in listed or _by_date(ledger, lines)
        if each.digest and digest_of(folder / each.name) == each.digest
    }


def _by_date(ledger: Path, names: list[str]) -> Iterable[Written]:
    """A ledger of bare names was written last, so a file that is newer has been edited."""
    folder, latest = ledger.parent, ledger.stat().st_mtime
    present = [name for name in names if (folder / name).is_file()]
    for changed, name in sorted(((folder / name).stat().st_mtime, name) for name in present):
        if changed > latest + _COPYING_SECONDS:
            return
        latest = max(latest, changed)
        yield Written(name, digest_of(folder / name))
