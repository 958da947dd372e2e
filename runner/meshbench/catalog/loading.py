"""Everything that is declared in Nix, evaluated and validated."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from meshbench.catalog import nix
from meshbench.catalog.declarations import AccessFile, Machine, ProfileFile, TuningFile, Vpn
from meshbench.model.access import Access
from meshbench.model.errors import BadInputError
from meshbench.model.network import Profile
from meshbench.model.trial import ALL_HOSTS, BARE_LINK, DEFAULT_TUNING
from meshbench.model.tuning import Tuning
from meshbench.model.validation import ModelT

NAME_RULE = "lower-case letters, digits and hyphens, starting with a letter, 32 at most"


@dataclass(frozen=True)
class Module:
    name: str
    file: Path
    vpn: Vpn

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.file.read_bytes()).hexdigest()


@dataclass(frozen=True)
class Catalog:
    modules: dict[str, Module]
    profiles: dict[str, Profile]  # by their delay
    machines: dict[str, Machine]  # in ring order
    tunings: dict[str, Tuning]  # the default first
    accesses: dict[str, Access]  # the kinds of --nat, the most open first


def is_valid_name(name: str) -> bool:
    reserved = name in (BARE_LINK, ALL_HOSTS)
    return not reserved and re.fullmatch(r"[a-z][a-z0-9-]{0,31}", name) is not None


def load_catalog(module_folders: Sequence[Path] = ()) -> Catalog:
    """A module in one of `module_folders` replaces a shipped one of the same name."""
    root = nix.declarations_root()
    vpn_files = {file.parent.name: file for file in sorted(root.glob("clanModules/*/vpn.nix"))}
    for folder in module_folders:
        vpn_files |= _user_modules(folder.resolve())
    profile_files = {file.stem: file for file in sorted(root.glob("profiles/*.nix"))}
    tuning_files = {file.stem: file for file in sorted(root.glob("profiles/tuning/*.nix"))}
    access_files = {file.stem: file for file in sorted(root.glob("profiles/nat/*.nix"))}
    machine_files = {file.parent.name: file for file in root.glob("machines/*/machine.nix")}

    queries = {}
    for files in (vpn_files, profile_files, tuning_files, access_files, machine_files):
        kind = "vpn" if files is vpn_files else "plain"
        for name, file in files.items():
            if not is_valid_name(name):
                raise BadInputError(
                    f"{file}: {name!r} cannot be a name. Use {NAME_RULE}, "
                    f"other than {BARE_LINK!r} and {ALL_HOSTS!r}."
                )
            queries[file] = {"kind": kind, "file": str(file)}
    answers = dict(zip(queries, nix.evaluate(list(queries.values())), strict=True))

    def declared(files: dict[str, Path], kind: type[ModelT]) -> dict[str, ModelT]:
        return {
            name: nix.validate(queries[file], kind, answers[file]) for name, file in files.items()
        }

    vpns = declared(vpn_files, Vpn)
    profiles = [each.named(name) for name, each in declared(profile_files, ProfileFile).items()]
    tunings = [each.named(name) for name, each in declared(tuning_files, TuningFile).items()]
    accesses = [each.named(name) for name, each in declared(access_files, AccessFile).items()]
    accesses.sort(key=lambda access: access.hardness)
    profiles.sort(key=lambda profile: profile.impairment.longest_rtt_ms)
    return Catalog(
        modules={name: Module(name, vpn_files[name], vpn) for name, vpn in vpns.items()},
        profiles={profile.name: profile for profile in profiles},
        machines=_in_ring_order(declared(machine_files, Machine), root / "machines"),
        tunings={DEFAULT_TUNING: Tuning()}
        | {t.name: t for t in tunings if t.name != DEFAULT_TUNING},
        accesses={access.name: access for access in accesses},
    )


def _user_modules(folder: Path) -> dict[str, Path]:
    files = [*folder.glob("vpn.nix")] or sorted(folder.glob("*/vpn.nix"))
    if not files:
        raise BadInputError(
            f"--modules {folder}: found no NAME/vpn.nix there. Name the folder of your modules."
        )
    return {file.parent.name.lower(): file for file in files}


def _in_ring_order(machines: dict[str, Machine], folder: Path) -> dict[str, Machine]:
    if len(machines) < 2:
        raise BadInputError(f"{folder}: a mesh needs two or more NAME/machine.nix files here.")
    taken: dict[int, str] = {}
    for name, machine in sorted(machines.items()):
        if taken.setdefault(machine.index, name) != name:
            raise BadInputError(
                f"{folder / name / 'machine.nix'}: index: {taken[machine.index]} has "
                f"{machine.index} too. Give each machine its own."
            )
    return {taken[index]: machines[taken[index]] for index in sorted(taken)}
