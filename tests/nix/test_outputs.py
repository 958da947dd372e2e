"""The flake as it is shipped, and as another clan's input."""

import json

import pytest

from meshbench.catalog.loading import load_catalog
from nix.workbench import (
    PROJECT,
    EvaluationError,
    add_hardware,
    add_throw_away_vars,
    lock_nodes,
    write,
)

OUTPUTS = """flake: let
  all = output: field: builtins.mapAttrs (_: each: each.${field}) flake.${output}.SYSTEM;
in {
  apps = builtins.mapAttrs (_: program: builtins.head (builtins.attrNames
    (builtins.getContext program))) (all "apps" "program");
  checks = all "checks" "drvPath";
  devShells = all "devShells" "drvPath";
  packages = all "packages" "drvPath";
}"""

OTHER_CLAN = """{
  inputs.meshbench.url = "path:MESHBENCH";
  inputs.clan-core.follows = "meshbench/clan-core";
  inputs.nixpkgs.follows = "meshbench/nixpkgs";
  outputs = { self, clan-core, ... }: let
    clan = clan-core.lib.clan {
      inherit self;
      meta.name = "elsewhere";
      inventory.instances.office = {
        module = { name = "nebula"; input = "meshbench"; };
        roles.peer.settings = { alwaysOn = true; vpn.cipher = "CIPHER"; };
        roles.peer.machines.ada.settings = { index = 7; address = "198.51.100.7"; };
        roles.peer.machines.bob.settings = { index = 9; address = "198.51.100.9"; };
      };
    };
  in { inherit (clan.config) nixosConfigurations clanInternals; clan = clan.config; };
}"""


@pytest.fixture(scope="module")
def flake(workbench):
    return workbench.checkout("shipped")


def outputs_for(workbench, flake, system):
    return workbench.evaluate(flake, ".", OUTPUTS.replace("SYSTEM", system))


@pytest.fixture(scope="module")
def outputs(workbench, flake):
    return outputs_for(workbench, flake, "x86_64-linux")


def derivation(workbench, path):
    shown = json.loads(workbench.nix("derivation", "show", path))
    (only,) = shown.get("derivations", shown).values()
    return only


def script_of(workbench, path):
    shown = derivation(workbench, path)
    return shown.get("structuredAttrs", shown["env"]).get("text") or shown["env"]["__json"]


def test_every_app_check_package_and_shell_evaluates(outputs):
    assert set(outputs["apps"]) == {"bench", "bench-full", "deploy", "listings", "report", "thesis"}
    assert {"statix", "deadnix", "declarations"} <= set(outputs["checks"])
    assert all(path.endswith(".drv") for each in outputs.values() for path in each.values())


def test_formatter_evaluates(workbench, flake):
    haskell = "nixpkgs/pkgs/development/haskell-modules/hackage-packages.nix"
    if not (workbench.trees / haskell).is_file():
        pytest.skip("this copy of nixpkgs lacks the Haskell packages, and with them nixfmt")
    assert "treefmt" in workbench.evaluate(flake, "formatter.x86_64-linux.drvPath")


def test_they_evaluate_on_arm_too(workbench, flake, outputs):
    on_arm = outputs_for(workbench, flake, "aarch64-linux")
    assert set(on_arm["apps"]) == set(outputs["apps"])
    assert on_arm["apps"]["bench"] != outputs["apps"]["bench"]


def test_only_bench_full_has_what_is_built_here_or_unfree(workbench, outputs):
    stock = script_of(workbench, outputs["apps"]["bench"])
    full = script_of(workbench, outputs["apps"]["bench-full"])
    for name in ("-nebula-", "-headscale-", "-iperf-", "-nix-"):
        assert name in stock
        assert name in full
    for name in ("-vpncloud-", "-zerotierone-"):
        assert name not in stock
        assert name in full


def test_zerotier_is_built_with_its_controller(workbench, outputs):
    inputs = workbench.nix("path-info", "--derivation", "-r", outputs["apps"]["bench-full"]).split()
    (zerotier,) = [path for path in inputs if "-zerotierone-" in path]
    assert "ZT_NONFREE=1" in json.dumps(derivation(workbench, zerotier))


def test_listings_brings_the_sources_of_the_excerpts(workbench, outputs):
    script = script_of(workbench, outputs["apps"]["listings"])
    assert all(f"{name}@" in script for name in ("nebula", "hyprspace", "mycelium", "tailscale"))


def test_shipped_machine_evaluates_but_refuses_to_be_installed(workbench, flake):
    facts = "system: [ system.build.toplevel.drvPath system.preSwitchChecks.meshbench-address ]"
    toplevel, check = workbench.evaluate(flake, "nixosConfigurations.lom.config.system", facts)
    assert "-nixos-system-lom-" in toplevel
    assert "exit 1" in check


def test_every_folder_is_a_clan_service(workbench, flake):
    names = workbench.evaluate(flake, "clan.modules", "builtins.attrNames")
    assert set(names) == {"bench", *load_catalog().modules}


def other_clan(workbench, flake, cipher):
    other = workbench.folder / f"other-{cipher}"
    text = OTHER_CLAN.replace("MESHBENCH", str(flake)).replace("CIPHER", cipher)
    write(other / "flake.nix", text)
    for machine in ("ada", "bob"):
        add_hardware(other, machine)
    workbench.nix("flake", "lock", f"path:{other}")
    return other


def test_another_clan_imports_one_module(workbench, flake):
    other = other_clan(workbench, flake, "chachapoly")
    add_throw_away_vars(other, workbench.generators(other))
    facts = """config: [
      config.system.build.toplevel.drvPath
      config.systemd.units."meshbench-nebula-nebula.service".text
      config.environment.etc."meshbench/config/nebula/nebula.yml".text
    ]"""
    toplevel, unit, text = workbench.evaluate(other, "nixosConfigurations.bob.config", facts)
    assert "-nixos-system-bob-" in toplevel
    assert "ConditionPathExists" not in unit
    assert json.loads(text)["cipher"] == "chachapoly"
    assert json.loads(text)["static_host_map"] == {"10.102.0.7": ["198.51.100.7:4242"]}


def test_settings_are_typed(workbench, flake):
    other = other_clan(workbench, flake, "rot13")
    file = 'nixosConfigurations.bob.config.environment.etc."meshbench/vpns/nebula.json".text'
    add_throw_away_vars(other, workbench.generators(other))
    with pytest.raises(EvaluationError, match=r'vpn\.cipher.*one of "aes", "chachapoly"'):
        workbench.evaluate(other, file)


def test_lock_holds_the_real_clan_core_and_follows_its_lock(workbench):
    ours, clan_core = lock_nodes(PROJECT), workbench.trees / "clan-core"
    assert (
        workbench.nix("hash", "path", clan_core).strip() == ours["clan-core"]["locked"]["narHash"]
    )
    theirs = lock_nodes(clan_core)
    assert ours["clan-core"]["inputs"] == theirs.pop("root")["inputs"]
    for name, node in theirs.items():
        assert (ours[name]["locked"], ours[name]["original"]) == (node["locked"], node["original"])


def test_lock_is_complete(workbench):
    flake = workbench.checkout("own-lock")
    write(flake / "flake.lock", (PROJECT / "flake.lock").read_text())
    said = workbench.nix("flake", "metadata", "--json", "--no-update-lock-file", f"path:{flake}")
    assert json.loads(said)["locks"]["nodes"] == lock_nodes(PROJECT)
