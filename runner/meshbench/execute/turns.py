"""Shares one machine's cores among labs. Whatever needs the CPU has the machine to itself.

What a kind of trial needs is measured whenever one runs alone. A kind is a workload on a network
and never a VPN, so the bare link and all VPNs are treated alike.
"""

import contextlib
import statistics
import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from meshbench.execute.pressure import StrainLog
from meshbench.model.errors import StoppedError
from meshbench.model.records import Sharing

# Shares of all cores.
_LIGHT = 0.25  # the most that a trial may need and still share them
_FULL = {True: 0.6, False: 0.8}  # by whether a trial that times milliseconds is among them

_TICK_SECONDS, _GLANCE_SECONDS = 0.04, 0.15
# A lab that began in every short lull would keep the cores full.
_LONG_LOOK_SECONDS, _STRAINED = 2, 0.7
# Most work begins with a burst of programs, and then waits.
_BURST_CORES, _BURST_SECONDS = 0.35, 0.4
# To try a longer trial alone first would stop all others for more than a wrong guess costs.
_SHORT_SECONDS = 10
_GUESSED_CORES = 0.04
_FEWEST_CROWDED, _MOST_CROWDED_SHARE = 3, 0.3


@dataclass(eq=False)
class Turn:
    kind: Hashable  # none for a chore, which nothing times
    cores: float | None  # none: the whole machine
    is_delicate: bool = False
    began: float = 0.0
    beside: set["Turn"] = field(default_factory=set, repr=False)

    def cores_at(self, now: float) -> float:
        is_young = not self.began or now < self.began + _BURST_SECONDS
        return max(self.cores or 0, _BURST_CORES * is_young)


class Turns:
    def __init__(self, labs: int, log: StrainLog | None, shares_starts: bool = False) -> None:
        """There is a `log` where the hosts use this machine's cores."""
        self.shares_starts = shares_starts  # those behind NAT, which then lose their times
        self._labs = labs
        self._log = log
        self._changed = threading.Condition()
        self._running: list[Turn] = []
        self._waiting: list[Turn] = []
        self._needs: dict[Hashable, list[float]] = {}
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
            self._sample()
            self._admit()
            # A trial that must be alone waits for the long ones anyway, and holds no lab back.
            has_long = any(each.kind and not each.is_delicate for each in self._running)
            is_held = any(each.cores is not None or not has_long for each in self._waiting)
            is_strained = has_long and self._busy_share(_LONG_LOOK_SECONDS) >= _STRAINED
            return not (is_held or is_strained) and self._has_room_for(Turn(None, 0))

    def chore(self, cores: float = 0.0) -> contextlib.AbstractContextManager[Turn]:
        return self._taking(Turn(None, cores))

    def alone(self) -> contextlib.AbstractContextManager[Turn]:
        return self._taking(Turn(None, None))

    def trial(
        self, kind: Hashable, seconds: float, is_delicate: bool, alone: bool
    ) -> contextlib.AbstractContextManager[Turn]:
        """`seconds` is about how long it will last. A delicate one times milliseconds."""
        cores = _GUESSED_CORES if seconds > _SHORT_SECONDS else None
        if needs := self._needs.get(kind):
            cores = statistics.median_high(needs)
        limit = max(_FEWEST_CROWDED, _MOST_CROWDED_SHARE * self._shared[kind])
        is_light = self._log and cores is not None and cores <= _LIGHT * self._log.cores
        is_often_crowded = is_delicate and self._crowded[kind] >= limit
        may_share = is_light and not (alone or is_often_crowded)
        return self._taking(Turn(kind, cores if may_share else None, is_delicate))

    def sharing(self, turn: Turn) -> Sharing | None:
        """During the turn so far."""
        if not (log := self._log):
            return None
        with self._changed:
            log.sample()
            strain = log.between(turn.began, time.monotonic())
            return Sharing(
                beside=len(turn.beside),
                busy_share=round(strain.busy_cores / log.cores, 3),
                pressure=strain.pressure and round(strain.pressure, 3),
                is_delicate=turn.is_delicate,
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
            self._needs.setdefault(turn.kind, []).append(cores)
        turn.beside = set()

    def _admit(self) -> None:
        if turn := self._next():
            self._sample()
            self._waiting.remove(turn)
            turn.began = time.monotonic()
            for other in self._running:
                other.beside.add(turn)
                turn.beside.add(other)
            self._running.append(turn)
        self._changed.notify_all()

    def _next(self) -> Turn | None:
        """Like goes with like: each change between sharing and being alone costs a wait."""
        lonely = [each for each in self._waiting if each.cores is None]
        sociable = [each for each in self._waiting if each.cores is not None]
        if not self._running:
            return next(iter(lonely or sociable), None)
        if sociable and 2 * len(lonely) < self._labs and self._has_room_for(sociable[0]):
            return sociable[0]
        return None

    def _has_room_for(self, turn: Turn) -> bool:
        if not (self._log and self._running):
            return True
        if any(each.cores is None for each in self._running):
            return False
        together, now = [turn, *self._running], time.monotonic()
        full = _FULL[any(each.is_delicate for each in together)]
        wanted = sum(each.cores_at(now) for each in together) / self._log.cores
        return wanted <= full and self._busy_share() < full

    def _busy_share(self, seconds: float = _GLANCE_SECONDS) -> float:
        now, log = time.monotonic(), self._log
        return log.between(now - seconds, now).busy_cores / log.cores if log else 0

    def _sample(self) -> None:
        if self._log:
            self._log.sample()
