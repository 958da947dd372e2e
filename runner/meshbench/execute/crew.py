"""Hands a run's blocks out, in the plan's order, to as many labs as the machine has room for."""

import contextlib
import threading
from collections.abc import Iterator

from meshbench.execute.executor import Due
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.pressure import StrainLog
from meshbench.execute.session import Session
from meshbench.execute.shared import Shared
from meshbench.execute.turns import Turns
from meshbench.model.errors import HostError, StoppedError
from meshbench.model.network import Network, largest
from meshbench.model.plan import Block, Plan
from meshbench.plan.availability import Availability

_PARTING_SECONDS = 5


def work(
    first: Session,
    plan: Plan,
    available: Availability,
    ledger: Ledger,
    observer: Observer,
    jobs: int | None,
) -> None:
    """Runs every trial that is due. With no `jobs`, the rig says how many labs there may be."""
    labs = first.rig.most_testbeds(largest(plan.networks), jobs)
    log = StrainLog() if first.testbed.info.shared_cores else None
    turns = Turns(labs, log, shares_starts=jobs is not None)
    shared = Shared(plan, available.tools, ledger, observer, turns)
    if labs > 1:
        _Crew(first, shared, labs).run(ledger.due_blocks())
        return
    for block, due in ledger.due_blocks():
        first.run(block, due, shared)


class _Crew:
    def __init__(self, first: Session, shared: Shared, labs: int) -> None:
        self._shared = shared
        self._labs = labs
        self._sessions = [first]
        self._busy: dict[Session, threading.Thread] = {}
        self._errors: list[BaseException] = []

    def run(self, blocks: Iterator[tuple[Block, Due]]) -> None:
        try:
            while True:
                while not (self._tick() and len(self._busy) < self._labs):
                    pass
                # Only now, since what is due shrinks as results come in.
                if not (taken := next(blocks, None)):
                    break
                session = self._session_for(taken[0].network)
                thread = threading.Thread(target=self._serve, args=(session, *taken), daemon=True)
                self._busy[session] = thread
                thread.start()
            while self._busy:
                self._tick()
        finally:
            self._disband()

    def _tick(self) -> bool:
        has_room = self._shared.turns.tick()
        self._busy = {each: thread for each, thread in self._busy.items() if thread.is_alive()}
        if self._errors:
            raise self._errors[0]
        return has_room

    def _session_for(self, network: Network) -> Session:
        """Best is one whose profile is verified already. An idle one costs nothing to keep."""

        def likeness(each: Session) -> int:
            own = each.network
            is_alike = (own.profile, own.impair) == (network.profile, network.impair)
            return (own.layout == network.layout) * (1 + is_alike)

        idle = [each for each in self._sessions if each not in self._busy]
        best = max(idle, key=likeness, default=None)
        has_enough = len(self._sessions) >= 2 * self._labs
        if best and (likeness(best) != 1 or has_enough):
            return best
        self._sessions.append(self._sessions[0].sibling())
        return self._sessions[-1]

    def _serve(self, session: Session, block: Block, due: Due) -> None:
        try:
            session.run(block, due, self._shared)
        except StoppedError:
            pass
        except BaseException as error:
            self._errors.append(error)

    def _disband(self) -> None:
        """The books close first, so that no trial is blamed for the end of its lab."""
        if self._busy:
            self._shared.ledger.writer.close()
        self._shared.turns.stop()
        for session in self._busy:
            session.interrupt()
        for thread in self._busy.values():
            thread.join(_PARTING_SECONDS / len(self._busy))
        for session in self._sessions[1:]:
            if not (session in self._busy and self._busy[session].is_alive()):
                with contextlib.suppress(HostError):
                    session.close()
