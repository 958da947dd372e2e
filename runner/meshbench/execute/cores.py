"""A semaphore that counts cores. Labs get theirs in the order in which they asked."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from meshbench.model.errors import StoppedError


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def wait(self, condition: threading.Condition, seconds: float) -> None:
        condition.wait(seconds if math.isfinite(seconds) else None)


class Cores:
    def __init__(self, capacity: float, changed: threading.Condition, clock: Clock) -> None:
        """`changed` guards it, and is told of every change."""
        self.capacity = capacity
        self.waiting: deque[Hold] = deque()
        self._changed = changed
        self._clock = clock
        self._ends: dict[Hold, float] = {}  # when each lapses
        self._is_stopped = False

    @contextlib.contextmanager
    def hold(self, cores: float, lease: float = math.inf) -> Iterator["Hold"]:
        """It lapses after `lease` seconds."""
        hold = Hold(self, cores, lease)
        self.acquire(hold)
        try:
            yield hold
        finally:
            hold.release()

    def acquire(self, hold: "Hold", is_urgent: bool = False) -> None:
        with self._changed:
            if hold.cores and self._ends.get(hold, 0) <= self._clock.now():
                (self.waiting.appendleft if is_urgent else self.waiting.append)(hold)
                self._await_room(hold)
                self.waiting.remove(hold)
            self._ends[hold] = self._clock.now() + hold.lease
            self._changed.notify_all()

    def release(self, hold: "Hold") -> None:
        with self._changed:
            if self._ends.pop(hold, None) is not None:
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def _await_room(self, hold: "Hold") -> None:
        while not self._is_stopped:
            now = self._clock.now()
            held = {each: end for each, end in self._ends.items() if end > now and each.cores}
            is_next = self.waiting[0] is hold
            if is_next and (not held or sum(e.cores for e in (hold, *held)) <= self.capacity):
                return
            self._clock.wait(self._changed, min(held.values()) - now if is_next else math.inf)
        raise StoppedError


class Hold:
    def __init__(self, owner: Cores, cores: float, lease: float) -> None:
        self.cores = cores
        self.lease = lease
        self._owner = owner

    def renew(self) -> None:
        """Ahead of those that wait, if it has lapsed."""
        self._owner.acquire(self, is_urgent=True)

    def release(self) -> None:
        self._owner.release(self)
