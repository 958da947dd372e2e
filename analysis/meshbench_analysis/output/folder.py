"""What a command writes: drafted elsewhere, and put in place only when it is complete."""

import errno
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from meshbench.model.errors import BadInputError
from meshbench_analysis.output.publishing import Destination, publish

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OutputFolder:
    def __init__(self, draft: Path) -> None:
        self._draft = draft
        self.without_data: set[str] = set()  # names, less their suffix
        self._suffixed: dict[str, list[str]] = {}

    def file(self, name: str) -> Path:
        self._suffixed.setdefault(name.rpartition(".")[0], []).append(name)
        path = self._draft / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def files_of(self, stem: str) -> list[str]:
        """Those of that name and any suffix which have been asked for so far."""
        return self._suffixed.get(stem, [])

    def write(self, name: str, text: str) -> None:
        with self.open(name) as file:
            file.write(text)

    def write_all(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            self.write(name, text)

    def open(self, name: str) -> TextIO:
        path = self.file(name)
        return path.open("w", encoding="utf-8", errors="replace", newline="")


@contextmanager
def output_folder(
    path: Path, command: str, overwrite: bool = False, again: str = ""
) -> Iterator[OutputFolder]:
    """`again` is the command line that repeats this, where the user may have typed another."""
    with _drafting(Destination(path, command, overwrite, again)) as folder:
        yield folder


def write_file(path: Path, text: str, command: str, overwrite: bool = False) -> None:
    """One file, which stands beside whatever the command wrote there before."""
    with _explained(path):
        if path.is_char_device() or path.is_fifo():
            path.write_text(text, "utf-8", "replace")
            return
        path = path.resolve() if path.is_symlink() and path.exists() else path
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "Is a directory")
    with _drafting(Destination(path.parent, command, overwrite, keeps_earlier=True)) as folder:
        folder.write(path.name, text)


@contextmanager
def _drafting(destination: Destination) -> Iterator[OutputFolder]:
    path, again = destination.path, destination.again
    with _explained(path, again):
        path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="meshbench-") as draft:
            folder = OutputFolder(Path(draft))
            try:
                yield folder
            except OSError as error:
                raise BadInputError(
                    f"Cannot draft the files for {path} in {Path(draft).parent}: {error.strerror}. "
                    f"Nothing was changed. Make room there or set TMPDIR, then {_repeat(again)}."
                ) from error
            publish(Path(draft), folder.without_data, destination)


@contextmanager
def _explained(path: Path, again: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"{error.filename or path}: {error.strerror}."
        remedy = f"Name another --out for `{again}`." if again else "Name another --out."
        if error.errno in _NO_ROOM:
            problem = f"{path}: {error.strerror}. Nothing was changed."
            remedy = f"Make room there, then {_repeat(again)}."
        raise BadInputError(f"Cannot write {problem} {remedy}") from error


def _repeat(again: str) -> str:
    return f"run `{again}`" if again else "run the command again"
