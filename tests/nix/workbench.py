"""Copies of the flake that evaluate without a network, from source trees on this machine."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
MACHINES = {"lom": "192.0.2.1", "yuki": "192.0.2.2", "luna": "192.0.2.3"}
PUBLIC_KEY = f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{'A' * 43} throw-away"

# Clan imports this module and names this input, but nothing of ours depends on either.
STAND_INS = ("data-mesher", "nix-select")
STAND_IN = "{ outputs = _: { nixosModules.data-mesher = { }; }; }"

HARDWARE = """{ lib, ... }: {
  fileSystems."/" = { device = "/dev/sda2"; fsType = "ext4"; };
  nixpkgs.hostPlatform = lib.mkDefault "x86_64-linux";
}"""
CONFIGURATION = """{
  imports = [ ./hardware-configuration.nix ];
  boot.loader.grub.device = "/dev/sda";
  system.stateVersion = "26.05";
}"""

GENERATORS = """builtins.mapAttrs (_: machine: builtins.mapAttrs (_: generator: {
  script = generator.finalScript.drvPath;
  inherit (generator) share;
  files = builtins.mapAttrs (_: file: { inherit (file) secret deploy; }) generator.files;
}) machine.config.clan.core.vars.generators)"""


class EvaluationError(Exception):
    pass


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def lock_nodes(flake):
    return json.loads((flake / "flake.lock").read_text())["nodes"]


@dataclass
class Workbench:
    trees: Path
    folder: Path

    def nix(self, *arguments):
        command = ["nix", "--extra-experimental-features", "nix-command flakes", "--offline"]
        command += ["--option", "flake-registry", ""]
        command += ["--option", "allow-import-from-derivation", "false", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise EvaluationError(done.stderr[-3000:])
        return done.stdout

    def evaluate(self, flake, attribute, function="value: value"):
        installable = f"path:{flake}#{attribute}"
        return json.loads(self.nix("eval", "--json", installable, "--apply", function))

    def checkout(self, name):
        """The project as it is shipped, with its inputs locked to the source trees."""
        flake = self.folder / name
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for file in subprocess.check_output(listing, cwd=PROJECT, text=True).split("\0"):
            if (PROJECT / file).is_file():
                (flake / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(PROJECT / file, flake / file)
        write(flake / "flake.lock", self._lock)
        return flake

    @cached_property
    def _lock(self):
        lock = json.loads((PROJECT / "flake.lock").read_text())
        for name in set(lock["nodes"]) - {"root"}:
            tree = self.trees / name
            if name in STAND_INS and not tree.exists():
                tree = self.folder / name
                write(tree / "flake.nix", STAND_IN)
            stored = json.loads(self.nix("flake", "prefetch", "--json", f"path:{tree.resolve()}"))
            # Nix finds a tarball in the store by its hash, but would copy a `path:` at every use.
            locked = {"type": "tarball", "url": f"file:///{name}.tar", "narHash": stored["hash"]}
            lock["nodes"][name]["locked"] = {**locked, "lastModified": 0}
        return json.dumps(lock)

    def generators(self, flake):
        return self.evaluate(flake, "nixosConfigurations", GENERATORS)


def add_hardware(flake, machine):
    write(flake / "machines" / machine / "hardware-configuration.nix", HARDWARE)
    write(flake / "machines" / machine / "configuration.nix", CONFIGURATION)


def fill_in_machines(flake, **fields):
    """What docs/real-hosts.md has the user do. `fields` holds further Nix for each machine."""
    for index, (name, address) in enumerate(MACHINES.items(), start=1):
        text = f'{{ index = {index}; address = "{address}"; {fields.get(name, "")} }}'
        write(flake / "machines" / name / "machine.nix", text)
        add_hardware(flake, name)
    write(flake / "machines/authorized_keys", f"{PUBLIC_KEY}\n")


def add_throw_away_vars(flake, generators):
    for machine, by_name in generators.items():
        write(flake / f"sops/secrets/{machine}-age.key/secret", "{}")
        for name, generator in by_name.items():
            place = "shared" if generator["share"] else f"per-machine/{machine}"
            for file, kind in generator["files"].items():
                leaf = "secret" if kind["secret"] else "value"
                write(flake / "vars" / place / name / file / leaf, "0123456789abcdef\n")
