"""The lab has no way out, changes nothing outside, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from meshbench.results.run import Run
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import shell, wait_until
from meshbench.system.tools import find_program
from running import MESHBENCH, ROOT, marked_processes, own_network, require

# Runs "$@" as nobody, after making the folders in $VISIBLE reachable to that user.
AS_NOBODY = """
set -e
IFS=:
for folder in $CLOSED; do
  cd "$folder"
  mount -n -t tmpfs -o mode=755 open "$folder"
  for kept in $VISIBLE; do
    case $kept in "$folder"/*)
      mkdir -p "$kept"
      mount -n --no-canonicalize --rbind "./${kept#"$folder"/}" "$kept"
    esac
  done
done
cd /
exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
"""


def start_long_trial(out):
    require("nebula", "iperf3")
    options = ["--vpn", "nebula", "--profile", "delay 1ms rate 20mbit", "--duration", "60"]
    # With this seed the VPN goes first.
    options += ["--workload", "ping:duration=0.1,tcp", "--seed", "1", "--jobs", "1"]
    options += ["--repeats", "1", "--out", str(out)]
    environment = {**os.environ, "TEST_MARK": str(out)}
    runner = subprocess.Popen(
        [*MESHBENCH, "run", *options], env=environment, stdout=subprocess.PIPE, text=True
    )
    busy = {"nebula", "iperf3"}
    started = wait_until(lambda: busy <= set(marked_processes(str(out)).values()), 50, 0.2)
    if not started:
        runner.kill()
    assert started
    return runner


def test_hosts_reach_each_other_and_there_is_no_route_out():
    before = own_network()
    with Lab(["one", "two"]) as lab:
        one, two = lab.hosts
        one.succeed(["ping", "-c", "1", two.address])
        assert lab.centre.succeed(["ip", "route", "show", "default"]) == ""
        assert lab.centre.succeed(shell("ip -o link | wc -l")).strip() == "3"
        assert own_network() == before


def test_nothing_outlives_a_runner_that_is_killed(tmp_path):
    before = own_network()
    runner = start_long_trial(tmp_path / "run")
    runner.kill()
    runner.communicate()
    assert wait_until(lambda: not marked_processes(str(tmp_path / "run")), 10, 0.1)
    assert own_network() == before


def test_ctrl_c_keeps_what_was_measured_and_names_what_was_not(tmp_path):
    runner = start_long_trial(tmp_path / "run")
    runner.send_signal(signal.SIGTERM if signal.getsignal(2) is signal.SIG_IGN else signal.SIGINT)
    said, _ = runner.communicate(timeout=60)

    assert runner.returncode == 130 and "meshbench resume" in said
    assert not marked_processes(str(tmp_path / "run"))
    results = list(Run(tmp_path / "run").results())
    assert [bool(each.reading) for each in results] == [True] * 3 + [False] * 9
    assert "never ran" in results[-1].outcome.reason


def test_a_job_ends_at_its_deadline_with_its_children():
    with Lab(["one", "two"]) as lab:
        host = lab.hosts[0]
        done = host.start(shell("echo begun; sleep 1000 & sleep 1000"), deadline=0.5).finish()
        assert (done.ending, done.stdout) == ("deadline", "begun\n")
        running = shell("grep -hs '(sleep) [^Z]' /proc/[0-9]*/stat || true")
        assert wait_until(lambda: not host.succeed(running), 5)


def test_it_runs_without_root(tmp_path):
    require("setpriv")
    if os.geteuid() != 0:
        pytest.skip("every other test here already runs without root")
    tmp_path.chmod(0o777)
    visible = [Path(each).resolve() for each in (sys.prefix, sys.base_prefix, ROOT, tmp_path)]
    closed = {up for each in visible for up in each.parents if not up.stat().st_mode & 0o001}
    environment = {
        "PATH": os.defpath,
        "HOME": str(tmp_path),
        "MESHBENCH_ALLOW_BUSY": "1",
        "VISIBLE": ":".join(map(str, visible)),
        "CLOSED": ":".join(str(each) for each in closed if not closed & set(each.parents)),
    }

    def as_nobody(*command):
        wrapped = ["unshare", "--mount", *shell(AS_NOBODY, *map(str, command))]
        return subprocess.run(wrapped, env=environment, capture_output=True, text=True)

    if as_nobody("unshare", "--user", "--net", "true").returncode:
        pytest.skip("this system allows no user namespaces")
    options = [
        "--workload",
        "ping",
        "--duration",
        "0.5",
        "--profile",
        "delay 5ms",
        "--repeats",
        "1",
    ]
    done = as_nobody(*MESHBENCH, "run", "--vpn", "internal", *options, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stdout + done.stderr
    least = min(each.reading.metrics["rtt_min"] for each in Run(tmp_path / "run").results())
    assert least > 9  # the emulator may pass a packet a little early

    options = ["--nat", "same-lan", "--workload", "recovery:event=rebind,spread=0"]
    options += ["--vpn", "internal", "--repeats", "1", "--profile", "duplicate 1%"]
    done = as_nobody(*MESHBENCH, "run", *options, "--out", tmp_path / "nat")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [each.reading.metrics["recovered"] for each in Run(tmp_path / "nat").results()] == [1]

    if as_nobody("test", "-w", "/dev/net/tun").returncode and find_program("nebula"):
        refused = as_nobody(*MESHBENCH, "run", "--vpn", "nebula", "--out", tmp_path / "other")
        assert refused.returncode == 3 and "chmod 0666 /dev/net/tun" in refused.stderr
