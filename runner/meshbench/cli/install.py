"""`meshbench install`."""

from pathlib import Path
from typing import Annotated

import typer

from meshbench.cli.options import Modules


def install(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VPN]...", help="Default: those that are not installed."),
    ] = None,
    prefix: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Install into DIR/bin. Default: ~/.local.")
    ] = None,
    modules: Modules = None,
) -> None:
    """Build the VPNs that are Rust crates or Go modules, at pinned versions."""
    from meshbench.catalog.loading import load_catalog
    from meshbench.catalog.remedies import vpn_remedy
    from meshbench.model.errors import MissingRequirementError
    from meshbench.model.names import resolve_name
    from meshbench.provision import installer
    from meshbench.system.tools import search_path

    known = load_catalog(modules or []).modules
    prefix = prefix.resolve() if prefix else Path.home().resolve() / ".local"
    held: dict[str, list[str]] = {}
    if names:
        wanted = {resolve_name("VPN", name, known) for name in names}
        chosen = [module for module in known.values() if module.name in wanted]
    else:
        due = [each for each in known.values() if installer.needs_building(each, prefix)]
        # One compiler that is missing must not keep out what the other builds.
        held = {planned.name: lack for planned in due if (lack := installer.missing_tools(planned))}
        chosen = [planned for planned in due if planned.name not in held]
    if chosen:
        installer.install(chosen, prefix)
    elif not held:
        print("Nothing to build: every VPN that is a crate or a Go module is installed.")

    for module in chosen if names else known.values():
        if module.name not in held and (missing := installer.missing_binaries(module, prefix)):
            how = module.vpn.install.hint if module in chosen else vpn_remedy(module)
            print(f"{module.name} still lacks {', '.join(missing)}. {how}".strip())
    if chosen and str(prefix / "bin") not in search_path():
        print(f"Put {prefix / 'bin'} on PATH, or give it to one VPN with --vpn NAME:bin=DIR.")
    if held:
        lines = [f"  {name}: {' '.join(lack)}" for name, lack in held.items()]
        raise MissingRequirementError("\n".join(["These could not be built:", *lines]))
