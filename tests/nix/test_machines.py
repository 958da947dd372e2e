"""The three machines, filled in as a user would, evaluated with the real Clan and NixOS."""

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.rigs.ssh.daemons import Deployed
from nix.workbench import MACHINES, EvaluationError, add_throw_away_vars, fill_in_machines, write

FACTS = """builtins.mapAttrs (_: { config, pkgs, ... }: let
  inherit (pkgs) lib;
  ours = lib.filterAttrs (name: _: lib.hasPrefix "meshbench" name);
in {
  toplevel = config.system.build.toplevel.drvPath;
  inherit (config) warnings;
  etc = lib.mapAttrs (_: file: file.text) (ours config.environment.etc);
  units = lib.mapAttrs (_: unit: unit.text) (ours config.systemd.units);
  secrets = lib.mapAttrsToList (_: secret: secret.path) config.sops.secrets;
  packages = map lib.getName config.environment.systemPackages;
  firewall = {
    inherit (config.networking.firewall)
      allowedTCPPorts extraCommands extraInputRules interfaces;
  };
  nixServe = {
    inherit (config.services.nix-serve) enable bindAddress;
    inherit (config.systemd.services.nix-serve) wantedBy;
  };
  inherit (config.networking) useNetworkd;
})"""

OPTIONAL = {"vpncloud", "zerotier"}
OPT_IN = 'optIn = [ "vpncloud" "zerotier" ];'


@pytest.fixture(scope="module")
def flake(workbench):
    flake = workbench.checkout("filled-in")
    fill_in_machines(flake, lom=f'interface = "enp1s0"; {OPT_IN}', yuki=f'sshUser = "me"; {OPT_IN}')
    configuration = flake / "machines/luna/configuration.nix"
    write(configuration, f"{configuration.read_text()} // {{ networking.nftables.enable = true; }}")
    return flake


@pytest.fixture(scope="module")
def generators(workbench, flake):
    """Evaluated before any vars exist, as Clan has to."""
    return workbench.generators(flake)


@pytest.fixture(scope="module")
def machines(workbench, flake, generators):
    add_throw_away_vars(flake, generators)
    return workbench.evaluate(flake, "nixosConfigurations", FACTS)


@pytest.fixture(scope="module")
def modules(workbench):
    return load_catalog().modules


def deployed_on(machine):
    prefix = "meshbench/vpns/"
    return {
        file.removeprefix(prefix).removesuffix(".json"): Deployed.parse(text)
        for file, text in machine["etc"].items()
        if file.startswith(prefix)
    }


def test_every_generator_evaluates_before_vars_exist(generators, modules):
    for name, module in modules.items():
        if module.vpn.host_keys:
            assert generators["lom"][f"meshbench-{name}"]["script"].endswith(".drv")


def test_shared_generators_are_the_same_everywhere_and_keep_their_secrets(generators):
    shared = {name: each for name, each in generators["lom"].items() if each["share"]}
    assert "meshbench-nebula_shared" in shared
    for name, generator in shared.items():
        assert all(each.get(name, generator) == generator for each in generators.values())
        assert not any(file["secret"] and file["deploy"] for file in generator["files"].values())


@pytest.mark.parametrize("name", MACHINES)
def test_machine_evaluates_to_its_system(machines, name):
    assert f"-nixos-system-{name}-" in machines[name]["toplevel"]
    assert machines[name]["warnings"] == []


def test_clan_reaches_each_machine_at_its_own_address(workbench, flake, machines):
    target = "builtins.mapAttrs (_: machine: machine.deploy.targetHost)"
    assert workbench.evaluate(flake, "clan.inventory.machines", target) == {
        "lom": "root@192.0.2.1",
        "yuki": "me@192.0.2.2",
        "luna": "root@192.0.2.3",
    }
    assert not machines["lom"]["useNetworkd"]


def test_only_machines_that_opt_in_get_the_optional_vpns(machines, modules):
    assert set(deployed_on(machines["lom"])) == set(modules)
    assert set(deployed_on(machines["luna"])) == set(modules) - OPTIONAL
    assert "zerotierone" not in machines["luna"]["packages"]


def test_ssh_rig_accepts_the_deployed_units(machines, modules):
    for machine in machines.values():
        for name, deployed in deployed_on(machine).items():
            members = [host for host in MACHINES if host != "luna" or name not in OPTIONAL]
            assert deployed.matches(modules[name], {host: MACHINES[host] for host in members})
            assert set(deployed.units) <= set(machine["units"])


def test_units_wait_for_their_marker_and_block_declared_contacts(machines, modules):
    lom = machines["lom"]
    assert any(module.vpn.contacts for module in modules.values())
    for name, deployed in deployed_on(lom).items():
        for unit in deployed.units:
            lines = lom["units"][unit].splitlines()
            assert f"ConditionPathExists=/var/lib/meshbench/active/{name}" in lines
            confined = {"IPAddressDeny=any", "IPAddressAllow=192.0.2.2"} <= set(lines)
            assert confined == bool(modules[name].vpn.contacts)


def test_secrets_are_read_from_where_clan_puts_them(machines, modules):
    lom = machines["lom"]
    wanted = {
        f"/run/secrets/vars/per-machine/lom/meshbench-{name}/{file}"
        for name, module in modules.items()
        for file in (module.vpn.host_keys.secret if module.vpn.host_keys else [])
    }
    assert set(lom["secrets"]) == wanted
    key = "/run/secrets/vars/per-machine/lom/meshbench-nebula/host.key"
    assert key in lom["etc"]["meshbench/config/nebula/nebula.yml"]


def test_hosts_have_the_tools_and_the_vpns_on_path(machines):
    tools = {"iperf", "qperf", "librist", "nginx", "nix-serve", "python3"}
    assert tools | {"nebula", "vpncloud", "zerotierone"} <= set(machines["lom"]["packages"])


def test_ports_open_to_the_peers_only(machines):
    iptables, nftables = machines["lom"]["firewall"], machines["luna"]["firewall"]
    assert iptables["allowedTCPPorts"] == [22]
    assert "-s 192.0.2.2 -p tcp --dport 655 " in iptables["extraCommands"]
    assert '-i "enp1s0" -s 192.0.2.3 -p udp --dport 1024:65535 ' in iptables["extraCommands"]
    assert "ip saddr 192.0.2.1 tcp dport 655 accept" in nftables["extraInputRules"]
    for tunnel in (iptables["interfaces"]["mb+"], nftables["interfaces"]["mb*"]):
        assert tunnel["allowedUDPPortRanges"] == [{"from": 5200, "to": 5299}]


def test_nix_serve_is_there_but_does_not_listen(machines):
    assert machines["lom"]["nixServe"] == {
        "enable": True,
        "bindAddress": "127.0.0.1",
        "wantedBy": [],
    }


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ('adress = "192.0.2.1";', "machines/lom/machine.nix: field"),
        ('optIn = [ "zerotire" ];', "machines/lom/machine.nix: optIn"),
    ],
)
def test_mistake_in_a_machine_names_its_file(workbench, field, message):
    flake = workbench.checkout("mistaken")
    fill_in_machines(flake, lom=field)
    with pytest.raises(EvaluationError, match=message):
        workbench.evaluate(flake, "clan.inventory.instances", "builtins.attrNames")
