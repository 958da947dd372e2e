"""What can be said about the flake's Nix without nixpkgs."""

import importlib
import json
import pkgutil
import shutil
import subprocess

import pytest

import meshbench
from meshbench.system.tools import Tool
from nix.workbench import PROJECT

needs_nix = pytest.mark.skipif(not shutil.which("nix-instantiate"), reason="Nix is not installed")

# NixOS has these, and on other systems the user's own come first (lib/outputs.nix).
FROM_THE_SYSTEM = {"nix", "openssh", "sudo", "systemd"}


def instantiate(*arguments):
    command = ["nix-instantiate", "--store", "dummy://", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def tools_of_the_runner():
    for found in pkgutil.walk_packages(meshbench.__path__, "meshbench."):
        if not found.name.endswith("__main__"):
            for value in vars(importlib.import_module(found.name)).values():
                values = value if isinstance(value, tuple) else [value]
                yield from (each for each in values if isinstance(each, Tool))


@needs_nix
def test_flake_supplies_every_tool_that_the_runner_takes_from_nixpkgs():
    done = instantiate("--eval", "--strict", "--json", PROJECT / "clanModules/bench/tools.nix")
    needed = {tool.nixpkgs for tool in tools_of_the_runner() if tool.nixpkgs}
    assert "iperf3" in needed
    assert needed - FROM_THE_SYSTEM - set(json.loads(done.stdout)) == set()


@needs_nix
def test_every_file_parses_with_no_undefined_variable():
    files = [*PROJECT.glob("lib/**/*.nix"), *PROJECT.glob("clanModules/*/*.nix")]
    done = instantiate("--parse", PROJECT / "flake.nix", *files)
    assert done.returncode == 0, done.stderr


def test_every_vpn_has_its_service():
    services = [file.with_name("default.nix") for file in PROJECT.glob("clanModules/*/vpn.nix")]
    assert services
    assert [file for file in services if not file.is_file()] == []
