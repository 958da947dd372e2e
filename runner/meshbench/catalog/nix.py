"""Evaluates declarations with Nix, and names the file and field of whatever is wrong."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from meshbench.model.errors import BadInputError, MissingRequirementError
from meshbench.model.validation import ModelT, explain
from meshbench.system.linux import require_linux
from meshbench.system.tools import NIX_INSTANTIATE, find_program

Query = Mapping[str, Any]

_EVALUATION_SECONDS = 20
_MAX_FILE_BYTES = 2**20
_MAX_ANSWER_BYTES = 64 * 2**20


class _EvaluationError(Exception):
    pass


def declarations_root() -> Path:
    """$MESHBENCH_DECLARATIONS, else the checkout that this runs from, else the wheel's copy."""
    if chosen := os.environ.get("MESHBENCH_DECLARATIONS"):
        return Path(chosen).absolute()
    package = Path(__file__).resolve().parents[1]
    checkout = package.parents[1]
    return checkout if (checkout / "lib/json.nix").is_file() else package / "declarations"


def evaluate(queries: Sequence[Query]) -> list[object]:
    """Answer queries of lib/json.nix, all in one call unless one of them fails."""
    for file in {Path(query["file"]) for query in queries}:
        if not file.is_file() or file.stat().st_size > _MAX_FILE_BYTES:
            raise BadInputError(
                f"{file}: a declaration is a regular file of {_MAX_FILE_BYTES >> 20} MiB at most."
            )
    try:
        return _instantiate(queries)
    except _EvaluationError:
        return [_evaluate_alone(query) for query in queries]


def validate(query: Query, kind: type[ModelT], answer: object) -> ModelT:
    try:
        return kind.model_validate(answer)
    except ValidationError as error:
        raise BadInputError(f"{query['file']}: {_prefix(query)}{explain(error, kind)}") from error


def _evaluate_alone(query: Query) -> object:
    try:
        return _instantiate([query])[0]
    except _EvaluationError as error:
        raise BadInputError(f"{query['file']}: {_broken_field(query)}{error}") from error


def _broken_field(query: Query) -> str:
    field = ""
    try:
        (names,) = _instantiate([{**query, "fieldNames": True}])
        for field in names:
            _instantiate([{**query, "field": field}])
    except _EvaluationError:
        path = f"{_prefix(query)}{field}".rstrip(".")
        return f"{path}: " if path else ""
    return ""


def _prefix(query: Query) -> str:
    return "node." if query["kind"] == "node" else ""


def _instantiate(queries: Sequence[Query]) -> list[Any]:
    program = find_program(NIX_INSTANTIATE.program)
    if program is None:
        require_linux()  # where that is the real obstacle, installing Nix would not help
        raise MissingRequirementError(
            f"Nix is needed to read the declarations. {NIX_INSTANTIATE.remedy}"
        )
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as request:
        json.dump(list(queries), request, ensure_ascii=False)
        request.flush()
        # The dummy store needs neither /nix nor a daemon.
        command = [program, "--eval", "--strict", "--json", "--store", "dummy://"]
        command += [str(declarations_root() / "lib/json.nix")]
        command += ["--argstr", "requestFile", request.name]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_EVALUATION_SECONDS)
        except subprocess.TimeoutExpired as error:
            files = ", ".join(sorted({query["file"] for query in queries}))
            raise BadInputError(
                f"Evaluation took over {_EVALUATION_SECONDS} s. Look for an endless loop in {files}"
            ) from error
    if done.returncode != 0:
        raise _EvaluationError(_last_error(done.stderr.decode(errors="replace")))
    if len(done.stdout) > _MAX_ANSWER_BYTES:
        raise _EvaluationError(f"its value is over the {_MAX_ANSWER_BYTES >> 20} MiB limit")
    try:
        answers: list[Any] = json.loads(done.stdout.decode(errors="replace"))
    except RecursionError as error:
        raise _EvaluationError("its value is nested too deeply") from error
    except ValueError as error:
        raise _EvaluationError("it holds a number that is not finite") from error
    return answers


def _last_error(stderr: str) -> str:
    """Newer Nix prints a trace first; the cause and its position follow the last `error:`."""
    cause = re.sub(r"\x1b\[[0-9;]*m", "", stderr).rpartition("error:")[2].strip()
    position = re.search(r"at \S.*?:(\d+):(\d+)", cause)
    message = cause.partition("\n")[0] or "Nix ended without a message"
    return f"{message} (line {position[1]})" if position else message
