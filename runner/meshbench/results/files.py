"""Reads result files, and says what is wrong with one that cannot be read."""

import json
from pathlib import Path

from pydantic import ValidationError

from meshbench.model.validation import ModelT

MAX_FILE_BYTES = 256 * 2**20


class UnreadableFileError(Exception):
    """The message names the file."""


def read_json(file: Path) -> object:
    try:
        if not file.is_file():
            raise UnreadableFileError(f"{file.name} is missing or is not a regular file")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableFileError(f"{file.name} is over the {MAX_FILE_BYTES >> 20} MiB limit")
        return json.loads(file.read_bytes())
    except OSError as error:
        raise UnreadableFileError(f"{file.name} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UnreadableFileError(f"{file.name} is truncated or is not JSON") from error


def validated(file: Path, kind: type[ModelT], document: object) -> ModelT:
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the document"
        raise UnreadableFileError(f"{file.name} is damaged: {field}: {first['msg']}") from error


def child(folder: Path, name: str) -> Path:
    """The entry of `folder` that is called `name` in any letter case; it may not exist."""
    try:
        if not (folder / name).exists():
            for entry in sorted(folder.iterdir()):
                if entry.name.casefold() == name.casefold():
                    return entry
    except OSError:
        pass  # whoever opens the path reports why it cannot be read
    return folder / name
