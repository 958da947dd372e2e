"""Bad input is refused with its cause and remedy, before anything starts."""

import re
import shutil

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.model.errors import BadInputError
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from running import ROOT, meshbench, require


@pytest.fixture(autouse=True)
def nix():
    require("nix-instantiate")


@pytest.mark.parametrize(
    ("option", "given", "nearest"),
    [
        ("--vpn", "wiregaurd", "wireguard"),
        ("--profile", "medum", "medium"),
        ("--workload", "tpc", "tcp"),
    ],
)
def test_a_misspelt_name_is_answered_with_the_nearest(tmp_path, option, given, nearest):
    done = meshbench("run", option, given, cwd=tmp_path)
    assert done.returncode == 2 and f"Did you mean {nearest!r}?" in done.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"vpns": ["nebula:ciper=aes"]}, "Did you mean 'cipher'"),
        ({"vpns": ["nebula:cipher=$(reboot)"]}, "one of aes, chachapoly"),
        ({"vpns": ["nebula:mtu"]}, "SETTING=VALUE"),
        ({"vpns": ["nebula:mtu=1,mtu=2"]}, "set twice"),
        ({"vpns": ["yggdrasil:mtu=1000"]}, "from 1280"),
        ({"vpns": ["internal:mtu=1280"]}, "no settings"),
        ({"vpns": [""]}, "Unknown VPN"),
        ({"profiles": ["delay 40"]}, "units"),
        ({"workloads": ["udp:rate=fast"]}, "rate"),
        ({"workloads": ["rist:payload=1000"]}, "multiple of 188"),
        ({"workloads": ["nix-cache:path=/etc"]}, "path"),
        ({"workloads": ["tcp:duration=1", "tcp:duration=2"]}, "only in its length"),
        ({"workloads": ["reboot"]}, "real hosts"),
        ({"preset": "standart"}, "Did you mean 'standard'"),
        ({"impair": "batch"}, "Did you mean 'batches'"),
        ({"duration": float("nan")}, "--duration"),
        ({"duration": 0}, "--duration"),
        ({"repeats": 0}, "--repeats"),
        ({"tunings": ["brr"]}, "Did you mean 'bbr'"),
        ({"study": "transport"}, "Did you mean 'transports'"),
        ({"study": "no/such.nix"}, "such.nix: a declaration is a regular file"),
        ({"precision": "0.05"}, "such as 5%"),
        ({"lab_hosts": ["101"]}, "from 2 to 100"),
        ({"lab_hosts": ["5"], "hosts": ["a=192.0.2.1", "b=192.0.2.2"]}, "only one"),
        ({"path": "relayed", "lab_hosts": ["2"]}, "three hosts"),
        ({"path": "relayed", "vpns": ["wireguard"]}, "wireguard cannot relay.*nebula"),
        ({"relay_cores": ["1"]}, "Add --path relayed"),
        ({"vpns": [f"nebula:mtu={mtu}" for mtu in range(1200, 1300)]}, "over 64 VPNs"),
    ],
)
def test_a_wrong_option_is_named(options, complaint):
    with pytest.raises(BadInputError, match=complaint):
        resolve(RunOptions(**{"vpns": ["internal"], **options}))


@pytest.mark.parametrize(
    ("file", "right", "wrong", "field"),
    [
        ("clanModules/nebula/vpn.nix", "family = 4", "family = 5", "family"),
        ("clanModules/nebula/vpn.nix", "binaries =", "binarys =", "did you mean 'binaries'"),
        ("clanModules/nebula/vpn.nix", "[ port ]", '[ "x" ]', "ports.udp.0"),
        ("clanModules/nebula/vpn.nix", 'title = "Nebula"', "title = 1 + { }", "title"),
        ("clanModules/nebula/vpn.nix", "family = 4;", "family = 4", r"\(line \d+\)"),
        ("clanModules/nebula/vpn.nix", "hub.reach", "hub.raech", "node.files.*raech"),
        ("clanModules/nebula/vpn.nix", 'name = "nebula";', "", "node.services.0.name"),
        ("profiles/low.nix", "delay 2ms", "delay 2", "netem"),
        ("profiles/tuning/bbr.nix", '"fq"', '"fq; reboot"', "qdisc"),
        ("profiles/tuning/reorder-only.nix", "net.ipv4.tcp_sack", "vm.swappiness", "sysctls"),
        ("machines/yuki/machine.nix", "index = 2", 'index = "2"', "index"),
        ("machines/yuki/machine.nix", "index = 2", "index = 1", "index: lom has 1 too"),
    ],
)
def test_a_broken_declaration_is_refused_with_its_file_and_field(
    tmp_path, monkeypatch, file, right, wrong, field
):
    for folder in ("lib", "profiles", "machines", "clanModules/nebula"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.setenv("MESHBENCH_DECLARATIONS", str(tmp_path))
    text = (tmp_path / file).read_text()
    assert right in text
    (tmp_path / file).write_text(text.replace(right, wrong))
    with pytest.raises(BadInputError, match=f"{file}: .*{field}"):
        resolve(RunOptions())


def test_a_folder_with_results_is_never_overwritten(tmp_path):
    (tmp_path / "precious").write_text("data")
    done = meshbench("run", "--vpn", "internal", "--out", tmp_path)
    assert done.returncode == 2 and "Name a new --out" in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["precious"]


def test_a_dry_run_prints_the_plan_and_warns_of_a_correlation(tmp_path):
    options = ["--vpn", "internal", "--workload", "ping", "--duration", 60, "--dry-run"]
    options += ["--jobs", 1]
    done = meshbench("run", *options, "--profile", "delay 4ms loss 1% 25%", cwd=tmp_path)
    assert done.returncode == 0 and not any(tmp_path.iterdir())
    assert "Plan: 6 trials, about 6 min" in done.stdout and "sets a correlation" in done.stdout


def test_no_python_of_the_runner_names_a_vpn():
    source = "".join(file.read_text().lower() for file in (ROOT / "runner").rglob("*.py"))
    assert not set(load_catalog().modules) & set(re.findall("[a-z]+", source))
