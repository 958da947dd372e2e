"""The gate's command, on the fake rig."""

import itertools
import json
import os
from xml.etree import ElementTree

import pytest

from meshbench.model.errors import HostError
from meshbench.results.run import Run
from runner.conftest import MODULES
from running import require


@pytest.fixture
def gate(tmp_path, rig, cli):
    """`new` is called with the daemons of the new build, as each starts."""

    def run(*more, new=lambda daemons: None):
        rig.on_start = lambda daemons: daemons.build.endswith("new") and new(daemons)
        builds = ["--old", tmp_path / "old", "--new", tmp_path / "my <new"]
        options = ["--modules", MODULES, "--workload", "ping", "--out", tmp_path / "run"]
        return cli("gate", "--vpn", "alpha", *builds, *options, *more)

    return run


def slower(daemons):
    daemons.delay_ms = 1.5


def test_a_twin_passes_and_the_run_stops_there(gate, tmp_path):
    done = gate()
    assert done.returncode == 0 and "alpha: no worse than before" in done.stdout
    run = Run(tmp_path / "run")
    assert [bool(each.reading) for each in run.results()] == [True] * 12
    (entry,) = json.loads((tmp_path / "run/gate/benchmark-smaller-is-better.json").read_text())
    assert (entry["unit"], entry["value"]) == ("ms", pytest.approx(1.05))


def test_a_slower_build_fails(gate, tmp_path):
    assert gate(new=slower).returncode == 1
    suite = ElementTree.parse(tmp_path / "run/gate/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert suite.find("testcase/failure").get("message") == "worse by more than 5%"
    assert "| fail " in (tmp_path / "run/gate/gate.md").read_text()


def test_within_the_threshold_it_passes(gate):
    assert gate("--threshold", "80%", new=slower).returncode == 0


def test_a_build_that_crashes_at_every_other_start_fails_though_its_trials_have_values(gate):
    crashes = itertools.cycle([True, False])

    def crash(daemons):
        if daemons.host.index == 1 and next(crashes):
            raise HostError("it crashed")

    done = gate(new=crash)
    assert done.returncode == 1 and "a start failed" in done.stdout


@pytest.mark.parametrize(("words", "status"), [([], 4), (["--bisect"], 125)])
def test_too_few_starts_are_undecided(gate, words, status):
    assert gate("--repeats", "2", *words).returncode == status


def test_the_budget_ends_it(gate, tmp_path):
    assert gate("--budget", "0.001s").returncode == 4 and not list(Run(tmp_path / "run").results())


@pytest.mark.parametrize(("bound", "status"), [(12, 0), (5, 1)])
def test_an_expectation_is_measured_on_its_own_network(gate, tmp_path, bound, status):
    entry = f'workload = "ping"; profile = "delay 5ms"; metric = "rtt"; atMost = {bound};'
    (tmp_path / "expect.nix").write_text(f'{{ "answers <soon>" = {{ {entry} }}; }}')
    assert gate("--expect", tmp_path / "expect.nix").returncode == status
    delayed = [
        r.trial.vpn for r in Run(tmp_path / "run").results() if r.trial.profile != "baseline"
    ]
    assert delayed and all(vpn.endswith("new") for vpn in delayed)
    names = ElementTree.parse(tmp_path / "run/gate/junit.xml").iterfind("*/testcase")
    assert "answers <soon> (ping at delay 5ms)" in [each.get("name") for each in names]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["--budget", "10"], 2, "with its unit"),
        (["--budget", "10", "--bisect"], 128, "with its unit"),
    ],
)
def test_bad_input_never_passes_for_a_bad_commit(gate, words, status, said):
    done = gate(*words)
    assert done.returncode == status and said in done.stderr


def test_builds_with_the_same_hashes_are_called_so(gate):
    assert "Both builds have the same hashes" in gate().stdout


def test_a_metric_that_is_named_is_the_one_judged(gate):
    done = gate("--metric", "RTT_p99", new=slower)
    assert done.returncode == 1 and "rtt_p99 (ms)" in done.stdout
    assert "Did you mean 'vpn_memory'" in gate("--metric", "memory").stderr


@pytest.mark.parametrize(
    ("vpn", "old", "new", "lacking"),
    [
        ("wireguard", ["wg", "wireguard-go"], ["wg"], "new/wireguard-go"),
        ("wireguard:implementation=wireguard-go", ["wg"], ["wg"], "new/wireguard-go"),
        ("nebula", ["nebula", "nebula-cert"], ["nebula"], "new/nebula-cert"),
        ("nebula", ["nebula"], ["nebula-cert"], "new/nebula"),
    ],
)
def test_a_build_that_lacks_a_program_is_refused(
    tmp_path, cli, monkeypatch, vpn, old, new, lacking
):
    require("nix-instantiate")
    for folder, programs in {"old": old, "new": new, "path": {*old, *new, "wireguard-go"}}.items():
        (tmp_path / folder).mkdir()
        for program in programs:
            (tmp_path / folder / program).touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'path'}:{os.environ['PATH']}")
    builds = ["--old", tmp_path / "old", "--new", tmp_path / "new"]
    done = cli("gate", "--vpn", vpn, *builds, "--dry-run")
    assert done.returncode == 3 and f"{tmp_path}/{lacking}" in done.stderr
