"""resources [every=SECONDS] PID...: samples the host's CPU, and those processes' CPU and memory."""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from pathlib import Path

_INTERVAL_SECONDS = 0.5


def _usage(pids: list[int]) -> tuple[float | None, int | None]:
    try:
        # A process's CPU clock counts nanoseconds, where /proc counts hundredths of a second.
        seconds = sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    except OSError:
        return None, None
    return seconds, pages * os.sysconf("SC_PAGE_SIZE")


def _print_sample(pids: list[int]) -> None:
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    cpu_seconds, resident_bytes = _usage(pids)
    sample = {
        "time": round(time.monotonic(), 6),
        "busy_ticks": sum(ticks[:7]) - ticks[3] - ticks[4],  # less idle and iowait
        "stolen_ticks": ticks[7],
        "all_ticks": sum(ticks),
        "cpu_seconds": cpu_seconds and round(cpu_seconds, 6),
        "resident_bytes": resident_bytes,
    }
    print(json.dumps(sample), flush=True)


def main() -> None:
    every = [float(each[6:]) for each in sys.argv[1:] if each.startswith("every=")]
    pids = [pid for pid in map(int, sys.argv[1 + len(every) :]) if Path(f"/proc/{pid}").exists()]
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    _print_sample(pids)
    while not signal.sigtimedwait([signal.SIGTERM], max(every, default=_INTERVAL_SECONDS)):
        _print_sample(pids)
    _print_sample(pids)


if __name__ == "__main__":
    main()
