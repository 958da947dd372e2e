"""stall_detector SECONDS: prints each time for which it was kept from running, if that long."""

from __future__ import annotations

import contextlib
import os
import sys
import time

_INTERVAL_SECONDS = 0.02


def main() -> None:
    # Ahead of the emulator too, so that only a stop of the whole lab holds it back.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(2))
    last = time.clock_gettime(time.CLOCK_BOOTTIME)  # which goes on while the machine sleeps
    while True:
        time.sleep(_INTERVAL_SECONDS)
        now = time.clock_gettime(time.CLOCK_BOOTTIME)
        if now - last - _INTERVAL_SECONDS > float(sys.argv[1]):
            print(f"{now - last - _INTERVAL_SECONDS:.3f}", flush=True)
        last = now


if __name__ == "__main__":
    main()
