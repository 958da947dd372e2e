"""On the fake rig: nothing is lost, and nothing is measured twice."""

import itertools
import json
import shutil

import pytest

from meshbench.execute.resume import ResumeOptions, resume
from meshbench.model.errors import BadInputError, MissingRequirementError
from meshbench.model.trial import Status
from meshbench.results.run import Run
from running import ROOT, Unwatched, measure


def go_on(folder, **options):
    resume(folder, ResumeOptions(**options), lambda *_: Unwatched())
    return list(Run(folder).results())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.json")}


def interrupt_after(rig, jobs):
    calls = itertools.count(1)

    def interrupt(host, command):
        if command.role == "ping" and next(calls) % (jobs + 1) == 0:
            raise KeyboardInterrupt

    rig.on_job = interrupt


def test_interrupted_again_and_again_a_run_ends_with_exactly_its_plan(tmp_path, rig, alpha):
    interrupt_after(rig, 5)
    with pytest.raises(KeyboardInterrupt):
        measure(tmp_path, **alpha | {"vpns": ["alpha:mtu=1280"]}, repeats=2)
    kept = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        go_on(tmp_path)
    results = go_on(tmp_path)

    assert kept.items() < contents(tmp_path).items()
    assert [(len(each.files), each.outcome.status) for each in results] == [(1, Status.OK)] * 12
    assert [each.trials for each in Run(tmp_path).resumptions] == [7, 2]


def test_a_format_1_run_that_was_killed_half_way_resumes_to_its_end(tmp_path, rig):
    run = shutil.copytree(ROOT / "tests/analysis/quick-run", tmp_path / "run")
    files = sorted(run.glob("attempts/*"))
    for file in files[-8:]:
        file.unlink()
    kept = contents(run)
    assert sum(not each.files for each in Run(run).results()) == 8
    # The run's VPNs, with the fake rig's interface and no keys.
    text = (ROOT / "tests/fake/modules/alpha/vpn.nix").read_text()
    for subject in Run(run).manifest.plan.subjects[1:]:
        (tmp_path / "modules" / subject.module).mkdir(parents=True)
        (tmp_path / "modules" / subject.module / "vpn.nix").write_text(text)
    results = go_on(run, allow_changes=True, modules=[tmp_path / "modules"])

    assert kept.items() < contents(run).items() and Run(run).manifest.format == 1
    assert [each.outcome.status for each in results] == [Status.OK] * 120


def test_failed_trials_are_retried_only_when_asked_and_keep_their_history(tmp_path, rig, alpha):
    broken = {"stdout": "", "exit_status": 2}
    rig.on_job = lambda host, job: broken if (host.name, job.role) == ("yuki", "ping") else None
    measure(tmp_path, vpns=["internal"], workloads=["ping"])
    rig.on_job, first = lambda *_: None, contents(tmp_path)

    assert not go_on(tmp_path)[1].reading and contents(tmp_path) == first
    results = go_on(tmp_path, retry_failed=True)
    assert first.items() < contents(tmp_path).items()
    statuses = [[each.outcome.status for each in result.attempts] for result in results]
    assert statuses == [["ok"], ["failed", "ok"], ["ok"]]


def test_a_changed_vpn_or_tool_is_refused_unless_allowed(tmp_path, rig, alpha):
    measure(tmp_path, **alpha | {"workloads": ["tcp"]}, links=1)
    lost = next(tmp_path.glob("attempts/*alpha*"))
    lost.unlink()
    rig.build, rig.iperf3 = "b", "3.21"

    with pytest.raises(MissingRequirementError, match=r"(?s)and is 3\.21.*alphad is another build"):
        go_on(tmp_path)
    assert not lost.exists()
    assert all(each.reading for each in go_on(tmp_path, allow_changes=True))
    lost.unlink()
    assert all(each.reading for each in go_on(tmp_path))


@pytest.mark.parametrize(("program", "is_refused"), [("iptables", False), ("gtlsclient", True)])
def test_a_program_that_an_older_run_did_not_use(tmp_path, rig, program, is_refused):
    interrupt_after(rig, 0)
    with pytest.raises(KeyboardInterrupt):
        measure(tmp_path, vpns=["internal"], workloads=["ping,udp,quic"], links=1)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["hosts"][0]["tools"][program]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(MissingRequirementError if is_refused else KeyboardInterrupt):
        go_on(tmp_path)


@pytest.mark.parametrize(
    ("place", "value", "complaint"),
    [
        ("format", 99, "Upgrade meshbench"),
        ("plan blocks 0 steps 0 source", "nobody", "'nobody' cannot be an end"),
        ("plan blocks 0 network", 7, "a network that the plan does not list"),
        ("plan blocks 0 steps 0 case workload", "new", "no workload 'new'"),
        ("plan blocks 0 steps 0 case settings size", "$(reboot)", "damaged"),
        ("plan subjects 1 overrides mtu", "1400; reboot", "whole number"),
        ("plan networks 0 profile netem", "delay soon", "'delay' needs a value"),
    ],
)
def test_a_damaged_plan_is_refused(tmp_path, rig, alpha, place, value, complaint):
    measure(tmp_path, **alpha, links=1)
    shutil.rmtree(tmp_path / "attempts")
    node = manifest = json.loads((tmp_path / "manifest.json").read_text())
    *steps, last = place.split()
    for step in steps:
        node = node[int(step) if step.isdigit() else step]
    node[last] = value
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BadInputError, match=complaint):
        go_on(tmp_path)
    assert len(rig.opened) == 1
