"""A workload from another package, as docs/workloads.md describes it."""

import json
import os
import re
import subprocess
import sys

import pytest

from meshbench.results.run import Run
from running import ROOT, meshbench, require

ON_THE_FAKE_RIG = """
import json, pathlib, sys
import meshbench.plan.request
from fake.rig import FakeRig
from meshbench.workloads.registry import headline_metric
from running import measure
meshbench.plan.request.choose_rig = lambda *_, **__: FakeRig()
options = {"vpns": ["internal"], "workloads": ["first-reply:size=100"], "links": 1}
(result,) = measure(pathlib.Path(sys.argv[1]), **options)
metrics = result.reading.metrics
print(json.dumps([result.trial.variant, metrics[headline_metric("first-reply", metrics)]]))
"""


def package(folder, entry):
    """The environment in which the documented example is installed."""
    require("nix-instantiate")
    page = (ROOT / "docs/adding-a-workload.md").read_text()
    (folder / "first_reply.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (folder / "mine-1.0.dist-info").mkdir()
    (folder / "mine-1.0.dist-info/METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (folder / "mine-1.0.dist-info/entry_points.txt").write_text(f"[meshbench.workloads]\n{entry}\n")
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


def test_the_documented_workload_runs_and_ranks_by_its_own_metric(tmp_path):
    environment = package(tmp_path, "first-reply = first_reply:FirstReply")
    command = [sys.executable, "-c", ON_THE_FAKE_RIG, tmp_path / "run"]
    assert json.loads(subprocess.check_output(command, env=environment)) == ["size=100", 0.05]
    # Without the package, its trials are named and not dropped.
    (result,) = Run(tmp_path / "run").results()
    assert "no workload 'first-reply' is installed" in result.outcome.reason


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("first-reply = no_such_module:FirstReply", "No module named"),
        ("ping = first_reply:FirstReply", "must be new"),
        ("other = first_reply:FirstReply", "whose name is 'other'"),
    ],
)
def test_a_broken_one_is_named_with_its_package(tmp_path, entry, complaint):
    done = meshbench("list", env=package(tmp_path, entry))
    assert done.returncode == 3 and complaint in done.stderr and "uninstall mine" in done.stderr
