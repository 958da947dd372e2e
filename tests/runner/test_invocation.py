"""Hints are spelled as the user started meshbench."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from meshbench import __version__
from meshbench.catalog.loading import load_catalog
from meshbench.catalog.remedies import vpn_remedy
from meshbench.system.invocation import command_line, without_paths
from running import ROOT, meshbench, require


@pytest.fixture
def clone(tmp_path):
    """One whose ./bench has nothing left to install."""
    clone = tmp_path / "a clone"
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / "setup").mkdir()
    (clone / "setup/setup.sh").write_text("set_up() { :; }")
    shutil.copy(ROOT / "bench", clone)
    script = clone / ".venv/bin/meshbench"
    script.write_text(f"#!{sys.executable}\nfrom meshbench.cli.app import main\nmain()")
    script.chmod(0o755)
    return clone


def typed(command, folder, **variables):
    return subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("start", "hint"),
    [
        ("./bench", "./bench"),
        ("sh bench", "./bench"),
        ("'../a clone/bench'", "'../a clone/bench'"),
        (".venv/bin/meshbench", ".venv/bin/meshbench run"),
        ('PATH="$PWD/.venv/bin:$PATH" meshbench', "meshbench run"),
        ('PATH="$python:$PATH" python -m meshbench', "python -m meshbench run"),
    ],
)
def test_hints_and_usage_lines_take_the_form_that_was_typed(clone, start, hint):
    python = str(Path(sys.executable).parent)
    assert f"Start one with `{hint}`." in typed(f"{start} resume .", clone, python=python).stderr
    usage = typed(f"{start} resume", clone, python=python).stderr
    assert f"Try '{hint.removesuffix(' run')} resume" in usage


def test_a_hint_of_bench_can_be_pasted(clone):
    require("nix-instantiate")
    said = typed("./bench new-vpn mine --modules 'my $(modules)'", clone).stdout
    hint = said.rpartition("Check it with: ")[2]
    assert shlex.split(hint) == ["./bench", "doctor", "--vpn", "mine", "--modules", "my $(modules)"]
    assert "Usage: ./bench doctor" in typed(f"{hint.strip()} --help", clone).stdout
    assert "Usage: ./bench run" in typed("./bench --profile medium --help", clone).stdout


def test_what_is_kept_names_no_folder_of_the_users(monkeypatch):
    monkeypatch.setenv("MESHBENCH_LAUNCHER", "/home/ada/my clone/bench")
    assert command_line("run", "--vpn", "tinc") == "'/home/ada/my clone/bench' --vpn tinc"
    for words in (["install", "vpncloud"], ["run", "--vpn", "tinc"], ["run"]):
        kept = without_paths(f"Run `{command_line(*words)}`.")
        assert kept == f"Run `meshbench {' '.join(words)}`."


def test_remedies_for_a_user_of_the_flake(monkeypatch, tmp_path):
    require("nix-instantiate")
    shutil.copytree(ROOT / "clanModules/tinc", tmp_path / "mine")
    modules = load_catalog([tmp_path]).modules
    assert "`meshbench install vpncloud`" in vpn_remedy(modules["vpncloud"])
    monkeypatch.setenv("MESHBENCH_FLAKE", f"{ROOT}#bench")
    monkeypatch.chdir(ROOT)
    assert vpn_remedy(modules["vpncloud"]) == "`nix run .#bench-full` has it."
    assert "`nix shell 'nixpkgs#tinc' 'nixpkgs#openssl'`" in vpn_remedy(modules["mine"])
    assert "`nix run .#deploy` does, once their optIn" in vpn_remedy(modules["vpncloud"], True)


def test_no_message_of_the_runner_spells_a_command_by_itself():
    def messages(file):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {each.value for each in nodes if isinstance(each, ast.Expr)}
        return [str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]

    spelled = [
        f"{file.name}: {text}"
        for file in (ROOT / "runner").rglob("*.py")
        for text in messages(file)
        if re.search(r"`(meshbench |\./bench)", text)
    ]
    assert not spelled


def test_the_version_is_the_same_everywhere_and_bench_installs_nothing_for_it():
    assert meshbench("--version").stdout == f"meshbench {__version__}\n"
    done = typed("./bench --version", ROOT)
    assert (done.stdout, done.stderr) == (f"meshbench {__version__}\n", "")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project.get("version", __version__) == __version__
