"""A semaphore that counts cores. The largest request goes first, and smaller ones fill the gaps."""

import contextlib
import math
import threading
import time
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
        self.waiting: list[Hold] = []  # in the order in which they asked
        self._changed = changed
        self._clock = clock
        self._ends: dict[Hold, float] = {}  # when each lapses
        self._is_stopped = False

    @contextlib.contextmanager
    def hold(
        self, cores: float, lease: float = math.inf, is_retry: bool = False
    ) -> Iterator["Hold"]:
        """It lapses after `lease` seconds. A retry goes first, since a gate waits for it."""
        hold = Hold(self, cores, lease)
        self.acquire(hold, is_retry)
        try:
            yield hold
        finally:
            hold.release()

    def acquire(self, hold: "Hold", is_first: bool = False) -> None:
        with self._changed:
            if hold.cores and self._ends.get(hold, 0) <= self._clock.now():
                self.waiting.insert(0 if is_first else len(self.waiting), hold)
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
            if self._may_go(hold, [each.cores for each in held]):
                return
            self._clock.wait(self._changed, min(held.values(), default=math.inf) - now)
        raise StoppedError

    def _may_go(self, hold: "Hold", held: list[float]) -> bool:
        """It leaves room for the largest that waits, once the others of that size have ended."""
        largest = max(waiter.cores for waiter in self.waiting)
        smaller = sum(cores for cores in held if cores < largest / 2)
        if hold is not next(waiter for waiter in self.waiting if waiter.cores == hold.cores):
            return False
        if hold.cores < largest and hold.cores + smaller + largest > self.capacity:
            return False
        return not held or hold.cores + sum(held) <= self.capacity


class Hold:
    def __init__(self, owner: Cores, cores: float, lease: float) -> None:
        self.cores = cores
        self.lease = lease
        self._owner = owner

    def renew(self) -> None:
        self._owner.acquire(self)

    def release(self) -> None:
        self._owner.release(self)
