import os
import shutil

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.catalog.nix import declarations_root
from vpns.variants import FLAT_ONLY, meshbench, outcomes


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_vpn_passes_the_check_as_it_is_written(tunnels, tmp_path):
    modules = tmp_path / "my modules"
    written = meshbench("new-vpn", "Acme-With-A-Very-Long-Name", "--modules", modules)
    assert written.returncode == 0
    assert f"doctor --vpn acme-with-a-very-long-name --modules '{modules}'" in written.stdout

    checked = meshbench("doctor", "--vpn", "acme-with-a-very-long-name", "--modules", modules)
    assert (checked.returncode, outcomes(checked.stdout)) == (0, FLAT_ONLY), checked.stdout


def test_nothing_outside_its_folder_changes(nix, tmp_path, monkeypatch):
    for folder in ("clanModules", "lib", "machines", "profiles"):
        shutil.copytree(declarations_root() / folder, tmp_path / folder)
    before = files_under(tmp_path)
    monkeypatch.setenv("MESHBENCH_DECLARATIONS", str(tmp_path))

    assert meshbench("new-vpn", "acme").returncode == 0

    folder, after = tmp_path / "clanModules/acme", files_under(tmp_path)
    assert after == before | files_under(folder)
    assert sorted(os.listdir(folder)) == ["README.md", "default.nix", "vpn.nix"]  # noqa: PTH208
    assert after[folder / "default.nix"] == before[tmp_path / "clanModules/tinc/default.nix"]
    assert load_catalog().modules["acme"].vpn.interface == "mb-acme"


@pytest.mark.parametrize("name", ["../up", "internal", 'a"${b}', "9lives", "", "x" * 33])
def test_a_bad_name_writes_nothing(tmp_path, name):
    done = meshbench("new-vpn", name, "--modules", tmp_path / "modules")
    assert done.returncode == 2
    assert "cannot name a VPN" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "modules", "complaint"),
    [
        ("acme", ".", "exists already"),
        ("other", "acme", "a VPN's own folder"),
        ("other", "acme/vpn.nix", "Cannot write"),
    ],
)
def test_an_existing_module_is_left_alone(tmp_path, name, modules, complaint):
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/vpn.nix").write_text("my work")
    done = meshbench("new-vpn", name, "--modules", tmp_path / modules)
    assert done.returncode == 2
    assert complaint in done.stderr
    assert files_under(tmp_path) == {tmp_path / "acme/vpn.nix": b"my work"}


def test_taking_a_shipped_name_is_pointed_out(tmp_path):
    assert "takes the place of" in meshbench("new-vpn", "tinc", "--modules", tmp_path).stdout
