"""What the machine does to a trial is found, measured again, and never held against the VPN."""

import contextlib
import os
import signal
import subprocess
import time

import pytest

from meshbench.judge.checks import judge
from meshbench.model.trial import Status
from meshbench.results.run import Run
from meshbench.system.host import wait_until
from runner.recorded import with_evidence
from running import (
    MESHBENCH,
    marked_processes,
    measure,
    meshbench,
    require,
    samples,
    stand_in,
    unspoiled_attempts,
)

pytestmark = pytest.mark.alone

# With this seed, and in one lab, the VPN goes first.
ONE_TRIAL = ["--links", "1", "--repeats", "1", "--seed", "1", "--jobs", "1"]


@contextlib.contextmanager
def busy_loops():
    loops = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        for _ in os.sched_getaffinity(0)
    ]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


@contextlib.contextmanager
def running(out, *options, allow_busy="1"):
    require("nebula", "iperf3")
    command = [*MESHBENCH, "run", *options, *ONE_TRIAL, "--out", str(out)]
    environment = os.environ | {"TEST_MARK": str(out), "MESHBENCH_ALLOW_BUSY": allow_busy}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as runner:
        try:
            yield runner
        finally:
            runner.kill()


def stop_for(seconds, processes):
    # Twice, since nsenter stops itself when it learns that its child had stopped.
    for sent, wait in ((signal.SIGSTOP, seconds), (signal.SIGCONT, 0.05), (signal.SIGCONT, 0)):
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, sent)
        time.sleep(wait)


def test_a_trial_beside_other_work_is_run_again_and_the_run_says_so_at_its_start(tmp_path):
    options = ["--vpn", "internal", "--workload", "tcp:duration=1"]
    with contextlib.ExitStack() as load:
        load.enter_context(busy_loops())
        with running(tmp_path, *options, allow_busy="0") as runner:
            assert wait_until(lambda: list(tmp_path.glob("attempts/*.json")), 60)
            load.close()
            said = runner.communicate(timeout=120)[0]

    (result,) = Run(tmp_path).results()
    first, *later = result.attempts
    assert first.outcome.status is Status.INVALID and "other work took" in first.outcome.reason
    assert first.interference.loads[0].other_seconds > 0.5 and later
    assert said.index("Other work keeps this machine busy") < said.index("[1/1]")
    assert not any("Retry" in row["notes"] for row in samples(tmp_path))


def test_the_labs_own_work_is_not_taken_for_other_work(tmp_path):
    results = measure(tmp_path, vpns=["nebula"], workloads=["tcp:duration=2"], links=1)
    (result,) = (each for each in results if each.trial.vpn == "nebula")
    (load,) = result.attempts[-1].interference.loads
    assert load.busy_seconds - load.other_seconds > 2 * result.reading.metrics["vpn_cpu"] > 0.2


@pytest.mark.parametrize("stopped", ["runner", "lab"])
def test_a_pause_is_not_the_vpns_fault(tmp_path, stopped):
    options = ["--vpn", "nebula", "--workload", "tcp:duration=1", "--profile", "rate 100mbit"]
    with running(tmp_path, *options) as runner:

        def transferring():
            return list(marked_processes(str(tmp_path)).values()).count("iperf3") == 2

        assert wait_until(transferring, 60)
        lab = set(marked_processes(str(tmp_path))) - {runner.pid}
        stop_for(2, [runner.pid] if stopped == "runner" else lab)
        runner.communicate(timeout=120)

    assert runner.returncode == 0
    paused = next(Run(tmp_path).results())
    assert paused.trial.vpn == "nebula" and paused.reading
    assert "the run was stopped, or its machine slept" in paused.attempts[0].outcome.reason


def test_a_stall_of_the_emulator_does_not_pass_for_the_paths_delay(tmp_path, monkeypatch):
    monkeypatch.setenv("MESHBENCH_LAB_BACKEND", "emulator")
    once = f'case "$*" in *"-c 800 "*) ! mkdir {tmp_path}/once 2> /dev/null || sleep 0.01;; esac'
    stand_in(tmp_path, monkeypatch, "ping", f'{once}\nexec "$real" "$@"')
    options = ["--vpn", "internal", "--workload", "ping:duration=4", "--profile", "delay 20ms"]
    out = tmp_path / "run"
    with running(out, *options) as runner:
        assert wait_until((tmp_path / "once").exists, 60)
        time.sleep(0.5)
        found = subprocess.check_output(["pgrep", "-f", r"impairment\.emulator|\.emulator "])
        emulator = set(map(int, found.split())) & set(marked_processes(str(out)))
        stop_for(0.1, emulator)
        runner.communicate(timeout=120)

    (result,) = Run(out).results()
    assert "the lab stood still" in result.attempts[0].outcome.reason
    assert not result.reading or result.reading.metrics["rtt_p99"] < 60


def test_a_reconnection_is_proven_by_traffic_through_the_tunnel(tmp_path):
    out = tmp_path / "run"
    done = meshbench("run", "--vpn", "nebula", "--workload", "reconnect", "--out", out)
    assert done.returncode == 0, done.stdout
    attempt, _ = unspoiled_attempts(out)
    idle = {
        host: each.model_copy(update={"rx_bytes": 0})
        for host, each in attempt.evidence.tunnel.items()
    }
    assert "bypassed" in judge(with_evidence(attempt, tunnel=idle)).outcome.reason
    assert "not direct" in judge(with_evidence(attempt, underlay=[])).outcome.reason
