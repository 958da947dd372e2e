"""From what the machine did to the verdict, on recorded trials."""

import json

import pytest

from meshbench.execute.load import load_between, parse_usage
from meshbench.judge.checks import judge
from meshbench.model.records import ImpairmentCounters, Interference, Load
from meshbench.model.trial import Cause, Outcome, Status
from runner.recorded import attempt, with_command, with_evidence

TIMEOUT = Outcome(status=Status.TIMEOUT, reason="iperf3 had not ended")


def beside(original, cores=2, busy=0.0, other=0.0, stolen=0.0, **more):
    """In cores, for ten seconds."""
    seconds = {
        "busy_seconds": 10 * busy,
        "other_seconds": 10 * other,
        "stolen_seconds": 10 * stolen,
    }
    loads = [Load(machine="here", cores=cores, seconds=10, **seconds)]
    return original.model_copy(update={"interference": Interference(loads=loads, **more)})


@pytest.mark.parametrize(
    ("load", "reason"),
    [
        ({"busy": 1.9, "other": 0.9}, "other work took 0.9 of 2 cores on here"),
        ({"busy": 1, "stolen": 0.4}, "the hypervisor withheld 0.4 of 2 cores"),
        ({"paused_seconds": 20}, "the run was stopped, or its machine slept, for 20 s"),
        ({"busy": 2, "other": 0.05}, ""),
        ({"busy": 1.2, "other": 1}, ""),
        ({"cores": 16, "busy": 5, "other": 3}, ""),
    ],
)
def test_only_what_takes_needed_cores_spoils_a_trial(load, reason):
    verdict = judge(beside(attempt("tcp"), **load))
    assert (verdict.outcome.cause is Cause.MACHINE) == bool(reason) == (verdict.reading is None)
    assert verdict.outcome.reason.startswith(reason)
    if verdict.reading:
        assert verdict.reading.metrics["other_load"] == load["other"]


def test_a_failure_in_a_pause_is_the_machines():
    failed = attempt("tcp").model_copy(update={"fault": TIMEOUT})
    assert judge(beside(failed, paused_seconds=20)).outcome.status is Status.INVALID
    assert judge(beside(failed)).outcome == TIMEOUT


def sampled(cpu_seconds, stolen=None):
    """A sample every half second, on two cores that are a quarter busy."""
    lines = [
        {"time": n / 2, "busy_ticks": 25 * n, "all_ticks": 100 * n, "cpu_seconds": cpu}
        | {"resident_bytes": 2**20}
        | ({} if stolen is None else {"stolen_ticks": stolen * n})
        for n, cpu in enumerate(cpu_seconds)
    ]
    return with_command(attempt("tcp"), "resources", stdout="\n".join(map(json.dumps, lines)))


def test_time_without_traffic_does_not_dilute_a_vpns_cpu():
    """As in a run whose runner was stopped for twenty seconds, with no record of that."""
    used = [0, 0.1, 0.2, 0.3, *[0.3] * 40]
    assert judge(sampled(used)).reading.metrics["vpn_cpu"] == pytest.approx(0.4)


def test_stolen_time_is_not_the_hosts_cpu():
    old = with_evidence(sampled([0, 1, 2]), impairment=ImpairmentCounters(stolen_ms=200))
    assert judge(old).reading.metrics["host_cpu"] == pytest.approx(15)
    assert judge(sampled([0, 1, 2], stolen=40)).reading.metrics["host_cpu"] == pytest.approx(25)


def test_a_stall_spoils_a_short_ping_and_only_the_extremes_of_a_long_one():
    counters = ImpairmentCounters(packets=2000, late_ms=1000, stalled_ms=100)
    stalled = with_evidence(attempt("ping"), impairment=counters)
    assert (
        judge(stalled).outcome.cause is Cause.MACHINE
        and judge(with_evidence(attempt("tcp"), impairment=counters)).reading
    )
    reading = judge(stalled.model_copy(update={"elapsed": 60})).reading
    assert "rtt_p99" in reading.metrics and "stood still" in reading.unavailable["rtt_max"]


def usage(second, runner, processes, user, system=0, allowed="0-1"):
    """`processes` has each one's id, name, parent, flags and ticks for each second."""
    ticks = " ".join(str(each * second) for each in (user, 0, system, 0, 0, 0, 0, 5))
    lines = ["asking 31 100", f"Cpus_allowed_list:\t{allowed}", f"cpu  {ticks} 0 0"]
    lines += [f"cpu0 {ticks} 0 0", f"cpu1 {'0 ' * 10}", f"cpu2 {'999 ' * 10}"]
    lines += [
        f"{pid} ({name}) S {parent} 1 1 0 -1 {flags} 0 0 0 0 {own * second} 0 0 0 20 0"
        for pid, name, parent, flags, own in processes
    ]
    return parse_usage("\n".join([*lines, "unit 50\n"]), runner, second)


INIT, SSHD = (1, "systemd", 0, 0, 0), (20, "sshd", 1, 0, 0)
SESSION = [INIT, SSHD, (30, "sshd", 20, 0, 5), (31, "sh", 30, 0, 25), (50, "a) vpn", 1, 0, 40)]


@pytest.mark.parametrize(
    ("runner", "processes", "ticks", "cores"),
    [
        (30, [*SESSION[:4], (60, "make", 1, 0, 70)], {"user": 100}, 0.7),
        (30, SESSION[:4], {"user": 100}, 0.7),  # a container's neighbour
        (30, [*SESSION[:4], (60, "make", 1, 0, 70)], {"user": 30}, 0),  # on another core
        (30, [*SESSION[:4], (9, "kworker", 2, 0x200000, 70)], {"user": 30, "system": 70}, 0),
        (None, SESSION, {"user": 70}, 0),
        (None, [*SESSION, (40, "sshd", 20, 0, 0), (41, "make", 40, 0, 20)], {"user": 90}, 0.2),
    ],
)
def test_other_work_is_told_from_the_runs_own(runner, processes, ticks, cores):
    load = load_between("here", *(usage(n, runner, processes, **ticks) for n in (1, 2)))
    assert (load.cores, load.other_seconds, load.stolen_seconds) == (2, cores, 0.05)
