"""One machine's cores, as a run's labs share them by what each trial declares."""

import contextlib
import threading
from collections import defaultdict

from meshbench.execute.cores import Clock, Cores, Hold
from meshbench.model.demand import Demand, Mode
from meshbench.plan.capacity import Capacity

# Setting up is a burst of programs, and then mostly a wait.
_SETUP_CORES, _SETUP_LEASE_SECONDS, _TIMED_LEASE_SECONDS = 1, 0.5, 1.0
_LONGEST_BURST_SECONDS, _FIRST_STARTS_SECONDS = 10, 20
_SHRINK_STEP, _SMALLEST_SHARE = 0.88, 0.5


class SharedMachine:
    def __init__(self, capacity: Capacity, clock: Clock) -> None:
        self.capacity = capacity
        self.clock = clock
        self.changed = threading.Condition()
        self.shares: dict[Mode, float] = defaultdict(lambda: 1.0)  # less what crowding took off
        self.running = self.begun = 0  # blocks
        self._traffic = Cores(capacity.traffic_cores, self.changed, clock)
        self._bursts = Cores(capacity.cores, self.changed, clock)
        self._shrunk_at = clock.now()

    def has_queue_for(self, cores: float) -> bool:
        """Whether a further lab, whose first trial needs so many, would only wait."""
        return bool(self._bursts.waiting) or any(e.cores <= cores for e in self._traffic.waiting)

    def begin_traffic(self) -> None:
        """All labs then start at once, beside the first trials. Those leave them a step's room."""
        room = (1 - _SHRINK_STEP) * self.capacity.traffic_cores
        self._traffic.acquire(Hold(self._traffic, room, _FIRST_STARTS_SECONDS))

    def setup(self) -> contextlib.AbstractContextManager[Hold]:
        return self._bursts.hold(_SETUP_CORES, _SETUP_LEASE_SECONDS)

    def timed_start(self) -> contextlib.AbstractContextManager[Hold]:
        """Beside another lab's burst, a start takes up to twice as long."""
        return self._bursts.hold(self.capacity.timed_start_cores, _TIMED_LEASE_SECONDS)

    def trial(self, demand: Demand, is_retry: bool) -> contextlib.AbstractContextManager[Hold]:
        cores = self._traffic if demand.mode == "traffic" else self._bursts
        return cores.hold(demand.cores, is_retry=is_retry)

    def shrink(self, mode: Mode, began: float, is_first: bool) -> None:
        """For a crowded attempt. One that `began` before the last step says nothing of it."""
        if is_first and self.clock.now() - began < _LONGEST_BURST_SECONDS:
            return  # other labs may just have been starting
        with self.changed:
            if began >= self._shrunk_at:
                self.step_down(mode)

    def step_down(self, mode: Mode, steps: int = 1) -> None:
        self.shares[mode] = max(_SMALLEST_SHARE, _SHRINK_STEP**steps * self.shares[mode])
        self._traffic.capacity = self.shares["traffic"] * self.capacity.traffic_cores
        self._shrunk_at = self.clock.now()

    def stop(self) -> None:
        self._traffic.stop()
        self._bursts.stop()
