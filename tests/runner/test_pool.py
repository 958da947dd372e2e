"""The pool of labs, on the fake rig and a clock of its own, with the run's default settings."""

import io
import itertools
import re
import time
from dataclasses import dataclass

import pytest
from rich.console import Console

from fake.clock import FakeClock
from meshbench.cli.progress import RunProgress
from meshbench.execute import pool
from meshbench.judge.checks import judge
from meshbench.model.errors import MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.records import Sharing
from meshbench.model.trial import Cause, Status
from meshbench.plan.capacity import Capacity
from meshbench.results.run import Run
from meshbench.workloads.base import Needs
from runner.conftest import MODULES
from runner.recorded import FORMAT_2, FORMAT_3
from running import measure

TCP = "tcp:duration=2,warmup=0"  # as long as the recording that the rig replays
SECONDS = {"client": 30, "ping": 2}


@dataclass
class Span:
    role: str
    testbed: object
    begin: float
    end: float
    beside: int = 0  # the most at once, with itself


@pytest.fixture
def lab(rig, monkeypatch, tmp_path):
    """Runs a plan, and returns its results with the span of each trial's tool."""
    monkeypatch.delenv("MESHBENCH_ALLOW_BUSY")
    rig.become_a_lab()
    numbers = itertools.count()

    def run(crowds=lambda at_once: False, **options):
        spans, clock = [], FakeClock()

        def take_time(host, command):
            if seconds := SECONDS.get(command.role):
                spans.append(Span(command.role, host.testbed, clock.now(), clock.now() + seconds))
                running = [each for each in spans if each.end > clock.now()]
                for each in running:
                    each.beside = max(each.beside, len(running))
                rig.waited_us += 10**9 * crowds(len(running))
                clock.sleep(seconds)

        rig.on_job, run.folder = take_time, tmp_path / str(next(numbers))
        monkeypatch.setattr("meshbench.execute.pool.CLOCK", clock)
        usual = {"vpns": ["alpha"], "modules": [MODULES], "profiles": ["medium"], "jobs": None}
        with clock:
            return measure(run.folder, **usual | {"links": 1, "seed": 1} | options), spans

    return run


def test_trials_that_the_network_paces_run_side_by_side(lab):
    results, spans = lab(workloads=[TCP], repeats=20)
    assert [len(each.attempts) for each in results if each.reading] == [1] * 40
    assert max(each.beside for each in spans) == 8
    assert 40 * 30 / max(each.end for each in spans) > 7
    assert sum(each.begin < 15 for each in spans) == 7  # while the labs start


def test_jobs_is_a_ceiling_and_changes_no_result(lab):
    def reported(jobs):
        results, spans = lab(workloads=["ping", TCP], repeats=3, jobs=jobs)
        assert max(each.beside for each in spans) == int(jobs)
        return [(e.trial, set(e.reading.metrics), e.reading.unavailable) for e in results]

    assert reported("1") == reported("3")


def test_what_needs_the_cpu_or_times_round_trips_has_no_traffic_beside_it(lab):
    results, spans = lab(workloads=["ping", TCP], profiles=["baseline,medium"], repeats=6)
    assert all(each.reading for each in results)
    clean = [each for each in results if each.trial.profile == "baseline"]
    assert len(clean) == 24 and not any(each.attempts[-1].ran_concurrently for each in clean)
    # Of the other 24, the last of a wave may happen to run alone.
    assert 24 <= sum(each.beside == 1 for each in spans) < 30
    for one, other in itertools.combinations(spans, 2):
        assert one.role == other.role or one.end <= other.begin or other.end <= one.begin


def test_crowding_shrinks_the_pool_by_a_step(lab):
    results, spans = lab(lambda at_once: at_once > 7, workloads=[TCP], repeats=30)
    assert all(each.reading for each in results)
    spoiled = [each.outcome for result in results for each in result.attempts[:-1]]
    assert spoiled and {each.cause for each in spoiled} == {Cause.MACHINE}
    assert max(each.beside for each in spans[-30:]) == 7


def test_a_short_trial_that_is_crowded_once_shrinks_nothing(lab, monkeypatch):
    monkeypatch.setitem(SECONDS, "client", 8)
    crowded = iter([True] * 3)
    results, spans = lab(lambda _: next(crowded, False), workloads=[TCP], repeats=20)
    assert sum(len(each.attempts) for each in results) > 40
    assert max(each.beside for each in spans[-20:]) == 8


def test_crowding_never_collapses_the_pool_and_a_last_attempt_is_alone(lab):
    results, spans = lab(lambda at_once: at_once > 1, workloads=[TCP], repeats=15)
    assert all(each.reading for each in results)
    assert max(each.beside for each in spans[70:85]) == 4
    lasts = [each.attempts[-1] for each in results if len(each.attempts) == 4]
    assert len(lasts) > 20 and not any(each.ran_concurrently for each in lasts)


def test_a_profile_is_verified_once_and_confirmed_in_every_further_lab(lab, rig):
    lab(workloads=[TCP], repeats=6)
    assert len(Run(lab.folder).profile_checks) == 3 and len(rig.opened) > 5
    assert sum(isinstance(e, Impair) and e.impairment.wire_ms == 0.3 for e in rig.events) > 5


def test_a_lab_in_which_the_profile_fails_measures_nothing(lab, rig, monkeypatch):
    opened = rig.open

    def open_a_broken_one(network, needs):
        rig.impairs = not rig.opened
        return opened(network, needs)

    monkeypatch.setattr(rig, "open", open_a_broken_one)
    results, spans = lab(workloads=[TCP], repeats=3)
    # Their trials fall back on the one lab that works.
    assert all(each.reading for each in results)
    assert len(rig.opened) > 1 and {each.testbed for each in spans} == {rig.opened[0]}
    with pytest.raises(MissingRequirementError, match="'medium' is not in effect"):
        lab(workloads=[TCP], repeats=3)


def test_the_clean_link_has_no_check_that_cannot_fail(lab):
    lab(workloads=["ping"], profiles=["baseline"], repeats=1)
    assert Run(lab.folder).profile_checks == []


def test_timed_starts_are_staggered(lab, rig, monkeypatch):
    starts = []

    def take_time(daemons):
        if daemons.host.index == 1:
            starts.append(pool.CLOCK.now())
            pool.CLOCK.sleep(5)

    rig.on_start = take_time
    monkeypatch.setattr("meshbench.workloads.ping.Ping.needs", Needs.CRASH)
    lab(workloads=["ping"], repeats=6, bare_link=False)
    gaps = [later - earlier for earlier, later in itertools.pairwise(starts)]
    assert len(gaps) == 5 and min(gaps) >= 1 and sum(gaps) < 15


def test_a_dry_run_gives_the_time_with_jobs(rig, cli):
    rig.become_a_lab()

    def minutes(jobs):
        options = ["--modules", MODULES, "--vpn", "alpha", "--workload", "tcp", "--repeats", 20]
        said = cli("run", *options, "--profile", "medium", "--jobs", jobs, "--dry-run").stdout
        return int(re.search(r"Plan: 120 trials, about (\d+) min", said)[1])

    assert minutes(1) > 50 and 3 < minutes(1) / minutes(4) < 4.2 and minutes("auto") < 8


def test_progress_is_never_silent_for_long(monkeypatch):
    monkeypatch.setattr("meshbench.cli.progress._LONGEST_SILENCE", 0.01)
    said, manifest = io.StringIO(), Run(FORMAT_2).manifest
    progress = RunProgress(Console(file=said))
    progress.begin(manifest, manifest.plan.trials, Capacity())
    progress.doing("starting alpha")
    deadline = time.monotonic() + 30
    while said.getvalue().count("[0/9] starting alpha") < 3 and time.monotonic() < deadline:
        time.sleep(0.01)
    progress.end()
    assert said.getvalue().count("[0/9] starting alpha") >= 3


def test_an_old_start_that_was_not_staggered_keeps_its_path_and_loses_its_time():
    (attempt,) = (
        each.attempts[-1]
        for each in Run(FORMAT_3).results()
        if each.trial.workload == "traversal" and each.reading
    )

    def read(**more):
        sharing = Sharing(busy_share=0.1, pressure=0, latency_sensitive=False, **more)
        seen = attempt.interference.model_copy(update={"sharing": sharing})
        return judge(attempt.model_copy(update={"interference": seen})).reading

    assert read(beside=0).metrics == read(beside=5, declared=True).metrics
    assert read(beside=0).metrics["connect_time"] > 0
    assert read(beside=1).path == "relayed" and "connect_time" not in read(beside=1).metrics
    assert "other labs" in read(beside=1).unavailable["connect_time"]


@pytest.mark.parametrize(
    ("sharing", "is_spoiled"),
    [
        (Sharing(beside=2, busy_share=0.5, pressure=0.7), True),
        (Sharing(beside=2, busy_share=0.95, pressure=None), True),
        (Sharing(beside=2, busy_share=0.5, pressure=0.7, latency_sensitive=False), False),
        (Sharing(beside=2, busy_share=0.95, pressure=0.6, latency_sensitive=False), True),
        (Sharing(beside=2, busy_share=0.3, pressure=0.05), False),
        (Sharing(beside=0, busy_share=1, pressure=0.9), False),
    ],
)
def test_a_trial_that_other_labs_crowded_is_never_reported(sharing, is_spoiled):
    attempt = next(r for r in Run(FORMAT_2).results() if r.trial.workload == "tcp").attempts[-1]
    seen = attempt.interference.model_copy(update={"sharing": sharing, "busy_allowed": True})
    judged = judge(attempt.model_copy(update={"interference": seen}))
    if is_spoiled:
        assert (judged.outcome.status, judged.outcome.cause) == (Status.INVALID, Cause.MACHINE)
    else:
        assert ("host_cpu" in judged.reading.metrics) == (not sharing.beside)
