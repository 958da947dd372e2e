"""Notices when the runner or its labs stand still. Each can be stopped without the other."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from meshbench.system.host import Host
from meshbench.workloads.probes import stall_detector

_STALL_SECONDS, _PAUSE_SECONDS = 0.05, 1.0
_TICK_SECONDS = 0.1
# Unlike the monotonic clock, it goes on while a Linux machine sleeps.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


@dataclass(frozen=True)
class Standstill:
    """Running totals, in seconds."""

    runner_paused: float
    labs_paused: float
    labs_stalled: float

    def paused_since(self, then: "Standstill") -> float:
        return max(self.runner_paused - then.runner_paused, self.labs_paused - then.labs_paused)


class PauseWatch:
    """A context manager, one for a run."""

    def __init__(self, local_machines: Sequence[Host]) -> None:
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._ticked, self._runner_paused = time.clock_gettime(_CLOCK), 0.0
        script = ["-I", "-S", "-c", Path(stall_detector.__file__).read_text(), str(_STALL_SECONDS)]
        self._detectors = [e.start([e.python, *script], deadline=None) for e in local_machines]

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_time, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        with self._lock:
            for detector in self._detectors:
                detector.stop("KILL")

    def read(self) -> Standstill:
        with self._lock:
            gaps = [float(gap) for e in self._detectors if e.running for gap in e.output().split()]
        paused = sum(gap for gap in gaps if gap > _PAUSE_SECONDS)
        return Standstill(self._tick(), paused, sum(gaps) - paused)

    def _keep_time(self) -> None:
        while not self._closing.wait(_TICK_SECONDS):
            self._tick()

    def _tick(self) -> float:
        with self._lock:
            last, self._ticked = self._ticked, time.clock_gettime(_CLOCK)
            if self._ticked - last > _PAUSE_SECONDS:
                self._runner_paused += self._ticked - last
            return self._runner_paused
