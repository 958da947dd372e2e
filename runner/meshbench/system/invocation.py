"""Spells commands as the user started this one, so that a hint can be pasted."""

import filecmp
import os
import shlex
import shutil
import sys
from pathlib import Path

# The $0 of a script that starts meshbench: ./bench, or a package of the flake.
_LAUNCHER = "MESHBENCH_LAUNCHER"
# SOURCE#OUTPUT: the flake's copy in the store, and its output that takes any command.
_FLAKE = "MESHBENCH_FLAKE"
_NAME = "meshbench"


def command_line(*words: str) -> str:
    """The shell-quoted command that does `meshbench WORDS...` for this user."""
    start, implies_run = _start()
    if implies_run and words[:1] == ("run",):
        words = words[1:]
    return f"{start} {shlex.join(words)}" if words else start.removesuffix(" --")


def usage_name() -> str:
    """What usage lines call the program. A shell completes it by its own name alone."""
    if "_MESHBENCH_COMPLETE" in os.environ or any(w.endswith("-completion") for w in sys.argv[1:]):
        return _NAME
    return _start()[0]


def without_paths(text: str) -> str:
    """For a text that is kept: its commands no longer tell where the user's files are."""
    start, implies_run = _start()
    if "/" not in start.removeprefix("./"):
        return text
    if implies_run:
        text = text.replace(f"`{start} -", f"`{_NAME} run -")
        text = text.replace(f"`{command_line()}`", f"`{_NAME} run`")
    return text.replace(f"`{start}", f"`{_NAME}")


def flake_app(name: str) -> str | None:
    """The command for another app of the flake, if this is one."""
    source = os.environ.get(_FLAKE, "").rpartition("#")[0]
    if not source:
        return None
    # Nix does not tell an app which reference was typed; its copy in the store is the same flake.
    return f"nix run {'.' if _is_here(Path(source)) else shlex.quote(f'path:{source}')}#{name}"


def _start() -> tuple[str, bool]:
    """What comes before the words, and whether `run` may be left out after it."""
    launcher = os.environ.get(_LAUNCHER, "")
    source, _, output = os.environ.get(_FLAKE, "").rpartition("#")
    typed = _as_typed(launcher) if launcher else ""
    if source and (not typed or typed.startswith(f"{Path(source).parent}/")):
        return f"{flake_app(output)} --", output.startswith("bench")
    if typed:
        return shlex.quote(typed), Path(typed).name != _NAME
    program = Path(sys.argv[0])
    if program.parts[-2:] == (_NAME, "__main__.py"):
        return shlex.join([_as_typed(sys.orig_argv[0], searched=True), "-m", _NAME]), False
    return shlex.quote(_as_typed(sys.argv[0])) if program.name == _NAME else _NAME, False


def _as_typed(program: str, searched: bool = False) -> str:
    """A script is told its whole path, even where the user typed its name alone."""
    if "/" not in program:
        return program if searched else f"./{program}"
    name = Path(program).name
    return name if shutil.which(name) == program else program


def _is_here(source: Path) -> bool:
    files = ["flake.nix", "flake.lock", "pyproject.toml"]
    return filecmp.cmpfiles(source, ".", files, shallow=False)[0] == files
