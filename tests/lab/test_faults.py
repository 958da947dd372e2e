"""A failed measurement is never a zero, and never silently missing."""

import re

import pytest

from meshbench.model.trial import Status
from meshbench.results.run import Run
from running import measure, meshbench, require, samples, stand_in

ON_YUKI_AS_CLIENT = 'case "$(cat /proc/sys/kernel/hostname) $*" in "yuki --client"*) {};; esac'


def iperf3_on_yuki(tmp_path, monkeypatch, action):
    script = ON_YUKI_AS_CLIENT.replace("{}", action) + '\nexec "$real" "$@"'
    stand_in(tmp_path, monkeypatch, "iperf3", script)


def only_failure(tmp_path, vpn):
    """Runs tcp on three links, of which the one from yuki must have no value."""
    out = tmp_path / "run"
    done = meshbench(
        "run", "--vpn", vpn, "--workload", "tcp", "--duration", 1, "--repeats", 1, "--out", out
    )
    assert done.returncode == 1, done.stdout
    rows = [row for row in samples(out) if row["vpn"] == vpn]
    (failed,) = [row for row in rows if row["source"] == "yuki"]
    assert failed["value"] == "" and failed["reason"] in done.stdout
    measured = {row["source"] for row in rows if row["metric"] == "throughput" and row["value"]}
    assert measured == {"lom", "luna"}
    return failed


def test_a_daemon_killed_in_a_trial(tmp_path, monkeypatch):
    require("nebula")
    kill = "(sleep 0.4; kill -9 $(cat /run/meshbench-nebula-nebula.pid 2>/dev/null)) 2>/dev/null &"
    iperf3_on_yuki(tmp_path, monkeypatch, f"{kill} :")
    failed = only_failure(tmp_path, "nebula")
    assert failed["status"] == "failed"
    assert "nebula on yuki was killed by signal 9" in failed["reason"]


def test_an_iperf3_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr("meshbench.workloads.support.scope._PATIENCE_SECONDS", 5)
    iperf3_on_yuki(tmp_path, monkeypatch, "trap '' TERM; sleep 1000")
    results = measure(tmp_path / "run", vpns=["internal"], workloads=["tcp"], duration=1)
    assert [each.outcome.status for each in results] == ["ok", "timeout", "ok"]
    assert "had not ended" in results[1].outcome.reason


def test_parallel_has_no_sum_if_a_flow_is_missing(tmp_path, monkeypatch):
    iperf3_on_yuki(tmp_path, monkeypatch, "exit 1")
    (result,) = measure(tmp_path / "run", vpns=["internal"], workloads=["parallel"], duration=1)
    assert result.reading is None and "2 of 6 flows" in result.outcome.reason


def test_a_lost_udp_set_up_is_retried_and_both_attempts_are_kept(tmp_path, monkeypatch):
    # The first client's greeting is dropped as it arrives.
    lose = "iptables -A INPUT -p udp -m statistic --mode nth --every 1000000 --packet 0 -j DROP"
    once = f"[ $1 != --server ] || ! mkdir /run/once 2>/dev/null || {lose}"
    stand_in(tmp_path, monkeypatch, "iperf3", f'{once}\nexec "$real" "$@"')
    (result,) = measure(tmp_path / "run", vpns=["internal"], workloads=["udp:rate=5"], duration=1)
    assert [each.outcome.status for each in result.attempts] == [Status.FAILED, Status.OK]
    assert [each.ending for each in result.attempts[0].commands if each.role == "client"] == [
        "stopped"
    ]
    assert result.reading.metrics["offered_rate"] == pytest.approx(5, rel=0.1)


def test_a_profile_that_did_not_take_effect_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("MESHBENCH_LAB_BACKEND", "emulator")
    script = 'grep -v NFQUEUE | (exec "$real" "$@")'
    stand_in(tmp_path, monkeypatch, "iptables-restore", script)
    out = tmp_path / "run"
    done = meshbench("run", "--vpn", "internal", "--profile", "medium", "--out", out)

    assert done.returncode == 3
    assert re.search("'medium' is not in effect .* should lose 1.99%", done.stderr)
    assert not any(result.reading for result in Run(out).results())


def test_a_vpn_that_does_not_start_fails_its_trials_with_its_log(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "nebula", "echo no such luck; exit 7")
    results = measure(tmp_path / "run", vpns=["nebula"], workloads=["ping"], duration=0.1)
    for result in results:
        assert bool(result.reading) == (result.trial.vpn == "internal")
        assert result.reading or re.search("exited 7.*no such luck", result.outcome.reason)


@pytest.mark.parametrize("workload", ["full-mesh", "reconnect"])
def test_a_vpn_that_does_not_start_again_fails_the_trial_with_its_log(
    tmp_path, monkeypatch, workload
):
    require("wireguard-go")
    again = "[ $1 != addconf ] || mkdir /run/once 2>/dev/null || { echo no such luck; exit 7; }"
    stand_in(tmp_path, monkeypatch, "wg", f'{again}\nexec "$real" "$@"')
    results = measure(tmp_path / "run", vpns=["wireguard"], workloads=[workload], links=1)
    (result,) = (each for each in results if each.trial.vpn == "wireguard")
    assert re.search("exited 7.*no such luck", result.outcome.reason)


def test_what_a_vpn_leaves_behind_invalidates_the_trials_after_it(tmp_path, monkeypatch):
    leave = "ip route replace 192.0.2.0/24 dev eth0"
    stand_in(tmp_path, monkeypatch, "nebula", f'{leave}\nexec "$real" "$@"')
    options = {"workloads": ["ping"], "duration": 0.1, "repeats": 2}
    results = measure(tmp_path / "run", vpns=["nebula"], **options)
    for result in results[6:]:
        assert result.outcome.status is Status.INVALID
        assert "route 192.0.2.0/24 dev eth0" in result.outcome.reason


def test_a_dead_video_receiver_is_a_failure_and_not_quality_100(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "ristreceiver", 'exec timeout -s KILL 1.5 "$real" "$@"')
    (result,) = measure(tmp_path / "run", vpns=["internal"], workloads=["rist"], duration=3)
    assert result.outcome.status is Status.FAILED and result.reading is None
    assert "receiver on yuki ended during the stream" in result.outcome.reason


def test_a_download_that_runs_out_of_time_says_how_far_it_got(tmp_path):
    workload = "nix-cache:megabytes=4,limit=2"
    (result,) = measure(tmp_path, vpns=["internal"], workloads=[workload], profiles=["rate 2mbit"])
    assert result.outcome.status is Status.TIMEOUT
    assert re.search(r"had \d+ of 30 paths \(0\.\d of 4\.0 MB\)", result.outcome.reason)


def test_an_unknown_congestion_control_is_unsupported(tmp_path):
    workloads = ["parallel:cc=nonesuch", "nix-cache:cc=nonesuch"]
    results = measure(tmp_path, vpns=["internal"], workloads=workloads, duration=1)
    assert [each.outcome.status for each in results] == [Status.UNSUPPORTED] * 2
