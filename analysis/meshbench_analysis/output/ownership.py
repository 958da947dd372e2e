"""Knows which files in a folder meshbench wrote, and whether they are still as it left them."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_LINE = re.compile(r"([0-9a-f]{64}) (data|empty) (.+)")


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
    return {file.name: file for file in listed if digest_of(folder / file.name) == file.digest}
