"""Shares one machine's cores among labs. Whatever needs the CPU has the machine to itself.

What a kind of trial needs is measured whenever one runs alone. A kind is a workload on a network
and never a VPN, so the bare link and all VPNs are treated alike.
"""

import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from meshbench.execute.pressure import StrainLog
from meshbench.model.errors import StoppedError
from meshbench.model.records import Sharing

# As shares of all cores: the most that one trial may need, that all may need, and the most that
# may be busy for further work to begin.
_LIGHT, _BUDGET, _ROOM = 0.25, 0.5, 0.5
_GLANCE_SECONDS = 0.2
_SETTLING_SECONDS = 0.1  # for new work to show in the record
_TICK_SECONDS = 0.04
# To try a longer trial alone first would stop all others for more than a wrong guess costs.
_SHORT_SECONDS = 10
_GUESSED_CORES = 0.02
_FEWEST_CROWDED, _MOST_CROWDED_SHARE = 3, 0.3


@dataclass(eq=False)
class Turn:
    kind: Hashable  # none for a chore, which nothing times
    cores: float | None  # none: the whole machine
    began: float = 0.0
    beside: set["Turn"] = field(default_factory=set, repr=False)


class Turns:
    def __init__(self, labs: int, is_local: bool) -> None:
        """`is_local`: the hosts use this machine's cores."""
        self._labs = labs
        self._log = StrainLog() if is_local else None
        self._changed = threading.Condition()
        self._running: list[Turn] = []
        self._waiting: deque[Turn] = deque()
        self._was_alone = False
        self._last_began = 0.0
        self._needs: dict[Hashable, float] = {}
        self._shared, self._crowded = Counter[Hashable](), Counter[Hashable]()
        self._is_stopped = False

    @property
    def are_shared(self) -> bool:
        return self._labs > 1

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def tick(self) -> bool:
        """To be called again and again. Returns whether there is room for a further lab."""
        time.sleep(_TICK_SECONDS)
        with self._changed:
            if self._log:
                self._log.sample()
            self._admit()
            is_taken = any(each.cores is None for each in self._running)
            return not self._waiting and not is_taken and self._has_room()

    def chore(self) -> contextlib.AbstractContextManager[Turn]:
        return self._taking(Turn(None, 0.0))

    def take(
        self, kind: Hashable, seconds: float, alone: bool = False
    ) -> contextlib.AbstractContextManager[Turn]:
        """`seconds` is about how long it will last."""
        cores = self._needs.get(kind, _GUESSED_CORES if seconds > _SHORT_SECONDS else None)
        crowded = self._crowded[kind]
        is_hopeless = crowded >= max(_FEWEST_CROWDED, _MOST_CROWDED_SHARE * self._shared[kind])
        is_light = self._log and cores is not None and cores <= _LIGHT * self._log.cores
        return self._taking(Turn(kind, cores if is_light and not (alone or is_hopeless) else None))

    def sharing(self, turn: Turn, span: tuple[float, float] | None = None) -> Sharing | None:
        """During the turn so far, or during the span of it that was timed."""
        if not (log := self._log):
            return None
        with self._changed:
            log.sample()
            strain = log.between(*span or (turn.began, time.monotonic()))
            return Sharing(
                beside=len(turn.beside),
                busy_share=round(strain.busy_cores / log.cores, 3),
                pressure=strain.pressure and round(strain.pressure, 3),
            )

    def note_crowding(self, turn: Turn) -> None:
        self._crowded[turn.kind] += 1

    @contextlib.contextmanager
    def _taking(self, turn: Turn) -> Iterator[Turn]:
        with self._changed:
            self._waiting.append(turn)
            self._admit()
            self._changed.wait_for(lambda: turn in self._running or self._is_stopped)
            if self._is_stopped:
                raise StoppedError
        try:
            yield turn
        finally:
            with self._changed:
                self._running.remove(turn)
                self._learn(turn)
                self._admit()

    def _learn(self, turn: Turn) -> None:
        if turn.beside:
            self._shared[turn.kind] += 1
        elif self._log and turn.kind is not None:
            self._log.sample()
            cores = self._log.between(turn.began, time.monotonic()).busy_cores
            self._needs[turn.kind] = max(cores, self._needs.get(turn.kind, 0))
        turn.beside = set()

    def _admit(self) -> None:
        if (turn := self._next()) is None:
            return
        if self._log:
            self._log.sample()
        self._waiting.remove(turn)
        turn.began = self._last_began = time.monotonic()
        for other in self._running:
            other.beside.add(turn)
            turn.beside.add(other)
        self._running.append(turn)
        self._was_alone = turn.cores is None
        self._changed.notify_all()

    def _next(self) -> Turn | None:
        """Like goes with like: each change between sharing and being alone costs a wait."""
        lonely = [each for each in self._waiting if each.cores is None]
        sociable = [each for each in self._waiting if each.cores is not None]
        if not self._running:
            return next(iter(lonely or sociable), None)
        if self._was_alone or 2 * len(lonely) >= self._labs or not (sociable and self._has_room()):
            return None
        assert self._log
        room = _BUDGET * self._log.cores - sum(each.cores or 0 for each in self._running)
        return next((each for each in sociable if (each.cores or 0) <= room), None)

    def _has_room(self) -> bool:
        now = time.monotonic()
        if not self._log or not self._running:
            return True
        busy = self._log.between(now - _GLANCE_SECONDS, now).busy_cores
        return now - self._last_began > _SETTLING_SECONDS and busy < _ROOM * self._log.cores
