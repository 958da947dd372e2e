"""resources [every=SECONDS] [device=NAME] PID...: samples CPU, memory and a device's arrivals.

The CPU is the host's and those processes', and the memory is theirs. Two of these run in every
trial, so it imports only what starts in no time.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys
import time

_INTERVAL_SECONDS = 0.5


def _read(path: str) -> str:
    with open(path) as file:  # noqa: PTH123
        return file.read()


def _usage(pids: "list[int]") -> "tuple[object, object]":
    try:
        # A process's CPU clock counts nanoseconds, where /proc counts hundredths of a second.
        seconds = sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)
        pages = sum(int(_read(f"/proc/{pid}/statm").split()[1]) for pid in pids)
    except OSError:
        return "null", "null"
    return f"{seconds:.6f}", pages * os.sysconf("SC_PAGE_SIZE")


def _print_sample(pids: "list[int]", device: str) -> None:
    ticks = [int(word) for word in _read("/proc/stat").split(maxsplit=9)[1:9]]
    cpu_seconds, resident_bytes = _usage(pids)
    rows = (line.partition(":") for line in _read("/proc/net/dev").splitlines())
    sample = {
        "time": f"{time.monotonic():.6f}",
        "busy_ticks": sum(ticks[:7]) - ticks[3] - ticks[4],  # less idle and iowait
        "stolen_ticks": ticks[7],
        "all_ticks": sum(ticks),
        "cpu_seconds": cpu_seconds,
        "resident_bytes": resident_bytes,
        "rx_bytes": next((row[2].split()[0] for row in rows if row[0].strip() == device), "null"),
    }
    print("{" + ", ".join(f'"{name}": {value}' for name, value in sample.items()) + "}", flush=True)


def main() -> None:
    options = dict(each.split("=", 1) for each in sys.argv[1:] if "=" in each)
    named = map(int, sys.argv[1 + len(options) :])
    pids = [pid for pid in named if os.path.exists(f"/proc/{pid}")]  # noqa: PTH110
    interval, device = float(options.get("every", _INTERVAL_SECONDS)), options.get("device", "")
    _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGTERM])
    _print_sample(pids, device)
    while not _signal.sigtimedwait([_signal.SIGTERM], interval):
        _print_sample(pids, device)
    _print_sample(pids, device)


if __name__ == "__main__":
    main()
