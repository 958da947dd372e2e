import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fake.rig import FakeRig
from meshbench.cli.app import main
from running import require

MODULES = Path(__file__).parents[1] / "fake/modules"


@pytest.fixture
def rig(monkeypatch):
    """Runs and resumptions take place on it."""
    require("nix-instantiate")
    fake = FakeRig()
    monkeypatch.setattr("meshbench.plan.request.choose_rig", lambda *_, **__: fake)
    monkeypatch.setattr("meshbench.execute.resume.rig_again", lambda *_: fake)
    return fake


@pytest.fixture
def alpha(rig):
    """Options for pings through the fake rig's VPN, and on the bare link."""
    return {"vpns": ["alpha"], "modules": [MODULES], "workloads": ["ping"]}


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command line, in this process. Its reports have no pictures, which take seconds."""
    monkeypatch.setattr("meshbench_analysis.sections.workloads.experiment_figures", lambda *_: [])
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["meshbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        said = capsys.readouterr()
        return SimpleNamespace(returncode=ended.value.code, stdout=said.out, stderr=said.err)

    return run
