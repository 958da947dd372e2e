"""What each command prints, against a snapshot. MESHBENCH_SNAPSHOTS=update writes those anew."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from analysis.invented_runs import invent_run
from meshbench.model.errors import HostError
from meshbench.model.trial import Status
from runner.conftest import MODULES
from runner.recorded import FORMAT_3
from running import samples

SNAPSHOTS = Path(__file__).with_name("snapshots")
FAKE = ["--modules", MODULES, "--vpn", "alpha", "--workload", "ping", "--seed", "1"]
COMMANDS = {
    "help": ["--help"],
    "dry-run": ["run", *FAKE, "--dry-run"],
    "run": ["run", *FAKE, "--repeats", "2", "--links", "1", "--out", "run"],
    "gate": ["gate", *FAKE, "--old", "old", "--new", "new", "--out", "run"],
    "report": ["report", "nights/5"],
    "report-nat": ["report", "nat"],
    "compare": ["compare", "nights/1", "nights/5"],
    "trend": ["trend", "nights"],
    "thesis": ["thesis", "nights/1", "--out", "chapter"],
}


@pytest.fixture
def printed(tmp_path, rig, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr("meshbench_analysis.render.figures.render._MOST_PROCESSES", 1)
    monkeypatch.setattr("meshbench_analysis.render.figures.render._save", _touch)
    shutil.copytree(FORMAT_3, "nat")
    for night in range(1, 6):
        rates = {"internal": 900, "acorn": 400 if night < 4 else 200, "birch": 300}
        rates["cedar"] = 100 if night < 5 else Status.STALLED
        cells = [({"vpn": vpn}, mbit) for vpn, mbit in rates.items()]
        invent_run(Path(f"nights/{night}"), cells, created=f"2026-01-0{night}T00:00:00+00:00")

    def run(*words):
        done = cli(*words)
        text = f"{done.stdout}{done.stderr}exit {done.returncode}\n".replace(str(tmp_path), "")
        return re.sub(r" +$", "", re.sub(r"\(.* left\)", "", text), flags=re.MULTILINE)

    return run


def _touch(drawings):
    for file in (file for drawing in drawings for file in drawing.files):
        file.touch()


@pytest.mark.parametrize("name", COMMANDS)
def test_it_prints_what_it_did(printed, name):
    text, snapshot = printed(*COMMANDS[name]), SNAPSHOTS / f"{name}.txt"
    if os.environ.get("MESHBENCH_SNAPSHOTS") == "update":
        snapshot.write_text(text)
    assert text == snapshot.read_text()


def test_a_start_that_was_tried_again_leaves_a_trace(printed, rig, tmp_path):
    crashes = itertools.cycle([True, False, False])

    def crash(daemons):
        if daemons.host.index == 1 and next(crashes):
            raise HostError("it crashed")

    rig.on_start = crash
    assert "Failed starts: 1 of 3 for Alpha." in printed(*COMMANDS["run"])
    notes = {row["notes"] for row in samples(tmp_path / "run") if row["vpn"] == "alpha"}
    assert all("Failed start: 1 start failed: it crashed" in note for note in notes)
    assert "Failed start: 1 start" in (tmp_path / "run/report/summary.csv").read_text()
