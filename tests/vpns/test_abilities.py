"""What any module may declare or do: be a star, choose an implementation, change its address."""

import pytest

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import load_catalog
from meshbench.model.errors import HostError
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.plan.availability import survey
from meshbench.provision.scaffold import write_module
from meshbench.results.run import Run
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.local import ThisMachine
from meshbench.vpn.mesh import Mesh
from meshbench_analysis.readers.discovery import read_campaigns
from running import measure, require, stand_in
from vpns.variants import FLAT_ONLY, meshbench, outcomes, write_variant

# Each start gives the host the next address.
MOVES = """after node ''
  echo >> ${dirs.state}/starts
  ip -4 address flush dev mb-base
  last=$((10 * ${toString self.index} + $(wc -l < ${dirs.state}/starts)))
  ip address add 10.110.0.$last/24 dev mb-base
''"""


@pytest.fixture
def base(tunnels, tmp_path):
    return write_module("base", tmp_path / "first") / "vpn.nix"


def test_a_star_is_measured_between_members_and_shown_as_relayed(tunnels, tmp_path):
    workloads = ["ping", "tcp", "parallel"]
    results = measure(tmp_path, False, vpns=["openvpn"], workloads=workloads, duration=1)
    assert [each.reading and each.reading.path for each in results] == ["relayed"] * 5
    assert {each.trial.source for each in results} == {"yuki", "luna", "all"}
    tcp = next(each for each in results if each.trial.workload == "tcp")
    assert {e.label for e in tcp.reading.series if e.metric == "vpn_cpu"} == {"lom", "yuki", "luna"}
    assert {each.title for each in Run(tmp_path).meshes} == {"OpenVPN (relayed)"}


def test_a_mesh_that_calls_itself_a_star_does_not_pass(base, tmp_path):
    write_variant(tmp_path / "more/liar", base, fields="{ star = true; }")
    done = meshbench("doctor", "--vpn", "liar", "--modules", tmp_path / "more")
    assert outcomes(done.stdout)["direct"] == "failed"
    assert "what second sent third went straight there" in done.stdout


def test_an_address_that_changes_at_a_restart_is_followed(base, tmp_path):
    write_variant(tmp_path / "more/moving", base, MOVES)
    done = meshbench("doctor", "--vpn", "moving", "--modules", tmp_path / "more")
    assert outcomes(done.stdout) == FLAT_ONLY, done.stdout
    options = {"vpns": ["moving"], "modules": [tmp_path / "more"], "workloads": ["reconnect"]}
    (result,) = measure(tmp_path / "run", **options)
    assert result.reading, result.outcome


def test_each_implementation_is_named_with_its_own_version(tunnels, tmp_path, monkeypatch):
    """wireguard-go stands in for the second, so that the test needs no compiler."""
    require("wg", "wireguard-go")
    script = 'case $1 in --version) echo gotatun 9.9 ;; *) exec wireguard-go -f "$3" ;; esac'
    stand_in(tmp_path, monkeypatch, "wireguard-go", 'exec $real "$@"')
    (tmp_path / "bin/gotatun").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "bin/gotatun").chmod(0o755)
    vpns = ["wireguard:implementation=wireguard-go", "wireguard:implementation=gotatun"]
    measure(tmp_path / "run", False, vpns=vpns, workloads=["ping"], links=1, duration=0.1)
    first, second = read_campaigns([tmp_path / "run"])[0].vpns.values()
    assert (first.title, second.title) == ("WireGuard (wireguard-go)", "WireGuard (GotaTun)")
    assert first.version.startswith("wireguard-go v") and second.version == "gotatun 9.9"
    (programs,) = second.builds.values()
    assert "gotatun" in programs and "wireguard-go" not in programs


def test_the_vpns_that_are_not_installed_take_one_line(nix, tmp_path):
    for name in ("absent-a", "absent-b"):
        fields = f'{{ binaries = [ "{name}" ]; }}'
        write_variant(tmp_path / name, load_catalog().modules["tinc"].file, fields=fields)
    done = meshbench("run", "--dry-run", "--workload", "ping", "--modules", tmp_path)
    (line,) = [each for each in done.stdout.splitlines() if each.startswith("Skipped")]
    assert "absent-a, absent-b" in line and "meshbench install`" in line


def test_a_faulty_build_is_skipped_with_its_own_advice(nix, tmp_path):
    tinc = load_catalog().modules["tinc"].file
    fault = 'faultyBuild = { test = "echo 1 2 3; true"; advice = "Rebuild it."; };'
    write_variant(tmp_path / "faulty", tinc, fields=f'{{ binaries = [ "sh" ]; {fault} }}')
    write_variant(tmp_path / "absent", tinc, fields=f'{{ binaries = [ "absent" ]; {fault} }}')
    done = meshbench("run", "--dry-run", "--workload", "ping", "--modules", tmp_path)
    (line,) = [each for each in done.stdout.splitlines() if "Rebuild it." in each]
    assert line.startswith("Skipped faulty: no usable build on ") and "absent" not in line
    named = meshbench("run", "--dry-run", "--vpn", "faulty", "--modules", tmp_path)
    assert named.returncode == 3 and "Rebuild it." in named.stderr


@pytest.mark.parametrize(
    ("go", "goid", "is_faulty"),
    [
        ("1.26.8", "20240813172612", True),
        ("1.25.10", "20240813172612", True),
        ("1.24.6", "20240813172612", False),
        ("1.26.8", "20260330135022", False),
    ],
)
def test_a_netclient_is_judged_by_what_go_recorded_in_it(nix, tmp_path, go, goid, is_faulty):
    module = load_catalog().modules["netmaker"]
    header = b"\xff Go buildinf:\x08\x02" + bytes(16) + bytes([len(go) + 2])
    record = f"go{go}\ndep\tgithub.com/petermattis/goid\tv0.0.0-{goid}-0123456789ab\n"
    for program in module.vpn.binaries:
        (tmp_path / program).write_bytes(header + record.encode())
        (tmp_path / program).chmod(0o755)
    found = survey([ThisMachine()], [VpnChoice(module, bin_folder=str(tmp_path))], [])
    assert ["false deadlock" in why for why in found.missing_vpns.values()] == [True] * is_faulty


def test_a_slow_answer_is_awaited_without_asking_a_third_host(tunnels, monkeypatch):
    def gone(*_, **__):
        raise HostError("three has dropped out")

    with Lab(["one", "two", "three"]) as lab, monkeypatch.context() as patch:
        mesh = Mesh(lab, VpnChoice())
        mesh.up()
        lab.apply(Impair(parse_netem("delay 400ms")))
        patch.setattr(lab.host("three"), "run", gone)
        mesh.await_answers([("one", "two")])
        with pytest.raises(HostError, match="three has dropped out"):
            mesh.await_answers([("one", "three")])
