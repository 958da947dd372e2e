"""Builds the VPNs that are published as Rust crates or Go modules, at their pinned versions."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from meshbench.catalog.loading import Module
from meshbench.catalog.remedies import vpn_remedy
from meshbench.model.errors import BadInputError, MeshbenchError, MissingRequirementError
from meshbench.system.invocation import command_line
from meshbench.system.tools import find_program

# Debian's own compilers are too old for these sources.
_COMPILERS = {"cargo": "Install Rust with rustup.", "go": "Install Go 1.21 or newer from go.dev."}


def is_buildable(module: Module) -> bool:
    return bool(_commands(module, Path()))


def needs_building(module: Module, prefix: Path) -> bool:
    source = module.vpn.install
    return bool((source.cargo or source.go) and missing_binaries(module, prefix))


def missing_binaries(module: Module, prefix: Path) -> list[str]:
    """Those that are neither on PATH nor in the prefix."""
    return [
        binary
        for binary in module.vpn.binaries
        if not find_program(binary) and not (prefix / "bin" / binary).is_file()
    ]


def install(modules: Sequence[Module], prefix: Path) -> None:
    """Build into `prefix`/bin. One failed build does not stop the others."""
    _require_tools(modules)
    try:
        (prefix / "bin").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInputError(
            f"Cannot write to {prefix}: {error.strerror}. Name another folder with --prefix."
        ) from error
    failed = [module.name for module in modules if not _build(module, prefix)]
    if failed:
        raise MeshbenchError(
            f"Could not build {', '.join(failed)}; the compiler's reason is above. "
            f"Once it is mended, run `{command_line('install', *failed)}`."
        )


def missing_tools(module: Module) -> list[str]:
    """Each with its remedy."""
    tools = module.vpn.install.build_tools
    remedies = {tool: f"Install {' and '.join(names)} (Debian)." for tool, names in tools.items()}
    remedies |= {argv[0]: _COMPILERS[argv[0]] for argv in _commands(module, Path())}
    return [f"{tool} is missing. {how}" for tool, how in remedies.items() if not find_program(tool)]


def _require_tools(modules: Sequence[Module]) -> None:
    for module in modules:
        if not is_buildable(module):
            raise BadInputError(
                f"{module.name} is neither a Rust crate nor a Go module. {vpn_remedy(module)}"
            )
    if missing := dict.fromkeys(each for module in modules for each in missing_tools(module)):
        raise MissingRequirementError(f"Nothing was built. {' '.join(missing)}")


def _commands(module: Module, prefix: Path) -> list[list[str]]:
    source = module.vpn.install
    cargo = ["cargo", "install", "--locked", "--root", str(prefix)]
    alternatives = [each.cargo for each in module.vpn.implementations.values() if each.cargo]
    return [[*cargo, crate] for crate in source.cargo + alternatives] + [
        ["go", "install", package] for package in source.go
    ]


def _build(module: Module, prefix: Path) -> bool:
    environment = os.environ | {"GOBIN": str(prefix / "bin")}
    for program, *arguments in _commands(module, prefix):
        print(f"{module.name}: {shlex.join([program, *arguments])}", flush=True)
        if subprocess.run(
            [find_program(program) or program, *arguments], env=environment
        ).returncode:
            return False
    return True
