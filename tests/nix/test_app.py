"""`nix run .#bench`, executed: the real flake, on a stand-in for nixpkgs, through real trials."""

import os
import re
import subprocess

import pytest

from meshbench import __version__
from meshbench.results.run import Run
from nix.nix_host import NixHost
from running import require

BRIEFLY = "--repeats 1 --links 1 --duration 0.5 --profile baseline --allow-busy"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    require("nix", "sudo", "iperf3", "nebula", "tincd", "wg", "nginx", "ristsender", "qperf")
    if os.geteuid() or subprocess.run(["unshare", "--mount", "--net", "true"]).returncode:
        pytest.skip("needs root, to make a root file system with a Nix store")
    return NixHost(tmp_path_factory.mktemp("nix-host"))


def measured(host, done, folder):
    assert done.returncode == 0, done.stdout + done.stderr
    assert (host.root / folder / "report/index.html").is_file()
    results = list(Run(host.root / folder).results())
    assert all(each.reading for each in results), [each.outcome for each in results]
    return results


@pytest.mark.alone
def test_it_measures_with_nothing_but_what_the_flake_brings(host):
    workloads = "ping,tcp,udp,qperf,rist:duration=1,nix-cache"
    options = f"--vpn internal --workload {workloads} {BRIEFLY} --out bare"
    done = host.nix("run", "/flake#bench", "--", *options.split())
    results = measured(host, done, "work/bare")
    assert len({each.trial.workload for each in results}) == 6
    # The stand-in's nix-serve is on PATH, and does not work.
    assert "served as static files, since nix-serve does not work" in " ".join(done.stdout.split())


def test_an_ordinary_user_measures_on_nixos(host):
    options = f"--vpn wireguard,tinc --workload ping {BRIEFLY} --out user"
    done = host.on_nixos(
        f"test ! -e /usr/bin -a ! -w /nix/store && nix run /flake#bench -- {options}"
    )
    results = measured(host, done, "work/user")
    assert {each.trial.vpn for each in results} == {"internal", "wireguard", "tinc"}
    assert (host.root / "work/user").stat().st_uid == 1000


def test_the_lab_keeps_the_system_of_nixos_in_sight_under_sudo(host):
    module = host.root / "work/modules/nebula/vpn.nix"
    module.parent.mkdir(parents=True)
    text = (host.root / "flake/clanModules/nebula/vpn.nix").read_text()
    assert "exec nebula" in text
    module.write_text(text.replace("exec nebula", "exec /run/current-system/sw/bin/env nebula"))
    options = f"--vpn nebula --modules modules --workload ping {BRIEFLY} --out sudo"
    measured(host, host.on_nixos(f"sudo nix run /flake#bench -- {options}"), "work/sudo")
    assert (host.root / "work/sudo").stat().st_uid == 0


@pytest.mark.parametrize(
    ("folder", "typed", "hinted"),
    [
        ("/flake", "nix run .#bench --", r"nix run \.#bench --"),
        ("/flake", "nix run .#bench-full --", r"nix run \.#bench-full --"),
        ("/work", "nix run /flake#bench --", r"nix run path:/nix/store/\w+-source#bench --"),
        ("/flake", "nix run . --", r"nix run \.#default --"),
        ("/flake", "nix shell . --command meshbench", "meshbench"),
    ],
)
def test_a_hint_has_the_form_that_was_typed_and_can_be_pasted(host, folder, typed, hinted):
    said = host.paste(f"{typed} resume /work", folder).stderr
    hint = re.search(f"Start one with `({hinted.removesuffix(' --')})( -- run| run)?`", said)
    assert hint, said
    if hinted != "meshbench":
        assert host.paste(f"{hint[1]} -- --version", folder).stdout == f"meshbench {__version__}\n"


def test_a_skipped_vpn_is_to_be_had_from_the_flake(host):
    said = " ".join(host.paste("nix run .#bench -- --dry-run", "/flake").stdout.split())
    assert re.search(r"vpncloud, zerotier: not installed\. `nix run \.#bench-full` has them", said)
    assert "meshbench install" not in said and "apt-get" not in said


def test_every_program_that_a_vpn_or_its_settings_need_is_in_its_packages(host):
    system = f"{os.uname().machine}-linux"
    done = host.nix("build", "--no-link", f"/flake#checks.{system}.binaries")
    assert done.returncode == 0, done.stderr
    options = ["--vpn", "headscale:relay=derper", "--dry-run"]
    done = host.nix("run", "/flake#bench", "--", *options)
    assert done.returncode == 0 and "VPNs: internal, headscale:relay=derper" in done.stdout


def test_the_package_has_the_programs_version(host):
    assert host.nix("eval", "--raw", "/flake#python-package.version").stdout == __version__


@pytest.mark.parametrize("system", ["aarch64-darwin", "x86_64-darwin"])
def test_on_macos_the_first_line_says_what_to_do(host, system):
    uname = host.root / "work" / system / "uname"
    uname.parent.mkdir()
    uname.write_text("#!/bin/sh\necho Darwin\n")
    uname.chmod(0o755)
    # Debian 12's Nix cannot run an app that needs no building, so this does what a newer one does.
    program = host.nix("eval", "--raw", f"/flake#apps.{system}.bench.program").stdout
    done = host.run(f"PATH=/work/{system}:/machine/usr/bin", program, "--profile", "medium")
    assert done.returncode == 3 and not done.stdout
    assert done.stderr.startswith("meshbench: Run this on a Linux machine"), done.stderr
