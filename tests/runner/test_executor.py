"""On the fake rig: a failed measurement is never a zero, and never silently missing."""

import itertools

import pytest

from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.network import Network, nodes_of
from meshbench.model.reading import TrialError
from meshbench.model.trial import Cause, Status, Trial
from meshbench.network.path import path_of
from meshbench.results.run import Run
from meshbench.vpn.contact import Endpoint
from meshbench.vpn.overlay import Overlay
from meshbench.workloads.registry import WORKLOADS
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.work_folder import WorkFolder
from running import measure

IPERF3_ERROR = '{"start": {"connected": []}, "intervals": [], "end": {}, "error": "out of luck"}'


def statuses(results, vpn="alpha"):
    return [each.outcome.status for each in results if each.trial.vpn == vpn]


def starts(folder):
    return [mesh.error for mesh in Run(folder).meshes if mesh.vpn == "alpha"]


def on_yuki(role, **changes):
    return lambda host, command: changes if (host.name, command.role) == ("yuki", role) else None


def test_each_block_is_one_start_and_the_hosts_are_given_back(tmp_path, rig, alpha):
    results = measure(tmp_path, **alpha | {"workloads": ["ping,tcp"]}, repeats=2)
    assert [each.outcome.status for each in results] == [Status.OK] * 24
    assert [mesh.vpn for mesh in Run(tmp_path).meshes] == [
        block.subject.name for block in Run(tmp_path).manifest.plan.blocks
    ]
    rtts = {r.trial.vpn: r.reading.metrics["rtt"] for r in results if r.trial.workload == "ping"}
    assert rtts == pytest.approx({"internal": 0.05, "alpha": 1.05})
    (testbed,) = rig.opened
    assert not testbed.is_open and not any(host.daemons.is_up for host in testbed.hosts)


def test_the_network_changes_only_when_a_block_needs_that(tmp_path, rig, alpha):
    options = {"profiles": ["delay 5ms,delay 20ms"], "tunings": ["default,bbr"], "links": 1}
    results = measure(tmp_path, **alpha, **options, path="direct,relayed")
    assert len(results) == 2 * 2 * 3
    for result in results:
        delay_ms = result.planned.cell.network.profile.impairment.delay_ms
        assert result.reading.metrics["rtt"] == pytest.approx(2 * delay_ms, abs=1.1)
        assert ("not_tuned" in result.attempts[-1].facts) == (result.trial.tuning == "bbr")
        assert bool(result.attempts[-1].evidence.relay) == ("relayed" in result.trial.variant)
    delays = [each.impairment.delay_ms for each in rig.events if isinstance(each, Impair)]
    assert sorted(filter(None, delays)) == [5, 20]


def test_each_size_gets_a_testbed_of_its_own(tmp_path, rig, alpha):
    results = measure(tmp_path, **alpha, lab_hosts=["2,5"])
    assert len(results) == 2 * (2 + 5) and all(each.reading for each in results)
    assert {len(each.hosts) for each in rig.opened} == {2, 5}
    assert not any(each.is_open for each in rig.opened)


@pytest.mark.parametrize(
    ("changes", "status", "reason"),
    [
        ({"stdout": IPERF3_ERROR}, Status.FAILED, "out of luck"),
        ({"stdout": "", "exit_status": 1}, Status.FAILED, "exited 1"),
        ({"stdout": "", "ending": "deadline"}, Status.TIMEOUT, "had not ended"),
    ],
)
def test_a_tool_that_fails_costs_its_own_trial_alone(tmp_path, rig, alpha, changes, status, reason):
    rig.on_job = on_yuki("client", **changes)
    results = measure(tmp_path, **alpha | {"workloads": ["tcp"]})
    assert statuses(results) == [Status.OK, status, Status.OK]
    assert all(each.reading or reason in each.outcome.reason for each in results)
    # A VPN that may hold a backlog is started afresh.
    assert len(starts(tmp_path)) == (2 if status is Status.TIMEOUT else 1)


@pytest.mark.parametrize(("failures", "attempts", "status"), [(1, 2, "ok"), (9, 4, "invalid")])
def test_a_set_up_failure_is_retried_and_each_attempt_is_kept(
    tmp_path, rig, alpha, failures, attempts, status
):
    calls = itertools.count()

    def step_the_clock(host, command):
        if command.role == "ping" and next(calls) < failures:
            return {"stderr": "ping: Warning: time of day goes back"}
        return None

    rig.on_job = step_the_clock
    (result,) = measure(tmp_path, vpns=["internal"], workloads=["ping"], links=1)
    assert (len(result.attempts), result.outcome.status) == (attempts, status)
    assert result.attempts[0].outcome.cause is Cause.SETUP
    assert [each.final for each in result.attempts] == [False] * (attempts - 1) + [True]


def test_a_daemon_that_dies_fails_one_trial_and_is_started_again(tmp_path, rig, alpha):
    def die(host, command):
        if (host.name, command.role) == ("yuki", "ping") and host.daemons and host.daemons.is_up:
            host.daemons.death = "daemon on yuki was killed by signal 9"

    rig.on_job = die
    results = measure(tmp_path, **alpha)
    assert statuses(results) == [Status.OK, Status.FAILED, Status.OK]
    assert any("killed by signal 9" in each.outcome.reason for each in results)
    assert starts(tmp_path) == ["", ""]


@pytest.mark.parametrize(("failures", "status"), [(1, Status.OK), (2, Status.FAILED)])
def test_a_vpn_gets_two_starts(tmp_path, rig, alpha, failures, status):
    calls = itertools.count()

    def refuse(daemons):
        if next(calls) < failures:
            raise HostError("no such luck")

    rig.on_start = refuse
    results = measure(tmp_path, **alpha)
    assert statuses(results) == [status] * 3 and statuses(results, "internal") == [Status.OK] * 3
    assert ["no such luck" in each for each in starts(tmp_path)] == [True, failures == 2]


def test_what_a_vpn_leaves_behind_invalidates_the_trials_after_it(tmp_path, rig, alpha):
    rig.on_start = lambda daemons: rig.leftovers.append("route 192.0.2.0/24 dev eth0")
    for result in measure(tmp_path, **alpha, repeats=2)[6:]:
        assert result.outcome.status is Status.INVALID
        assert "route 192.0.2.0/24 dev eth0" in result.outcome.reason


def test_a_profile_that_did_not_take_effect_stops_the_run(tmp_path, rig, alpha):
    rig.impairs = False
    with pytest.raises(MissingRequirementError, match="'medium' is not in effect"):
        measure(tmp_path, **alpha, profiles=["medium"])
    assert not any(result.files for result in Run(tmp_path).results())
    assert not rig.opened[0].is_open


@pytest.mark.parametrize(("before", "after"), [(0.05, 7), (7, 0.05)])
def test_a_path_that_changes_during_a_check_is_not_blamed_on_the_profile(
    tmp_path, rig, alpha, before, after
):
    def change(host, command):
        if command.role == "impaired":
            rig.clean_rtt_ms = after

    rig.clean_rtt_ms, rig.on_job = before, change
    measure(tmp_path, **alpha, profiles=["delay 50ms"])
    checks = Run(tmp_path).profile_checks
    assert [each.measured_rtt_ms for each in checks] == pytest.approx([100] * 3)
    assert not any(each.problem for each in checks)


def test_precision_stops_a_steady_cell_and_caps_a_noisy_one(tmp_path, rig, alpha):
    delays = itertools.cycle([1, 2, 4, 8])
    rig.on_start = lambda daemons: setattr(daemons, "delay_ms", next(delays))
    results = measure(tmp_path, **alpha, precision="5%", repeats=8, links=1)
    assert (len(statuses(results, "internal")), len(statuses(results))) == (6, 8)
    assert [each.cell[0] for each in Run(tmp_path).settled] == ["internal"]


def test_a_workload_runs_on_an_overlay_that_nobody_here_started(rig):
    network = Network(nodes=nodes_of(["a", "b"]))
    testbed = rig.open(network, {})
    ends = {host.name: Endpoint(host, "their0", host.overlay, 1400) for host in testbed.hosts}
    trial = Trial(vpn="theirs", profile="p", workload="tcp", source="a", target="b", repeat=1)
    folder = WorkFolder(testbed.hosts, {})
    scope = TrialScope(Overlay(testbed, ends), folder, trial, 1, path_of(network), 0)

    WORKLOADS["tcp"].run(scope, WORKLOADS["tcp"].options())
    assert any(ends["b"].address in c.argv for c in scope.close() if c.role == "client")
    with pytest.raises(TrialError, match="started itself"):
        WORKLOADS["reconnect"].run(scope, WORKLOADS["reconnect"].options())
