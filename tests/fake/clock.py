"""A clock that moves only when the pool and all of its labs wait, and then at once."""

import math
import threading
import time

from meshbench.execute.cores import Clock


class FakeClock(Clock):
    """A context manager, for the thread that runs the pool."""

    def __init__(self):
        self._now, self._is_stopped = 0.0, False
        self._asleep = threading.Condition()
        self._conditions = {self._asleep}
        self._alarms = {}  # by thread

    def __enter__(self):
        threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._is_stopped = True

    def now(self):
        return self._now

    def wait(self, condition, seconds):
        self._conditions = self._conditions | {condition}
        self._alarms[threading.get_ident()] = (self._now + seconds, condition)
        condition.wait()
        del self._alarms[threading.get_ident()]

    def sleep(self, seconds):
        until = self._now + seconds
        with self._asleep:
            while self._now < until:
                self.wait(self._asleep, until - self._now + 1e-9)

    def _tick(self):
        while not self._is_stopped:
            time.sleep(0.0005)
            conditions = list(self._conditions)
            for each in conditions:
                each.acquire()
            labs = sum("_serve" in each.name for each in threading.enumerate())
            # A thread that has been notified is no longer among the waiters, though not yet awake.
            if sum(len(each._waiters) for each in conditions) == labs + 1:
                due, condition = min(list(self._alarms.values()), key=lambda alarm: alarm[0])
                if due < math.inf:
                    self._now = max(self._now, due + 1e-9)
                    condition.notify_all()
            for each in conditions:
                each.release()
