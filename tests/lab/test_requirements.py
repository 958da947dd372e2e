"""A machine that cannot hold a lab says so in the first line, with the cause and its remedy."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from meshbench.execute.launch import launch
from meshbench.model.errors import MissingRequirementError
from meshbench.plan.availability import survey
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.results.run import Run
from meshbench.rigs.lab import requirements
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.local import ThisMachine
from meshbench.system.tools import find_program
from meshbench.workloads.registry import WORKLOADS
from running import MESHBENCH, ROOT, Unwatched, meshbench, require, stand_in

PING = ["--workload", "ping", "--duration", "0.2", "--repeats", "1", "--links", "1"]
AS_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def refusal(tmp_path, *command):
    """All that a run prints, which must be one line."""
    done = subprocess.run(
        [*command, "run", "--vpn", "internal", *PING], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (3, ""), done.stdout + done.stderr
    assert not (tmp_path / "runs").exists()
    (line,) = done.stderr.splitlines()
    return line


@pytest.fixture
def as_user():
    if subprocess.run([*AS_USER, "true"]).returncode:
        pytest.skip("this system allows no user namespaces")
    return AS_USER


@pytest.mark.parametrize(
    ("program", "complaint"),
    [
        ("unshare", "write failed /proc/self/uid_map: Operation not permitted"),
        ("mount", "/proc: permission denied."),
    ],
)
def test_user_namespaces_that_are_granted_and_useless(
    tmp_path, monkeypatch, as_user, program, complaint
):
    start = [find_program("unshare"), *as_user[1:], *MESHBENCH]
    script = f'[ "$1" = --version ] && exec $real "$1"; echo "{complaint}" >&2; exit 1'
    stand_in(tmp_path, monkeypatch, program, script)
    line = refusal(tmp_path, *start)
    assert line.startswith("meshbench: Run this as root, or ") and complaint in line


def test_user_namespaces_that_the_kernel_refuses(tmp_path, as_user):
    # This limit belongs to the test's own user namespace.
    limit = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    line = refusal(tmp_path, *as_user, "--keep-caps", "sh", "-c", limit, "sh", *MESHBENCH)
    assert "`sudo sysctl " in line and "user.max_user_namespaces=15000`" in line


def test_only_the_setting_that_restricts_is_named(tmp_path, monkeypatch):
    (tmp_path / "kernel").mkdir()
    for name in ("apparmor_restrict_unprivileged_userns", "unprivileged_userns_clone"):
        (tmp_path / "kernel" / name).write_text("1\n")
    stand_in(tmp_path, monkeypatch, "unshare", '[ "$1" = --version ] && exec $real "$1"')
    monkeypatch.setattr(requirements, "_SYSCTL", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    remedy = "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
    with pytest.raises(MissingRequirementError, match=remedy):
        requirements.require_lab()


def test_a_confined_root_is_not_told_about_user_namespaces(tmp_path):
    if os.geteuid():
        pytest.skip("needs root")
    line = refusal(tmp_path, "setpriv", "--bounding-set=-sys_admin", *MESHBENCH)
    assert "--privileged" in line and "user namespaces" not in line


def test_another_fault_of_the_set_up_is_not_blamed_on_namespaces(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "ln", "echo ln: out of order >&2; exit 1")
    with pytest.raises(MissingRequirementError, match="out of order") as error, Lab(["a", "b"]):
        pass
    assert "namespaces" not in str(error.value)


def test_hosts_are_named_without_the_hostname_program(tmp_path, monkeypatch, as_user):
    stand_in(tmp_path, monkeypatch, "hostname", f"touch {tmp_path}/used; exit 127")
    script = """from meshbench.rigs.lab.testbed import Lab
with Lab(["one", "two"]) as lab: print(*(h.succeed(["uname", "-n"]).strip() for h in lab.hosts))"""
    assert subprocess.check_output([*as_user, sys.executable, "-c", script]) == b"one two\n"
    assert not (tmp_path / "used").exists()


@pytest.mark.parametrize("has_nix", [True, False])
def test_on_macos(tmp_path, has_nix):
    script = "import platform; platform.system = lambda: 'Darwin'\n"
    script += "import meshbench.system.tools as t; t.find_program = lambda _: None\n" * (
        not has_nix
    )
    line = refusal(tmp_path, sys.executable, "-c", f"{script}import meshbench.__main__")
    assert line.startswith("meshbench: Run this on a Linux machine") and "macOS" in line


@pytest.mark.parametrize(
    ("program", "package"),
    [
        ("ping", "iputils-ping"),
        ("ip", "iproute2"),
        ("timeout", "coreutils"),
        ("date", "coreutils"),
        ("unshare", "util-linux"),
        ("nsenter", "util-linux"),
        ("mount", "mount"),
    ],
)
def test_a_program_of_busybox_is_named_with_its_package(tmp_path, monkeypatch, program, package):
    require("busybox")
    stand_in(tmp_path, monkeypatch, program, f'exec {find_program("busybox")} {program} "$@"')
    line = refusal(tmp_path, *MESHBENCH)
    assert f"{program} on this machine is " in line and f"Install {package} (Debian)" in line


def test_doctor_names_an_imitation_first(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "ping", "echo 'ping (GNU inetutils) 2.4'")
    done = meshbench("doctor")
    assert done.returncode == 3
    assert "is from GNU inetutils, not from iputils" in done.stdout.splitlines()[0]


@pytest.mark.parametrize(("version", "usable"), [("1.18.0", False), ("1.19.10", True)])
def test_a_tool_that_is_too_old_skips_its_workload(tmp_path, monkeypatch, version, usable):
    stand_in(tmp_path, monkeypatch, "nginx", f"echo nginx version: nginx/{version} >&2")
    why = survey([ThisMachine()], [], [WORKLOADS["nix-cache"]]).missing_workloads
    assert not why if usable else "1.18.0, and 1.19.5 or later is needed" in why["nix-cache"]


def test_a_run_folder_does_not_tell_where_bench_is(tmp_path, monkeypatch):
    module = tmp_path / "modules/absent/vpn.nix"
    module.parent.mkdir(parents=True)
    text = (ROOT / "clanModules/vpncloud/vpn.nix").read_text()
    module.write_text(text.replace('binaries = [ "vpncloud" ]', 'binaries = [ "absentd" ]'))
    monkeypatch.setenv("MESHBENCH_LAUNCHER", "/home/ada/bench")
    briefly = {"workloads": ["ping"], "duration": 0.2, "repeats": 1, "links": 1}
    request = resolve(RunOptions(vpns=["absent"], modules=[module.parent], **briefly))
    shown = {}

    def observe(manifest):
        shown.update(manifest.plan.skipped)
        return Unwatched()

    launch(replace(request, vpns_named=False), tmp_path / "run", observe)
    assert "`/home/ada/bench install absent`" in shown["absent"]
    assert "`meshbench install absent`" in Run(tmp_path / "run").manifest.plan.skipped["absent"]
    assert not any("/home/ada" in file.read_text() for file in tmp_path.glob("run/**/*.json"))
