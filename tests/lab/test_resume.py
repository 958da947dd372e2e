"""Nothing is lost, and nothing is measured twice."""

import json
import os
import random
import subprocess
import time
from collections import Counter

import pytest

from meshbench.execute.resume import ResumeOptions, resume
from meshbench.model.errors import MissingRequirementError
from meshbench.results.run import Run
from meshbench.system.host import in_parallel, shell, wait_until
from running import (
    MESHBENCH,
    Unwatched,
    marked_processes,
    measure,
    meshbench,
    own_network,
    require,
    samples,
    stand_in,
)

PINGS = {"workloads": ["ping"], "duration": 0.1}


def go_on(folder, **options):
    resume(folder, ResumeOptions(**options), lambda *_: Unwatched())
    return list(Run(folder).results())


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("attempts/*.json")}


def test_killed_at_twenty_moments_a_run_ends_with_exactly_its_plan(tmp_path):
    require("nebula", "iperf3")
    out, before, rng = tmp_path / "run", own_network(), random.Random(1)
    options = ["--vpn", "nebula", "--profile", "baseline,rate 50mbit", "--repeats", "3"]
    options += ["--workload", "ping:duration=0.4,parallel:duration=1", "--out", str(out)]
    kept = {}
    for _ in range(20):
        command = ["resume", str(out)] if Run.is_at(out) else ["run", *options]
        environment = os.environ | {"TEST_MARK": str(out)}
        runner = subprocess.Popen(
            [*MESHBENCH, *command], env=environment, stdout=subprocess.DEVNULL
        )
        time.sleep(rng.uniform(0.2, 3.5))
        runner.kill()
        assert runner.wait() in (-9, 0)
        assert wait_until(lambda: not marked_processes(str(out)), 30, 0.05)
        assert kept.items() <= (kept := contents(out)).items()
    done = meshbench("resume", out)

    assert done.returncode == 0, done.stdout + done.stderr
    assert kept.items() <= contents(out).items() and own_network() == before
    run = Run(out)
    assert [len(each.files) for each in run.results()] == [1] * 48
    assert [each.trial for each in run.results()] == [
        each.trial for each in run.manifest.plan.trials
    ]
    assert len({row["file"] for row in samples(out)}) == 48


def test_failed_trials_are_retried_only_when_asked_and_keep_their_history(tmp_path, monkeypatch):
    broken = f'[ "$(cat /proc/sys/kernel/hostname) $1" != "yuki --client" ] || [ -e {tmp_path}/ok ]'
    stand_in(tmp_path, monkeypatch, "iperf3", f'{broken} || exit 1\nexec "$real" "$@"')
    out = tmp_path / "run"
    measure(out, vpns=["internal"], workloads=["tcp"], duration=1)
    (tmp_path / "ok").touch()
    first = contents(out)

    assert meshbench("resume", out).returncode == 1 and contents(out) == first
    assert meshbench("resume", out, "--retry-failed").returncode == 0
    assert first.items() < contents(out).items()
    statuses = [[a.outcome.status for a in each.attempts] for each in Run(out).results()]
    assert statuses == [["ok"], ["failed", "ok"], ["ok"]]
    assert any("succeeded at attempt 2" in row["notes"] for row in samples(out))


def test_a_changed_vpn_or_tool_is_refused_unless_allowed(tmp_path, monkeypatch):
    out = tmp_path / "run"
    measure(out, vpns=["nebula"], **PINGS)
    lose = next(out.glob("attempts/*nebula*"))
    lose.unlink()
    stand_in(tmp_path, monkeypatch, "nebula", 'exec "$real" "$@"')
    stand_in(
        tmp_path, monkeypatch, "ping", '[ $1 != -V ] || exec echo iputils 99.1\nexec "$real" "$@"'
    )

    refused = meshbench("resume", out)
    assert refused.returncode == 3 and not lose.exists()
    assert "nebula is another build" in refused.stderr and "and is 99.1" in refused.stderr
    assert all(each.reading for each in go_on(out, allow_changes=True))
    lose.unlink()
    again = meshbench("resume", out)
    assert again.returncode == 0 and "another build" in " ".join(again.stdout.split())


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("mounting a small disk takes root")
    script = """
    disk=$1; shift
    mount -t tmpfs -o size=64k small "$disk"
    "$@" run --vpn internal --workload ping --duration 0.5 --repeats 3 --out "$disk/run"
    echo "stopped with $? after $(ls "$disk/run/attempts" | wc -l)"
    mount -o remount,size=50m "$disk"
    "$@" resume "$disk/run" > /dev/null && ls "$disk/run/attempts" | wc -l
    """
    command = ["unshare", "--mount", *shell(script, str(tmp_path), *MESHBENCH)]
    done = subprocess.run(command, capture_output=True, text=True)
    *_, stopped, total = done.stdout.splitlines()
    assert stopped.startswith("stopped with 3") and 0 < int(stopped.split()[-1]) < int(total) == 9
    assert "No space left" in done.stderr and "meshbench resume" in done.stderr


def test_two_labs_run_side_by_side_but_not_in_one_folder(tmp_path):
    def run(name):
        options = ["--vpn", "internal", "--workload", "ping:interval=0.05", "--duration", 0.5]
        return meshbench("run", *options, "--out", tmp_path / name).returncode

    assert Counter(in_parallel(run, ["one", "two", "two"])) == {0: 2, 2: 1}
    assert [len(contents(tmp_path / name)) for name in ("one", "two")] == [6, 6]


def test_what_cannot_be_resumed_is_refused(tmp_path):
    assert "no run began there" in meshbench("resume", tmp_path).stderr
    measure(tmp_path, vpns=["internal"], **PINGS)
    next(tmp_path.glob("attempts/*")).unlink()
    assert "meshbench resume" in meshbench("run", "--out", tmp_path).stderr

    file = tmp_path / "manifest.json"
    manifest = json.loads(file.read_text())
    file.write_text(json.dumps(manifest | {"rig": manifest["rig"] | {"backend": "other"}}))
    with pytest.raises(MissingRequirementError, match="the impairment was other"):
        go_on(tmp_path)
    manifest["plan"]["trials"][0]["trial"]["source"] = "nobody"
    for text, complaint in ((manifest, "damaged"), ({"format": 99}, "Upgrade meshbench")):
        file.write_text(json.dumps(text))
        done = meshbench("resume", tmp_path)
        assert done.returncode == 2 and complaint in done.stderr
