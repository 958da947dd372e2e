"""Watches the machines for what would spoil a trial: other work, a pause, or a stall."""

import contextlib
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from meshbench.execute.load import Usage, load_between, read_usage
from meshbench.judge.spoiling import leaves_room
from meshbench.model.errors import HostError
from meshbench.model.records import Interference
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel
from meshbench.workloads.probes import witness

_STALL_SECONDS, _PAUSE_SECONDS = 0.05, 1.0
_TICK_SECONDS = 0.1
_GLANCE_SECONDS = 0.5
_PATIENCE_SECONDS = 15
# Unlike the monotonic clock, it goes on while a Linux machine sleeps.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


@dataclass(frozen=True)
class Mark:
    usage: dict[str, Usage]
    gaps: int  # that the lab's witness had seen
    runner_paused: float


class Watch:
    """A context manager. The runner and the lab can each be stopped without the other."""

    def __init__(self, testbed: Testbed, allow_busy: bool = False) -> None:
        self.allow_busy = allow_busy
        self.stays_busy = False
        self._testbed = testbed
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._ticked, self._runner_paused = time.clock_gettime(_CLOCK), 0.0
        self._witness = None
        if testbed.info.shared_cores:
            host, source = testbed.hosts[0], Path(witness.__file__).read_text()
            argv = [host.python, "-I", "-S", "-c", source, str(_STALL_SECONDS)]
            self._witness = host.start(argv, deadline=None)

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_time, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._witness:
            self._witness.stop("KILL")

    def mark(self) -> Mark:
        usage = {}

        def read(machine: Host) -> None:
            with contextlib.suppress(HostError):  # its trials fail by themselves
                usage[machine.name] = read_usage(machine)

        in_parallel(read, self._testbed.machines)
        return Mark(usage, len(self._gaps()), self._tick())

    def was_paused(self, then: Mark) -> bool:
        is_long = (gap > _PAUSE_SECONDS for gap in self._gaps()[then.gaps :])
        return any(is_long) or self._tick() > then.runner_paused

    def since(self, then: Mark) -> Interference:
        now = self.mark()
        gaps = self._gaps()[then.gaps :]
        paused = sum(gap for gap in gaps if gap > _PAUSE_SECONDS)
        return Interference(
            loads=[
                load_between(name, then.usage[name], usage)
                for name, usage in sorted(now.usage.items())
                if name in then.usage
            ],
            paused_seconds=round(max(paused, now.runner_paused - then.runner_paused), 3),
            stalled_ms=round(1e3 * (sum(gaps) - paused)),
            busy_allowed=self.allow_busy,
        )

    def await_room(self) -> None:
        """Before a spoiled trial is run again. It waits only once for a machine that stays busy."""
        deadline = time.monotonic() + (0 if self.stays_busy else _PATIENCE_SECONDS)
        while True:
            then = self.mark()
            time.sleep(_GLANCE_SECONDS)
            self.stays_busy = not all(map(leaves_room, self.since(then).loads))
            if not self.stays_busy or time.monotonic() > deadline:
                return

    def _gaps(self) -> list[float]:
        said = self._witness.output().split() if self._witness and self._witness.running else []
        return list(map(float, said))

    def _keep_time(self) -> None:
        while not self._closing.wait(_TICK_SECONDS):
            self._tick()

    def _tick(self) -> float:
        """Returns for how long the runner has been stopped, in all."""
        with self._lock:
            last, self._ticked = self._ticked, time.clock_gettime(_CLOCK)
            if self._ticked - last > _PAUSE_SECONDS:
                self._runner_paused += self._ticked - last
            return self._runner_paused
