"""`meshbench new-vpn`."""

from pathlib import Path
from typing import Annotated

import typer


def new_vpn(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What --vpn will call it.")],
    modules: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write DIR/NAME instead of clanModules/NAME."),
    ] = None,
) -> None:
    """Write the folder of a new VPN: a working VXLAN mesh, to be edited."""
    from meshbench.catalog.nix import declarations_root
    from meshbench.catalog.remedies import guide
    from meshbench.provision.scaffold import write_module
    from meshbench.system.invocation import command_line

    folder = write_module(name.lower(), modules)
    check = ["doctor", "--vpn", folder.name]
    print(f"Wrote {folder}. Edit its vpn.nix as {guide('adding-a-vpn.md')} explains.")
    if modules:
        check += ["--modules", str(modules)]
        shipped = declarations_root() / "clanModules" / folder.name
        if shipped.is_dir() and not shipped.samefile(folder):
            print(f"With --modules, it takes the place of meshbench's own {folder.name}.")
    print(f"Check it with: {command_line(*check)}")
