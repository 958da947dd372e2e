"""An installed meshbench needs nothing of the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from manual.commands import commands_in
from meshbench.system.tools import find_program
from running import ROOT, require


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    """The work tree as it is, committed."""
    files = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in (name for name in files.split("\0") if (ROOT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init", "add .", "commit --no-gpg-sign --message copy"):
        call(*git, *words.split(), cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_measures_reports_and_completes_from_anywhere(tmp_path, way):
    require("git", "nebula", "iperf3")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    source, venv, elsewhere = repository(tmp_path / "source"), tmp_path / "venv", tmp_path / "work"
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    package = f"git+{source.as_uri()}"
    if way == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(*pip, "--python", venv / "bin/python", "install", "--no-deps", package)
    shutil.rmtree(source)
    # The dependencies are borrowed. A folder named this way does not bring its editable install.
    (packages,) = venv.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    elsewhere.mkdir()

    def meshbench(*arguments, **variables):
        return call(venv / "bin/meshbench", *arguments, cwd=elsewhere, env=os.environ | variables)

    where = "import meshbench.catalog.nix as nix; print(nix.declarations_root())"
    assert call(venv / "bin/python", "-c", where, cwd=elsewhere).startswith(str(packages))
    options = ["--vpn", "nebula", "--profile", "baseline", "--tuning", "cubic", "--workload", "tcp"]
    meshbench("run", "--study", "tuning", *options, "--duration", 1, "--repeats", 1, "--links", 1)
    (run,) = elsewhere.glob("runs/*")
    assert "Nebula" in meshbench("report", run, "--out", "again")
    assert (elsewhere / "again/index.html").is_file()

    for build in ("v1", "v2"):
        (elsewhere / "builds" / build).mkdir(parents=True)
        (elsewhere / "builds" / build / "nebula").symlink_to(find_program("nebula"))
    said = ""
    for words in commands_in(ROOT / "README.md"):
        if words[0] != "thesis" and "examples/reference-run" not in words:  # which need their data
            said += meshbench(*words, *["--dry-run"] * (words[0] in ("run", "gate")))
    assert Path(re.search(r"as (\S+) explains", said)[1]).is_relative_to(packages)
    assert (packages / "meshbench/declarations/docs/adding-a-vpn.md").is_file()

    def completions(line):
        words = {"COMP_WORDS": f"meshbench {line}", "COMP_CWORD": str(len(line.split()))}
        return meshbench(_MESHBENCH_COMPLETE="complete_bash", **words).split()

    assert completions("resu") == ["resume"]
    assert completions("run --vpn tinc,neb") == ["tinc,nebula"]
    assert completions("run --study tr") == ["transports"]
    assert "_MESHBENCH_COMPLETE" in meshbench(_MESHBENCH_COMPLETE="source_bash")
