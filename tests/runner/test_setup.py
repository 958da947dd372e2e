import shutil
import subprocess

from running import ROOT, stand_in


def test_without_apt_it_lists_what_to_install(tmp_path):
    checkout, programs = tmp_path / "a clone", tmp_path / "bin"
    shutil.copytree(ROOT / "setup", checkout / "setup")
    shutil.copy(ROOT / "bench", checkout)
    programs.mkdir()
    for name in ("dirname", "readlink", "uname"):
        (programs / name).symlink_to(shutil.which(name))
    # No Python either, so that nothing gets installed.
    setup = checkout / "setup/setup.sh"
    setup.write_text(setup.read_text().replace("/usr/bin/python3", ""))

    environment = {"PATH": str(programs)}
    done = subprocess.run([checkout / "bench"], env=environment, capture_output=True, text=True)

    assert done.returncode == 3 and not done.stdout
    assert "nix-bin" in done.stderr and "iperf3" in done.stderr and "Python 3.11" in done.stderr
    assert not (checkout / ".venv").exists()


def test_on_macos_the_first_line_says_what_to_do(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "uname", "echo Darwin")
    done = subprocess.run([ROOT / "bench"], capture_output=True, text=True)
    assert done.returncode == 3 and not done.stdout
    assert done.stderr.startswith("meshbench: Run this on a Linux machine")
