"""Reads a /proc that the runner can see itself, which costs far less than a program that does."""

import contextlib
import os


def process_stats(proc: str = "/proc") -> list[str]:
    """The line of each process."""
    lines = []
    for name in filter(str.isdecimal, os.listdir(proc)):  # noqa: PTH208
        with contextlib.suppress(OSError):  # it has ended
            file = os.open(f"{proc}/{name}/stat", os.O_RDONLY)
            try:
                lines.append(os.read(file, 1024).decode(errors="replace"))
            finally:
                os.close(file)
    return lines


def descendants(roots: list[int], proc: str) -> list[int]:
    """With the roots themselves."""
    children: dict[int, list[int]] = {}
    for line in filter(None, process_stats(proc)):
        parent = int(line.rpartition(")")[2].split(maxsplit=2)[1])
        children.setdefault(parent, []).append(int(line.partition(" ")[0]))
    found = list(roots)
    for pid in found:
        found += children.get(pid, [])
    return found
