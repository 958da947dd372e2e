import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from nix.workbench import PROJECT, STAND_INS, Workbench, lock_nodes

VARIABLE = "MESHBENCH_FLAKE_INPUTS"
OLDEST_NIX = (2, 26)


@pytest.fixture(scope="session")
def workbench(tmp_path_factory):
    if not os.environ.get(VARIABLE):
        pytest.skip(f"{VARIABLE} names no folder with the source trees of the flake's inputs")
    trees = Path(os.environ[VARIABLE]).resolve()
    needed = set(lock_nodes(PROJECT)) - {"root", *STAND_INS}
    if missing := sorted(name for name in needed if not (trees / name).is_dir()):
        pytest.fail(f"{trees} lacks the source trees {', '.join(missing)}")
    if not shutil.which("nix"):
        pytest.skip("nix is not installed")
    version = subprocess.check_output(["nix", "--version"], text=True).strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_NIX:
        pytest.skip(f"needs Nix 2.26 or later, not {version}")
    return Workbench(trees, tmp_path_factory.mktemp("flakes"))
