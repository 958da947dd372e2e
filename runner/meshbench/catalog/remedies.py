"""How to get a VPN that is not installed, for the way in which the user started meshbench."""

import shlex
from pathlib import Path

from meshbench.catalog.declarations import Implementation
from meshbench.catalog.loading import Module
from meshbench.catalog.nix import declarations_root
from meshbench.system.invocation import command_line, flake_app


def vpn_remedy(module: Module, remote: bool = False) -> str:
    """`remote` is for real hosts, which the flake's own programs do not reach."""
    without_nix = module.vpn.install.remedy(module.name)
    if (full := flake_app("bench-full")) is None:
        return without_nix
    shipped = module.file.is_relative_to(declarations_root() / "clanModules")
    is_stock = not module.file.with_name("packages.nix").exists()
    if remote:
        opt_in = "" if is_stock else ", once their optIn names it"
        deploy = f" On NixOS hosts, `nix run .#deploy` does{opt_in}." if shipped else ""
        return f"Install {', '.join(module.vpn.binaries)} there.{deploy}"
    if shipped:
        return f"`{full}` has it."
    if is_stock and module.vpn.packages:
        packages = shlex.join(f"nixpkgs#{name}" for name in module.vpn.packages)
        return f"Run this inside `nix shell {packages}`."
    return without_nix


def implementation_remedy(module: Module, implementation: Implementation) -> str:
    """Empty where the VPN's own remedy serves."""
    if implementation.program is None:
        return "Use a kernel that has it, or choose another implementation."
    return f"Run `{command_line('install', module.name)}`." if implementation.cargo else ""


def remedy_for_all() -> str:
    if full := flake_app("bench-full"):
        return f"`{full}` has them."
    return f"`{command_line('install')}` builds those that it can, and says where to get the rest."


def guide(page: str) -> str:
    """Where this installation has a page of the manual."""
    file = declarations_root() / "docs" / page
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
