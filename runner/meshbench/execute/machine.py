"""One machine's cores, as a run's labs share them by what each trial declares."""

import contextlib
import threading

from meshbench.execute.cores import Clock, Cores, Hold
from meshbench.model.demand import Demand
from meshbench.plan.capacity import Capacity

# Setting up is a burst of programs, and then mostly a wait.
_SETUP_CORES, _SETUP_LEASE_SECONDS, _TIMED_LEASE_SECONDS = 1, 1.0, 1.5
_SHRINK_STEP, _SMALLEST_SHARE = 0.85, 0.5


class Machine:
    def __init__(self, capacity: Capacity, clock: Clock) -> None:
        self.capacity = capacity
        self.clock = clock
        self.changed = threading.Condition()
        self.share = 1.0  # of the capacity, less what crowding has taken off
        self.running = self.begun = 0  # blocks
        self._traffic = Cores(capacity.traffic_cores, self.changed, clock)
        self._bursts = Cores(capacity.cores, self.changed, clock)
        self._shrunk_at = clock.now()

    @property
    def has_queue(self) -> bool:
        return bool(self._traffic.waiting or self._bursts.waiting)

    def setup(self) -> contextlib.AbstractContextManager[Hold]:
        return self._bursts.hold(_SETUP_CORES, _SETUP_LEASE_SECONDS)

    def timed_start(self) -> contextlib.AbstractContextManager[Hold]:
        """Beside another lab's burst, a start takes up to twice as long."""
        return self._bursts.hold(self.capacity.timed_start_cores, _TIMED_LEASE_SECONDS)

    def trial(self, demand: Demand) -> contextlib.AbstractContextManager[Hold]:
        return (self._traffic if demand.mode == "traffic" else self._bursts).hold(demand.cores)

    def shrink(self, began: float) -> None:
        """For a crowded trial. One that `began` before the last step says nothing of that step."""
        with self.changed:
            if began >= self._shrunk_at:
                self.share = max(_SMALLEST_SHARE, _SHRINK_STEP * self.share)
                self._traffic.capacity = self.share * self.capacity.traffic_cores
                self._bursts.capacity = self.share * self.capacity.cores
                self._shrunk_at = self.clock.now()

    def stop(self) -> None:
        self._traffic.stop()
        self._bursts.stop()
