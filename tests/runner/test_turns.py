"""Who may share the machine, by a load that the test dictates."""

import threading
import time

import pytest
from meshbench.execute.pressure import Strain
from meshbench.execute.turns import Turns

from meshbench.judge.checks import judge
from meshbench.model.errors import StoppedError
from meshbench.model.records import Sharing
from meshbench.model.trial import Cause, Status
from meshbench.results.run import Run
from runner.recorded import FORMAT_2, FORMAT_3


class Dictated:
    cores, busy = 2, 0.0

    def sample(self):
        pass

    def between(self, *_):
        return Strain(self.busy, 0.0)


def joins(turns, turn, seconds=0.8):
    """Whether that turn begins while the caller has its own."""
    began = threading.Event()

    def take():
        try:
            with turn:
                began.set()
        except StoppedError:
            pass

    threading.Thread(target=take, daemon=True).start()
    deadline = time.monotonic() + seconds
    while not began.is_set() and time.monotonic() < deadline:
        turns.tick()
    return began.is_set()


@pytest.mark.parametrize(("cores", "shares"), [(0.2, True), (1.5, False)])
def test_a_kind_runs_alone_first_and_then_as_its_load_allows(cores, shares):
    load = Dictated()
    turns = Turns(8, load)
    with turns.trial("kind", 2, True, alone=False):
        assert not joins(turns, turns.chore(), 0.5)
        load.busy = cores
    turns.tick()
    load.busy = 0
    with turns.trial("kind", 2, True, alone=False):
        assert joins(turns, turns.trial("kind", 2, True, alone=False), 0.8 + 9 * shares) == shares
    turns.stop()


def test_nothing_begins_on_full_cores_or_beside_a_rerun():
    load = Dictated()
    turns = Turns(8, load)
    with turns.trial("long", 99, False, alone=True):
        assert not joins(turns, turns.chore(), 0.5)
    turns.tick()
    with turns.trial("long", 99, False, alone=False):
        assert joins(turns, turns.chore(), 9)
        load.busy = 1.9
        assert not joins(turns, turns.chore(), 0.5)
    turns.stop()


def test_a_start_that_had_company_keeps_its_path_and_loses_its_time():
    (attempt,) = (
        each.attempts[-1]
        for each in Run(FORMAT_3).results()
        if each.trial.workload == "traversal" and each.reading
    )

    def read(beside):
        sharing = Sharing(beside=beside, busy_share=0.1, pressure=0, is_delicate=False)
        seen = attempt.interference.model_copy(update={"sharing": sharing})
        return judge(attempt.model_copy(update={"interference": seen})).reading

    assert read(0).metrics["connect_time"] > 0
    assert read(1).path == "relayed" and "connect_time" not in read(1).metrics
    assert "other labs" in read(1).unavailable["connect_time"]


def test_a_short_lull_on_full_cores_is_no_room_for_a_further_lab():
    load = Dictated()
    turns = Turns(8, load)
    with turns.trial("long", 99, False, alone=False):
        assert turns.tick()
        load.between = lambda began, ended: Strain(1.9 if ended - began > 1 else 0, 0)
        assert not turns.tick()


@pytest.mark.parametrize(
    ("sharing", "is_spoiled"),
    [
        (Sharing(beside=2, busy_share=0.5, pressure=0.6), True),
        (Sharing(beside=2, busy_share=0.95, pressure=None), True),
        (Sharing(beside=2, busy_share=0.5, pressure=0.6, is_delicate=False), False),
        (Sharing(beside=2, busy_share=0.3, pressure=0.05), False),
        (Sharing(beside=0, busy_share=1, pressure=0.9), False),
    ],
)
def test_a_trial_that_other_labs_crowded_is_never_reported(sharing, is_spoiled):
    attempt = next(r for r in Run(FORMAT_2).results() if r.trial.workload == "tcp").attempts[-1]
    seen = attempt.interference.model_copy(update={"sharing": sharing, "busy_allowed": True})
    ruling = judge(attempt.model_copy(update={"interference": seen}))
    if is_spoiled:
        assert (ruling.outcome.status, ruling.outcome.cause) == (Status.INVALID, Cause.MACHINE)
    else:
        assert ("host_cpu" in ruling.reading.metrics) == (not sharing.beside)
