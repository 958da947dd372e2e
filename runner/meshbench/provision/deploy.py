"""Installs every VPN on the machines of machines/, through Clan."""

import os
import re
import stat
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from meshbench.catalog.loading import Catalog, load_catalog
from meshbench.catalog.nix import declarations_root
from meshbench.model.errors import BadInputError, MeshbenchError, MissingRequirementError
from meshbench.rigs.ssh.targets import Target, parse_hosts
from meshbench.system.tools import find_program

_GUIDE = "docs/real-hosts.md"
_PUBLIC_KEY = re.compile(rb"^(?!\s*#)(.*[ \t])?(ssh|ecdsa|sk)-\S+[ \t]+AAAA\S{40}", re.MULTILINE)


@dataclass(frozen=True)
class Rollout:
    targets: list[Target]
    vpns: dict[str, list[str]]  # by machine
    left_out: list[str]
    commands: list[list[str]]  # arguments for `clan`


def plan_rollout() -> Rollout:
    """Clan takes minutes to meet a mistake in machines/, so all that show are reported first."""
    checkout = _find_checkout()
    # `nix run` points this at its read-only copy, which lacks what Git does not track.
    os.environ["MESHBENCH_DECLARATIONS"] = str(checkout)
    catalog = load_catalog()
    targets = parse_hosts([], catalog.machines)
    if not targets:
        raise BadInputError(
            f"No machine in {checkout / 'machines'} has an address, so there is nowhere to "
            f"deploy to. Set `address` in each machine.nix; see {_GUIDE}."
        )
    # The same rule as in lib/packages.nix.
    optional = [
        name
        for name, module in catalog.modules.items()
        if module.file.with_name("packages.nix").exists()
    ]
    problems = [
        *_configuration_problems(checkout, targets),
        *_login_problems(checkout / "machines/authorized_keys"),
        *_opt_in_problems(catalog, optional),
        *_git_problems(checkout),
    ]
    if problems:
        heading = f"Nothing was deployed from {checkout}; see {_GUIDE}."
        raise BadInputError("\n- ".join([heading, *problems]))

    vpns = {
        name: [vpn for vpn in catalog.modules if vpn not in optional or vpn in machine.opt_in]
        for name, machine in catalog.machines.items()
    }
    left_out = [vpn for vpn in optional if not any(vpn in chosen for chosen in vpns.values())]
    return Rollout(targets, vpns, left_out, _clan_commands(checkout, targets))


def find_clan() -> str:
    if clan := find_program("clan"):
        return clan
    raise MissingRequirementError(
        "Clan's `clan` command is not on PATH. Run `nix run .#deploy`, which brings it."
    )


def run_clan(clan: str, arguments: Sequence[str]) -> None:
    """Clan keeps the terminal, to ask about host keys and about backing up the key."""
    if status := subprocess.run([clan, *arguments]).returncode:
        raise MeshbenchError(
            f"`clan {' '.join(arguments[:2])}` ended with status {status}; its reason is above. "
            "Put that right and deploy again: the keys made so far are kept."
        )


def _find_checkout() -> Path:
    """Clan writes keys into the flake, so the Nix store's copy and the wheel's will not do."""
    for folder in (declarations_root(), Path.cwd(), *Path.cwd().parents):
        is_ours = (folder / "flake.nix").is_file() and (folder / "lib/clan.nix").is_file()
        if is_ours and folder.stat().st_mode & stat.S_IWUSR:
            return folder
    raise BadInputError(
        f"{Path.cwd()} is not in a clone of meshbench. Clan reads machines/ from your clone and "
        "keeps the keys there, so run this inside it."
    )


def _clan_commands(checkout: Path, targets: Sequence[Target]) -> list[list[str]]:
    commands = [["vars", "generate"], ["machines", "update", *(target.name for target in targets)]]
    if not any(checkout.glob("sops/users/*/key.json")):
        commands.insert(0, ["vars", "keygen"])
    return [[*command, "--flake", str(checkout)] for command in commands]


def _configuration_problems(checkout: Path, targets: Sequence[Target]) -> Iterator[str]:
    for target in targets:
        folder = f"machines/{target.name}"
        if not (checkout / folder / "configuration.nix").is_file():
            yield (
                f"{folder}/configuration.nix is missing, and the new system needs its disks, boot "
                f"loader and network. Run `scp '{target.destination}:/etc/nixos/*.nix' {folder}/`."
            )


def _login_problems(file: Path) -> Iterator[str]:
    keys = file.read_bytes() if file.is_file() else b""
    remedy = "Run `cat ~/.ssh/*.pub > machines/authorized_keys`."
    if b"PRIVATE KEY" in keys:
        yield f"machines/authorized_keys holds a private key, which Nix would publish. {remedy}"
    elif not _PUBLIC_KEY.search(keys):
        yield f"machines/authorized_keys has no public key, so you would be locked out. {remedy}"


def _opt_in_problems(catalog: Catalog, optional: Sequence[str]) -> Iterator[str]:
    machines = catalog.machines
    for vpn in sorted({vpn for machine in machines.values() for vpn in machine.opt_in}):
        members = [name for name, machine in machines.items() if vpn in machine.opt_in]
        field = f"machines/{members[0]}/machine.nix: optIn"
        if vpn not in optional:
            yield f"{field}: {vpn!r} is not one of {', '.join(optional)}. The others need no optIn."
        elif len(members) < 2:
            yield f"{field}: {vpn} needs a peer. Add it to another machine's optIn too."


def _git_problems(checkout: Path) -> Iterator[str]:
    if not (checkout / ".git").exists():
        return
    program = find_program("git")
    if program is None:
        raise MissingRequirementError("Nix and Clan read this clone with Git. Install git.")

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [program, "-C", str(checkout), *arguments]
        return subprocess.run(command, capture_output=True, text=True, errors="replace")

    untracked = git("ls-files", "--others", "--exclude-standard", "machines", "clanModules")
    if untracked.returncode:
        yield f"Git cannot read this clone: {untracked.stderr.strip()}"
    elif untracked.stdout:
        files = ", ".join(untracked.stdout.splitlines())
        yield f"Nix sees only what Git tracks, so not {files}. Run `git add machines clanModules`."
    if not os.environ.get("CLAN_NO_COMMIT") and git("var", "GIT_COMMITTER_IDENT").returncode:
        yield (
            "Clan commits the encrypted keys, and Git does not know who you are. "
            "Set user.name and user.email with `git config`."
        )
