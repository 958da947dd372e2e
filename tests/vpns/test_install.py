"""`meshbench install`, with stand-ins for the compilers: the real builds take many minutes."""

import os

import pytest

from meshbench.catalog.loading import load_catalog
from vpns.variants import meshbench, write_variant


@pytest.fixture
def install(nix, tmp_path):
    """Runs the command, and returns how it ended and what the compilers were asked."""
    base = load_catalog().modules["tinc"].file
    for name, source in {
        "crate": 'cargo = [ "a-crate@1.2.3" ];',
        "gomod": 'go = [ "vpn.invalid/cmd/one@v4.5.6" ]; hint = "Bring your own server.";',
        "needy": 'cargo = [ "needy@1.0.0" ]; buildTools.absent-tool = [ "its-package" ];',
    }.items():
        fields = f'{{ binaries = [ "{name}-daemon" ]; install = {{ {source} }}; }}'
        write_variant(tmp_path / "modules" / name, base, fields=fields)
    calls = tmp_path / "calls"
    calls.touch()

    def run(*arguments, cargo_status=0):
        for compiler, status in (("cargo", cargo_status), ("go", 0)):
            stand_in = tmp_path / compiler
            stand_in.write_text(
                f'#!/bin/sh\necho "{compiler} $* $GOBIN" >> {calls}\nexit {status}\n'
            )
            stand_in.chmod(0o755)
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
        done = meshbench("install", *arguments, "--modules", tmp_path / "modules", env=env)
        return done, calls.read_text().replace(str(tmp_path), "~").splitlines()

    return run


def test_it_builds_the_pinned_versions(install):
    done, calls = install("Crate", "gomod")
    assert done.returncode == 0
    assert calls == [
        "cargo install --locked --root ~/.local a-crate@1.2.3 ~/.local/bin",
        "go install vpn.invalid/cmd/one@v4.5.6 ~/.local/bin",
    ]
    assert "gomod still lacks gomod-daemon. Bring your own server." in done.stdout
    assert "/.local/bin on PATH" in done.stdout


def test_without_names_it_builds_only_what_is_missing(install, tmp_path):
    (tmp_path / "own/bin").mkdir(parents=True)
    for module in load_catalog([tmp_path / "modules"]).modules.values():
        for binary in module.vpn.binaries if module.name != "gomod" else []:
            (tmp_path / "own/bin" / binary).touch()
    _, calls = install("--prefix", tmp_path / "own")
    assert calls == ["go install vpn.invalid/cmd/one@v4.5.6 ~/own/bin"]


def test_without_names_a_missing_tool_holds_back_only_its_own_vpn(install):
    done, calls = install()
    assert done.returncode == 3 and "needy: absent-tool is missing" in done.stderr
    assert any("a-crate@1.2.3" in each for each in calls)
    assert not any("needy" in each for each in calls)


def test_a_failed_build_does_not_stop_the_next(install):
    done, calls = install("crate", "gomod", cargo_status=101)
    assert (done.returncode, len(calls)) == (1, 2)
    assert "Could not build crate;" in done.stderr


@pytest.mark.parametrize(
    ("name", "status", "complaint"),
    [
        ("needy", 3, "absent-tool is missing. Install its-package"),
        ("tinc", 2, "apt-get install tinc"),
        ("gomud", 2, "Did you mean 'gomod'?"),
    ],
)
def test_a_refusal_comes_before_any_build(install, name, status, complaint):
    done, calls = install("crate", name)
    assert (done.returncode, calls) == (status, [])
    assert complaint in done.stderr
