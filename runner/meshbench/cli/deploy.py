"""`meshbench deploy`."""

import shlex
from typing import Annotated

import typer


def deploy(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check machines/ and show Clan's commands only.")
    ] = False,
) -> None:
    """Install every VPN on the NixOS machines of machines/, through Clan.

    This replaces each machine's system with the one that its folder describes.
    """
    from meshbench.provision.deploy import find_clan, plan_rollout, run_clan

    rollout = plan_rollout()
    clan = None if dry_run else find_clan()
    for target in rollout.targets:
        print(f"{target.name} ({target.destination}): {', '.join(rollout.vpns[target.name])}")
    if rollout.left_out:
        print(f"Left out, since no machine's optIn names them: {', '.join(rollout.left_out)}")
    for arguments in rollout.commands:
        print(f"$ clan {shlex.join(arguments)}", flush=True)
        if clan:
            run_clan(clan, arguments)
    if clan:
        print("Deployed. No VPN runs until a benchmark starts it.")
