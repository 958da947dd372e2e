"""Hands a run's blocks out to its labs. Only blocks that share the machine alike run at once."""

import contextlib
import math
import threading
from collections.abc import Callable, Sequence

from meshbench.execute.cores import Clock
from meshbench.execute.executor import Due
from meshbench.execute.ledger import Ledger
from meshbench.execute.machine import SharedMachine
from meshbench.execute.observer import Observer
from meshbench.execute.pauses import PauseWatch
from meshbench.execute.session import Session
from meshbench.execute.shared import Shared
from meshbench.model.demand import Mode
from meshbench.model.errors import HostError, StoppedError
from meshbench.model.network import Network, largest
from meshbench.model.plan import Block, Plan
from meshbench.model.trial import BARE_LINK
from meshbench.plan.availability import Availability
from meshbench.plan.capacity import Capacity

CLOCK = Clock()

_PARTING_SECONDS = 5
_STEPS_WITHOUT_BARE_LINK = 2


def work(
    first: Session,
    plan: Plan,
    available: Availability,
    ledger: Ledger,
    observer: Observer,
    jobs: int | None,
) -> None:
    """Runs every trial that is due."""
    machine = SharedMachine(Capacity.of(first.rig, largest(plan.networks), jobs), CLOCK)
    if all(subject.name != BARE_LINK for subject in plan.subjects):
        # The declared cores allow for its cheap trials in the mix.
        machine.step_down("traffic", _STEPS_WITHOUT_BARE_LINK)
    with PauseWatch(first.rig.local_machines) as pauses:
        shared = Shared(plan, available.tools, ledger, observer, machine, pauses)
        if machine.capacity.labs > 1:
            LabPool(first, shared).run()
            return
        for block in ledger.due_blocks():
            if due := ledger.take(block):
                first.run(block, due, shared)


class LabPool:
    def __init__(self, first: Session, shared: Shared) -> None:
        self._shared = shared
        self._machine = shared.machine
        self._sessions = [first]
        self._running: dict[Session, threading.Thread] = {}
        self._mode: Mode = "exclusive"  # of those
        self._crowded: list[Due] = []  # to be measured with nothing beside them
        self._errors: list[BaseException] = []

    def run(self) -> None:
        blocks, size = self._shared.ledger.due_blocks(), self._machine.capacity.round_size
        try:
            for first in range(0, len(blocks), size):
                self._run_round(blocks[first : first + size])
            self._await(lambda: not self._running)
            while self._crowded:
                self._run_alone(self._crowded.pop(0))
        finally:
            self._shutdown()

    def _run_round(self, blocks: Sequence[Block]) -> None:
        """Each change of mode waits for all labs to end, so a round has each mode once."""
        for block in (block for block in blocks if block.mode != "exclusive"):
            if block.network.conditions not in self._shared.verified:
                self._await(lambda: not self._running)
                self._session_for(block.network).prepare(block, self._shared)
        for mode in dict.fromkeys([self._mode, *(block.mode for block in blocks)]):
            for block in (block for block in blocks if block.mode == mode):
                self._begin(block)

    def _begin(self, block: Block) -> None:
        if block.mode == "exclusive" or block.mode != self._mode:
            self._await(lambda: not self._running)
        self._await(lambda: not self._running or self._has_room_for(block))
        # Only now, since what is due shrinks as results come in.
        if not (due := self._shared.ledger.take(block)):
            return
        if block.mode == "traffic" and self._mode != "traffic":
            self._machine.begin_traffic()
        self._mode = block.mode
        if block.mode == "exclusive":
            self._run_alone(due)
            return
        session = self._session_for(block.network)
        thread = threading.Thread(target=self._serve, args=(session, due), daemon=True)
        with self._machine.changed:
            self._running[session] = thread
            self._machine.running += 1
            self._machine.begun += 1
            thread.start()
            # Until it has asked for its first turn, the queue would not show it.
            self._machine.clock.wait(self._machine.changed, 0.1)

    def _run_alone(self, due: Due) -> None:
        self._session_for(due[0].block.network).run(due[0].block, due, self._shared)

    def _has_room_for(self, block: Block) -> bool:
        machine = self._machine
        has_lab = len(self._running) < machine.shares[block.mode] * machine.capacity.labs
        return has_lab and not machine.has_queue_for(block.steps[0].demand.cores)

    def _await(self, condition: Callable[[], bool]) -> None:
        with self._machine.changed:
            while not (self._errors or condition()):
                self._machine.clock.wait(self._machine.changed, math.inf)
        if self._errors:
            raise self._errors[0]

    def _session_for(self, network: Network) -> Session:
        """Best is one that has the network already. An idle one costs nothing to keep."""

        def likeness(each: Session) -> tuple[bool, bool]:
            own = each.network
            return own.layout == network.layout, own.conditions == network.conditions

        idle = [session for session in self._sessions if session not in self._running]
        best = max(idle, key=likeness, default=None)
        if best and (likeness(best)[0] or len(self._sessions) >= 2 * self._machine.capacity.labs):
            return best
        self._sessions.append(self._sessions[0].sibling())
        return self._sessions[-1]

    def _serve(self, session: Session, due: Due) -> None:
        try:
            if crowded := session.run(due[0].block, due, self._shared, is_shared=True):
                self._crowded.append(crowded)
        except StoppedError:
            pass
        except BaseException as error:
            self._errors.append(error)
        finally:
            with self._machine.changed:
                del self._running[session]
                self._machine.running -= 1
                self._machine.changed.notify_all()

    def _shutdown(self) -> None:
        """The run folder closes first, so that no trial is blamed for the end of its lab."""
        with self._machine.changed:
            running = dict(self._running)
        if running:
            self._shared.ledger.writer.close()
        self._machine.stop()
        for session in running:
            session.interrupt()
        for each in running.values():
            each.join(_PARTING_SECONDS / len(running))
        for session in (session for session in self._sessions[1:] if session not in self._running):
            with contextlib.suppress(HostError):
                session.close()
