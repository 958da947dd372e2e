"""Writes a run folder. Each file appears whole or not at all, and none is ever rewritten."""

import contextlib
import fcntl
import os
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from meshbench.model.access import NatCheck
from meshbench.model.errors import BadInputError, MissingRequirementError, StoppedError
from meshbench.model.records import Attempt, MeshRecord, ProfileCheck, Resumption, SettledCell
from meshbench.model.settings import Record
from meshbench.results.files import child
from meshbench.results.manifest import Manifest
from meshbench.system.invocation import command_line

MANIFEST = "manifest.json"
ATTEMPTS = "attempts"
MESHES = "meshes"
PROFILE_CHECKS = "profile-checks"
NAT_CHECKS = "nat-checks"
SETTLED = "settled"
RESUMPTIONS = "resumptions"

_PARTIAL = ".partial"


def require_unused(path: Path) -> None:
    try:
        if child(path, MANIFEST).exists():
            raise BadInputError(
                f"{path} holds a run already. Name a new --out, or continue that run with "
                f"`{resume_command(path)}`."
            )
        # A run that was killed before its manifest was whole has measured nothing.
        torn = (path / MANIFEST).with_suffix(_PARTIAL)
        if path.exists() and (not path.is_dir() or any(each != torn for each in path.iterdir())):
            raise BadInputError(f"{path} exists and is not an empty folder. Name a new --out.")
    except OSError as error:
        raise BadInputError(
            f"Cannot use {path}: {error.strerror}. Check its permissions, or use another folder."
        ) from error


def resume_command(path: Path) -> str:
    return command_line("resume", str(path))


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Makes the folder, and keeps other runs out of it. The kernel frees it, even after a kill."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise BadInputError(
            f"Cannot create the run folder {path}: {error.strerror}. Name another --out."
        ) from error
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise BadInputError(
                f"Another meshbench is writing to {path}. Wait for it, or use another folder."
            ) from error
        yield
    finally:
        os.close(folder)


class RunWriter:
    def __init__(self, path: Path, manifest: Manifest | None) -> None:
        """With no manifest, it adds to the run that is there."""
        self.path = path
        self._next_numbers: dict[str, int] = {}
        self._lock = threading.RLock()  # several labs write
        self._is_closed = False
        if manifest:
            require_unused(path)
            self._write(path / MANIFEST, manifest)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True

    def add_attempt(self, position: int, attempt: Attempt) -> None:
        """`position` is the trial's index in the plan; it ties even a damaged file to its trial."""
        name = f"{position:06}-{attempt.number}-{_slug(str(attempt.trial))}.json"
        self._write(child(self.path, ATTEMPTS) / name, attempt)

    def copy_attempt(self, file: Path) -> None:
        """Byte for byte, so that even a damaged one stays what it was."""
        self._write_whole(child(self.path, ATTEMPTS) / file.name, file.read_bytes)

    def add_mesh(self, mesh: MeshRecord) -> None:
        self._append(MESHES, mesh.vpn, mesh)

    def add_profile_check(self, check: ProfileCheck) -> None:
        self._append(PROFILE_CHECKS, check.profile, check)

    def add_nat_check(self, check: NatCheck) -> None:
        self._append(NAT_CHECKS, f"{check.host} {check.kind}", check)

    def add_settled(self, settled: SettledCell) -> None:
        self._append(SETTLED, " ".join(settled.cell), settled)

    def add_resumption(self, resumption: Resumption) -> None:
        self._append(RESUMPTIONS, resumption.started, resumption)

    def _append(self, kind: str, name: str, record: Record) -> None:
        folder = child(self.path, kind)
        with self._lock:
            if kind not in self._next_numbers:
                taken = (int(file.name[:6]) for file in folder.glob("[0-9]" * 6 + "-*"))
                self._next_numbers[kind] = max(taken, default=-1) + 1
            self._write(folder / f"{self._next_numbers[kind]:06}-{_slug(name)}.json", record)
            self._next_numbers[kind] += 1

    def _write(self, path: Path, record: Record) -> None:
        with self._lock:
            if self._is_closed:
                raise StoppedError
            self._write_whole(path, lambda: f"{record.model_dump_json(indent=1)}\n".encode())

    def _write_whole(self, path: Path, contents: Callable[[], bytes]) -> None:
        partial = path.with_suffix(_PARTIAL)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(contents())
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
        except OSError as error:
            with contextlib.suppress(OSError):
                partial.unlink()
            remedy = f"The trials before it are kept: `{resume_command(self.path)}` goes on."
            if path.name == MANIFEST:
                remedy = "Make room there, or name another --out."
            raise MissingRequirementError(
                f"Cannot write {path}: {error.strerror}. {remedy}"
            ) from error


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:100]
