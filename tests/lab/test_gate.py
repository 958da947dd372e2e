"""The gate with real builds of Nebula: scripts that run it as it is, or worse."""

import subprocess

import pytest

from meshbench.system.tools import find_program
from running import MESHBENCH, meshbench, require

QUICK = ["--profile", "delay 10ms", "--workload", "ping:duration=0.3,interval=0.02"]
QUICK += ["--threshold", "25%"]
# Every packet waits for the one before it.
THROTTLE = """
(until tc qdisc add dev mb-nebula root tbf rate 20kbit burst 200 limit 9000; do sleep 0.02; done) &
"""


def build(folder, prelude=""):
    require("nebula")
    folder.mkdir(exist_ok=True)
    script = f'#!/bin/sh\nif [ "$1" = -config ]; then :\n{prelude}\nfi\n'
    (folder / "nebula").write_text(f'{script}exec {find_program("nebula")} "$@"\n')
    (folder / "nebula").chmod(0o755)
    return folder


@pytest.mark.alone
def test_git_bisect_finds_the_commit_that_crashes(tmp_path):
    require("git")
    repository, old = tmp_path / "repository", build(tmp_path / "old")

    def git(*words):
        command = [
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            *map(str, words),
        ]
        return subprocess.run(
            command, cwd=repository, capture_output=True, text=True, check=True
        ).stdout

    # The third has no build, and is skipped.
    for number, prelude in enumerate(["", "", None, "", "exit 1", "exit 1", "exit 1"]):
        build(repository, f"{prelude} # {number}")
        if prelude is None:
            (repository / "nebula").unlink()
        git("init", "--quiet")
        git("add", "--all", "--", ".")
        git("commit", "--quiet", "--message", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~6")
    gate = [*MESHBENCH, "gate", "--bisect", "--vpn", "nebula", "--old", old, "--new", ".", *QUICK]
    said = git("bisect", "run", *gate)
    assert "change 4" in said.partition("is the first bad commit")[2], said


@pytest.mark.alone
def test_a_throttled_build_fails(tmp_path):
    builds = ["--old", build(tmp_path / "old"), "--new", build(tmp_path / "new", THROTTLE)]
    done = meshbench("gate", "--vpn", "nebula", *builds, *QUICK, "--out", tmp_path / "run")
    assert done.returncode == 1 and "| fail " in done.stdout, done.stdout
