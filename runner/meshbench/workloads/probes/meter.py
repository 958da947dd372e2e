"""meter SECONDS COPIES PATIENCE COMMAND...: counts what copies of a download write to stdout.

The time starts with the first byte of any. The downloads are endless, and are ended here.
"""

from __future__ import annotations

import fcntl
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

_F_SETPIPE_SZ = 1031
_PIPE_BYTES = 2**20
# Reading at intervals spares the downloads a wake-up of this process for each packet.
_POLL_SECONDS, _SLOW_POLL_SECONDS, _SLOW_BYTES_A_SECOND = 0.002, 0.01, 4e6
_STEPS = 100


def _drain(pipe: int) -> int:
    try:
        return len(os.read(pipe, _PIPE_BYTES))
    except BlockingIOError:
        return 0


def main() -> None:
    seconds, copies, patience = float(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    pipes, downloads = [], []
    for _ in range(copies):
        ours, theirs = os.pipe()
        with suppress(OSError):
            fcntl.fcntl(ours, _F_SETPIPE_SZ, _PIPE_BYTES)
        os.set_blocking(ours, False)
        pipes.append(ours)
        downloads.append(subprocess.Popen(sys.argv[4:], stdout=theirs))
        os.close(theirs)

    sizes = [0] * copies
    timeline: list[tuple[float, int]] = []
    began = time.monotonic()
    started, elapsed = None, 0.0
    while elapsed < seconds and all(download.poll() is None for download in downloads):
        is_slow = elapsed > 0.5 and sum(sizes) < _SLOW_BYTES_A_SECOND * elapsed
        time.sleep(_SLOW_POLL_SECONDS if is_slow else _POLL_SECONDS)
        sizes = [size + _drain(pipe) for size, pipe in zip(sizes, pipes)]  # noqa: B905
        now = time.monotonic()
        if started is None and any(sizes):
            started = now
        elif started is None and now > began + patience:
            break
        elapsed = 0.0 if started is None else now - started
        if started is not None and elapsed >= min(len(timeline) * seconds / _STEPS, seconds):
            timeline.append((elapsed, sum(sizes)))

    ended = [download.returncode for download in downloads if download.poll() is not None]
    for download in downloads:
        download.kill()
        download.wait()
    found = {"seconds": elapsed, "bytes": sizes, "timeline": timeline, "ended": ended}
    print(json.dumps({**found, "waited": started and started - began}))


if __name__ == "__main__":
    main()
