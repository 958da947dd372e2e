"""Nothing is lost, and nothing is measured twice."""

import os
import random
import signal
import subprocess
import time
from collections import Counter

import pytest

from meshbench.results.run import Run
from meshbench.system.host import in_parallel, shell, wait_until
from running import (
    MESHBENCH,
    marked_processes,
    meshbench,
    own_network,
    require,
    samples,
    unspoiled_attempts,
)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("attempts/*.json")}


def test_killed_at_twenty_moments_four_labs_end_with_exactly_their_plan(tmp_path):
    require("nebula", "iperf3")
    out, before, rng = tmp_path / "run", own_network(), random.Random(1)
    options = ["--vpn", "nebula", "--profile", "baseline,delay 5ms rate 5mbit", "--repeats", "2"]
    options += ["--workload", "ping:duration=0.5,interval=0.05,tcp:duration=1", "--jobs", "4"]
    options += ["--links", "2", "--out", str(out)]
    kept = {}
    for _ in range(20):
        command = ["resume", str(out)] if Run.is_at(out) else ["run", *options]
        environment = os.environ | {"TEST_MARK": str(out)}
        runner = subprocess.Popen(
            [*MESHBENCH, *command], env=environment, stdout=subprocess.DEVNULL
        )
        assert wait_until(lambda: Run.is_at(out), 60)
        time.sleep(rng.uniform(0.2, 4.5))
        runner.kill()
        assert runner.wait() in (-9, 0)
        assert wait_until(lambda: not marked_processes(str(out)), 30, 0.05)
        assert kept.items() <= (kept := contents(out)).items()
    done = meshbench("resume", out)

    assert done.returncode == 0, done.stdout + done.stderr
    assert kept.items() <= contents(out).items() and own_network() == before
    run = Run(out)
    assert [sum(a.final for a in each.attempts) for each in run.results()] == [1] * 32
    assert [each.trial for each in run.results()] == [
        each.trial for each in run.manifest.plan.trials
    ]
    assert len({row["file"] for row in samples(out)}) == 32


def test_ctrl_c_blames_no_trial_of_the_labs_that_it_ends(tmp_path):
    options = ["--vpn", "internal", "--workload", "ping:duration=20,interval=0.2", "--jobs", "4"]
    options += ["--profile", "delay 10ms"]
    command = ["env", "--default-signal=INT", *MESHBENCH, "run", *options, "--out", tmp_path]
    environment = os.environ | {"TEST_MARK": str(tmp_path)}
    runner = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    assert wait_until(lambda: len(list(tmp_path.glob("meshes/*"))) > 1, 90, 0.2)
    runner.send_signal(signal.SIGINT)
    assert runner.wait(15) == 130
    assert wait_until(lambda: not marked_processes(str(tmp_path)), 30, 0.05)
    assert all(
        each.reading or not each.files or not each.attempts[-1].final
        for each in Run(tmp_path).results()
    )


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("mounting a small disk takes root")
    script = """
    disk=$1; kept=$2; shift 2
    mount -t tmpfs -o size=64k small "$disk"
    "$@" run --vpn internal --workload ping --duration 0.5 --repeats 3 --jobs 1 --out "$disk/run"
    echo "stopped with $? after $(ls "$disk/run/attempts" | wc -l)"
    mount -o remount,size=50m "$disk"
    "$@" resume "$disk/run" > /dev/null && cp -r "$disk/run" "$kept"
    """
    disk, kept = tmp_path / "disk", tmp_path / "kept"
    disk.mkdir()
    command = ["unshare", "--mount", *shell(script, str(disk), str(kept), *MESHBENCH)]
    done = subprocess.run(command, capture_output=True, text=True)
    stopped = done.stdout.splitlines()[-1]
    assert stopped.startswith("stopped with 3")
    assert 0 < int(stopped.split()[-1]) < len(unspoiled_attempts(kept)) == 9
    assert "No space left" in done.stderr and "meshbench resume" in done.stderr


def test_two_labs_run_side_by_side_but_not_in_one_folder(tmp_path):
    def run(name):
        options = ["--vpn", "internal", "--workload", "ping:interval=0.05", "--duration", 0.5]
        return meshbench("run", *options, "--out", tmp_path / name).returncode

    assert Counter(in_parallel(run, ["one", "two", "two"])) == {0: 2, 2: 1}
    assert [len(unspoiled_attempts(tmp_path / name)) for name in ("one", "two")] == [6, 6]
