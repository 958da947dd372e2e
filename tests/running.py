"""Runs meshbench as users do, or just its measuring, and reads the results."""

import csv
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from meshbench.execute.launch import launch
from meshbench.model.errors import MissingRequirementError
from meshbench.model.trial import Cause
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.results.run import Run
from meshbench.system.tools import find_program

ROOT = Path(__file__).parents[1]
MESHBENCH = [sys.executable, "-m", "meshbench"]


def shared(path):
    """Reference data that lies beside the checkout."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is not beside this checkout")
    return found


def require(*programs):
    if missing := [program for program in programs if not find_program(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def meshbench(*arguments, **options):
    done = subprocess.run(
        [*MESHBENCH, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def samples(run):
    with (run / "report/samples.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def unspoiled_attempts(run):
    """A busy machine may spoil an attempt in any test. Every other retry still counts."""
    attempts = [attempt for each in Run(run).results() for attempt in each.attempts]
    return [each for each in attempts if each.outcome.cause is not Cause.MACHINE]


class Unwatched:
    def __getattr__(self, name):
        return lambda *arguments: None


def measure(folder, bare_link=True, **options):
    """The results of a run without its report. Skips if a program is missing."""
    options.setdefault("jobs", "1")
    if "precision" not in options:
        options.setdefault("repeats", 1)
    try:
        request = resolve(RunOptions(**options))
        request = request if bare_link else replace(request, vpns=request.vpns[1:])
        launch(request, folder, lambda manifest: Unwatched())
    except MissingRequirementError as error:
        if str(error).startswith("Not installed"):
            pytest.skip(str(error))
        raise
    return list(Run(folder).results())


def metrics(results, **cell):
    """Of the one trial that matches, which must be ok."""
    (result,) = [
        each
        for each in results
        if each.trial.source in ("all", "yuki" if each.trial.workload == "reconnect" else "lom")
        and all(getattr(each.trial, key) == value for key, value in cell.items())
    ]
    assert result.reading, result.outcome
    return result.reading.metrics


def stand_in(tmp_path, monkeypatch, program, script):
    """Puts a script ahead of a program on PATH. It finds the real one in $real."""
    require(program)
    folder = tmp_path / "bin"
    folder.mkdir(exist_ok=True)
    (folder / program).write_text(f"#!/bin/sh\nreal={find_program(program)}\n{script}\n")
    (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def own_network():
    commands = ("ip link", "ip route show table main", "ip netns", "tc qdisc")
    return [
        subprocess.check_output([find_program(program), *words])
        for program, *words in map(str.split, commands)
    ]


def marked_processes(mark):
    """Those with this text in their environment."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark.encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "comm").read_text().strip()
        except OSError:
            continue
    return found
