"""Real daemons and real tools, from the command line to the report."""

import re
import sys

import pytest

from meshbench.results.run import Run
from meshbench.system.tools import find_program
from meshbench.workloads.registry import WORKLOADS
from running import measure, meshbench, metrics, require, samples, stand_in

pytestmark = pytest.mark.alone

DEBIAN_VPNS = ["wireguard", "nebula", "tinc", "yggdrasil"]
COLUMNS = "vpn,profile,tuning,workload,variant,source,target,repeat,status,metric,value,unit,reason"


def test_one_command_measures_four_vpns_and_the_bare_link(tmp_path):
    require("wireguard-go", "nebula", "tincd", "yggdrasil", "iperf3")
    out = tmp_path / "a run"
    options = ["--workload", "PING:duration=0.5,tcp", "--duration", 1, "--profile", "Medium"]
    options += ["--repeats", 1]
    done = meshbench("run", "--vpn", ",".join(DEBIAN_VPNS), *options, "--out", out)

    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("Rig: lab")
    assert "\x1b" not in done.stdout
    assert len(re.findall(r"^\[ ?\d+/30\] .* left\)$", done.stdout, re.MULTILINE)) == 30
    rows = samples(out)
    assert ",".join(rows[0]).startswith(COLUMNS)
    for vpn in ["internal", *DEBIAN_VPNS]:
        own = [row for row in rows if row["vpn"] == vpn]
        rtts = [float(row["value"]) for row in own if row["metric"] == "rtt"]
        rates = [float(row["value"]) for row in own if row["metric"] == "throughput"]
        assert len(rtts) == 3 and min(rtts) > 6
        assert len(rates) == 3 and all(0 < rate < 200 for rate in rates)
    assert (out / "report/index.html").is_file()
    said = [line for line in done.stdout.splitlines() if line.strip()]
    assert len(said) == len(set(said))  # no notice twice
    assert sum(line.startswith("Bare link ") for line in said) == 1  # one scorecard

    run = Run(out)
    assert run.manifest.rig.backend in ("netem", "emulator")
    assert len(run.profile_checks) >= 3 and not any(each.problem for each in run.profile_checks)
    meshes = {mesh.vpn: mesh for mesh in run.meshes}
    for vpn in DEBIAN_VPNS:
        assert re.search(r"\d\.\d", meshes[vpn].version)
        assert all(re.fullmatch("[0-9a-f]{64}", each) for each in meshes[vpn].binaries.values())
        assert meshes[vpn].mtu >= 1280 and not meshes[vpn].leftovers
    wireguard = meshes["wireguard"]
    carrier = "wireguard-go" if wireguard.data_plane == "userspace" else "kernel"
    assert wireguard.title == f"WireGuard ({carrier})"


@pytest.mark.parametrize("vpn", ["nebula:mtu=1280", "yggdrasil:mtu=1280"], ids=["IPv4", "IPv6"])
def test_every_workload_runs_through_the_narrowest_tunnel(tmp_path, vpn):
    names = [name for name, each in WORKLOADS.items() if not each.only_when_named]
    workloads = [f"{name}:load=both" if name == "loaded-latency" else name for name in names]
    results = measure(tmp_path, vpns=[vpn], workloads=workloads, duration=0.5, bare_link=False)

    assert [each.outcome for each in results if not each.reading] == []
    assert {each.trial.workload for each in results} == set(names)
    assert {each.attempts[-1].facts["mtu"] for each in results} == {1280}
    assert metrics(results, workload="rist")["delivered"] > 99
    (rist,) = [each for each in results if each.trial.workload == "rist"]
    assert rist.attempts[-1].facts["payload_bytes"] == 6 * 188
    assert 0 < metrics(results, workload="reconnect")["connect_time"] < 60
    for workload in ("tcp", "parallel", "quic", "rist", "nix-cache", "loaded-latency"):
        cost = metrics(results, workload=workload)
        assert cost["vpn_cpu"] > 0 and cost["vpn_memory"] > 5, workload
        assert cost["wire_ratio"] > 1 and cost["packet_rate"] > 50, workload


def test_no_key_reaches_the_results(tmp_path, monkeypatch):
    """The daemon prints its key and dies, so that its log is quoted as the reason."""
    key = "$(grep -hv -- ----- /var/lib/meshbench/run/nebula/secrets/*.key | head -n 1)"
    stand_in(
        tmp_path, monkeypatch, "nebula", f'echo "my key is {key}" | tee {tmp_path}/said; exit 7'
    )
    results = measure(tmp_path / "run", vpns=["nebula"], workloads=["ping"], duration=0.1)

    secret = (tmp_path / "said").read_text().split()[-1]
    assert len(secret) > 40
    assert any("my key is [secret]" in each.outcome.reason for each in results)
    files = list(tmp_path.glob("run/**/*.json"))
    assert len(files) > 6 and [each.name for each in files if secret[:20] in each.read_text()] == []


def test_another_build_is_a_row_of_its_own(tmp_path):
    require("nebula")
    folder = tmp_path / "my $(build)"
    folder.mkdir()
    (folder / "nebula").write_text('#!/bin/sh\nPATH=${PATH#*:} exec nebula "$@"\n')
    (folder / "nebula").chmod(0o755)
    vpns = ["nebula", f"nebula:bin={folder},cipher=chachapoly"]
    results = measure(tmp_path / "run", vpns=vpns, workloads=["ping"], duration=0.1)

    assert all(each.reading for each in results)
    hashes = {mesh.vpn: mesh.binaries.get("nebula") for mesh in Run(tmp_path / "run").meshes}
    assert hashes["nebula"] != hashes[f"nebula:bin={folder};cipher=chachapoly"]


def test_doctor_tries_the_lab_and_says_how_to_get_what_is_missing(tmp_path):
    module = tmp_path / "absent"
    assert meshbench("new-vpn", "absent", "--modules", tmp_path).returncode == 0
    text = (module / "vpn.nix").read_text()
    (module / "vpn.nix").write_text(re.sub(r"binaries = \[", 'binaries = [ "absentd"', text))
    done = meshbench("doctor", "--modules", tmp_path)

    assert done.returncode == 0
    assert re.search(r"^ok +impairment +(netem|emulator)$", done.stdout, re.MULTILINE)
    assert re.search(r"^missing +VPN absent +no absentd on this machine\. \w", done.stdout, re.M)
    named = meshbench("run", "--vpn", "absent", "--modules", tmp_path, "--out", tmp_path / "run")
    assert named.returncode == 3 and "absentd" in named.stderr
    assert not (tmp_path / "run").exists()


STAND_IN_FOR_NIX_SERVE = """
import functools, http.server, os, socketserver, sys
store = os.environ["NIX_REMOTE"]
assert sum("meshbench" in name for name in os.listdir(f"{store}/nix/store")) == 30
class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments): pass
socketserver.ThreadingUnixStreamServer.request_queue_size = 100
handler = functools.partial(Files, directory=f"{store}/../cache")
socketserver.ThreadingUnixStreamServer(sys.argv[2], handler).serve_forever()
"""


def test_nix_serve_is_used_where_the_hosts_have_it(tmp_path, monkeypatch):
    if not find_program("nix-serve"):  # it does not run on Debian
        (tmp_path / "nix-serve").write_text(f"#!{sys.executable}\n{STAND_IN_FOR_NIX_SERVE}")
        (tmp_path / "nix-serve").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (result,) = measure(tmp_path / "run", vpns=["internal"], workloads=["nix-cache"])
    assert result.reading, result.outcome
    assert result.attempts[-1].facts["cache_server"] == "nix-serve"
