"""Keeps a record of how busy this machine's cores are, and of how much their work has to wait."""

import bisect
import contextlib
import os
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

_KEPT_SAMPLES = 100_000


@dataclass(frozen=True)
class Strain:
    busy_cores: float
    pressure: float | None  # the share of time in which work waited for a core, if the kernel says


class StrainLog:
    def __init__(self) -> None:
        self._cores = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        self._samples: deque[tuple[float, float, float | None]] = deque(maxlen=_KEPT_SAMPLES)
        self.sample()

    @property
    def cores(self) -> int:
        return len(self._cores)

    def sample(self) -> None:
        rows = map(str.split, Path("/proc/stat").read_text().splitlines())
        own = [list(map(int, row[1:9])) for row in rows if row[0] in self._cores]
        busy = sum(sum(row) - row[3] - row[4] for row in own) / os.sysconf("SC_CLK_TCK")
        waited = None
        with contextlib.suppress(OSError):  # a kernel may be built or booted without it
            waited = int(Path("/proc/pressure/cpu").read_text().split()[4].partition("=")[2]) / 1e6
        self._samples.append((time.monotonic(), busy, waited))

    def between(self, began: float, ended: float) -> Strain:
        """By the nearest samples around those two moments."""
        samples = self._samples
        last = min(bisect.bisect_left(samples, ended, key=lambda each: each[0]), len(samples) - 1)
        first = max(min(bisect.bisect(samples, began, key=lambda each: each[0]), last) - 1, 0)
        (then, busy_then, waited_then), (now, busy_now, waited_now) = samples[first], samples[last]
        seconds = max(now - then, 1e-3)
        if waited_then is None or waited_now is None:
            return Strain((busy_now - busy_then) / seconds, None)
        return Strain((busy_now - busy_then) / seconds, (waited_now - waited_then) / seconds)
