"""`meshbench deploy` on a real Git clone, with a `clan` that only records its arguments."""

import os
import shutil
import subprocess

import pytest
from typer.testing import CliRunner

from meshbench.cli.app import app
from meshbench.model.errors import BadInputError, MeshbenchError, MissingRequirementError
from nix.workbench import PROJECT, PUBLIC_KEY, fill_in_machines, write

pytestmark = pytest.mark.skipif(
    not (shutil.which("nix-instantiate") and shutil.which("git")), reason="needs Nix and Git"
)

CLAN = """#!/bin/sh
echo "$*" >> "$0.calls"
[ "$2" != "${FAIL_AT-}" ] || exit 7
"""


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def copy_of_the_flake(folder):
    for name in ("lib", "machines", "profiles", "clanModules/nebula", "clanModules/zerotier"):
        shutil.copytree(PROJECT / name, folder / name)
    shutil.copy(PROJECT / "flake.nix", folder)
    return folder


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for variable in [name for name in os.environ if name.startswith(("GIT_", "CLAN_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    clone = copy_of_the_flake(tmp_path / "clone")
    fill_in_machines(clone)
    git(clone, "init")
    git(clone, "config", "user.name", "Test")
    git(clone, "config", "user.email", "test@example.org")
    git(clone, "add", ".")
    monkeypatch.setenv("MESHBENCH_DECLARATIONS", str(clone))
    return clone


@pytest.fixture
def calls(tmp_path, monkeypatch):
    clan = tmp_path / "bin/clan"
    write(clan, CLAN)
    clan.chmod(0o755)
    monkeypatch.setenv("PATH", f"{clan.parent}{os.pathsep}{os.environ['PATH']}")
    record = clan.with_suffix(".calls")
    return lambda: record.read_text().splitlines() if record.exists() else []


def deploy(*options):
    return CliRunner().invoke(app, ["deploy", *options], catch_exceptions=False).output


def refusal(calls):
    with pytest.raises(BadInputError) as refused:
        deploy()
    assert calls() == []
    return str(refused.value)


def test_first_deployment_makes_a_key_then_vars_then_updates(clone, calls):
    said = deploy()
    assert calls() == [
        f"vars keygen --flake {clone}",
        f"vars generate --flake {clone}",
        f"machines update lom yuki luna --flake {clone}",
    ]
    assert "lom (root@192.0.2.1): nebula\n" in said
    assert "optIn names them: zerotier" in said


def test_later_deployment_keeps_the_key(clone, calls):
    write(clone / "sops/users/me/key.json", "[]")
    deploy()
    assert [call.split()[1] for call in calls()] == ["generate", "update"]


def test_dry_run_shows_who_gets_what_and_runs_nothing(clone, calls):
    fill_in_machines(clone, lom='optIn = [ "zerotier" ];', luna='optIn = [ "zerotier" ];')
    said = deploy("--dry-run")
    assert "luna (root@192.0.2.3): nebula, zerotier\n" in said
    assert "yuki (root@192.0.2.2): nebula\n" in said
    assert "$ clan machines update lom yuki luna" in said
    assert calls() == []


def test_no_machine_is_touched_after_a_failed_step(clone, calls, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "generate")
    with pytest.raises(MeshbenchError, match="`clan vars generate` ended with status 7"):
        deploy()
    assert len(calls()) == 2


@pytest.fixture
def through_nix_run(tmp_path, monkeypatch):
    store_copy = copy_of_the_flake(tmp_path / "source")
    store_copy.chmod(0o555)
    monkeypatch.setenv("MESHBENCH_DECLARATIONS", str(store_copy))
    yield
    store_copy.chmod(0o755)


def test_nix_run_deploys_the_clone_and_not_its_copy(clone, calls, through_nix_run, monkeypatch):
    monkeypatch.chdir(clone / "machines/lom")
    deploy()
    assert calls()[-1] == f"machines update lom yuki luna --flake {clone}"


def test_nix_run_outside_a_clone_is_refused(calls, through_nix_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "is not in a clone of meshbench" in refusal(calls)


def test_machines_without_addresses_are_refused(clone, calls):
    write(clone / "machines/luna/machine.nix", "{ index = 3; }")
    assert "no address in machines/luna/machine.nix" in refusal(calls)
    write(clone / "machines/lom/machine.nix", "{ index = 1; }")
    write(clone / "machines/yuki/machine.nix", "{ index = 2; }")
    assert "nowhere to deploy to" in refusal(calls)


def test_every_problem_is_reported_at_once(clone, calls):
    fill_in_machines(clone, lom='optIn = [ "zerotier" ];', yuki='optIn = [ "nebula" ];')
    (clone / "machines/luna/configuration.nix").unlink()
    (clone / "machines/authorized_keys").unlink()
    write(clone / "machines/lom/disko.nix", "{ }")
    git(clone, "config", "user.name", "")
    said = refusal(calls)
    assert "scp 'root@192.0.2.3:/etc/nixos/*.nix' machines/luna/" in said
    assert "locked out" in said
    assert "machines/lom/machine.nix: optIn: zerotier needs a peer" in said
    assert "machines/yuki/machine.nix: optIn: 'nebula' is not one of zerotier" in said
    assert "so not machines/lom/disko.nix" in said
    assert "user.name" in said


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "locked out"),
        (f"# {PUBLIC_KEY}", "locked out"),
        (f"\ufeff{PUBLIC_KEY}", "locked out"),
        (f"{PUBLIC_KEY}\n-----BEGIN OPENSSH PRIVATE KEY-----", "holds a private key"),
    ],
)
def test_unusable_authorized_keys_are_refused(clone, calls, text, reason):
    (clone / "machines/authorized_keys").write_bytes(text.encode())
    assert reason in refusal(calls)


def test_authorized_keys_may_have_options_and_comments(clone):
    write(clone / "machines/authorized_keys", f'# mine\r\n\r\nfrom="192.0.2.9" {PUBLIC_KEY}\r\n')
    assert "$ clan vars generate" in deploy("--dry-run")


@pytest.mark.skipif(shutil.which("clan") is not None, reason="the real clan is installed")
def test_missing_clan_names_the_remedy(clone):
    with pytest.raises(MissingRequirementError, match=r"nix run \.#deploy"):
        deploy()
