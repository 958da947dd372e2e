"""netem for kernels that lack it: a process that holds back NFQUEUE verdicts.

It reads ids and times, not payloads. Each line on its input asks for its counters, and the end
of its input ends it. Queue N serves host N, as one netem on each host's link would. A profile
with a reverse direction has a second set of queues for that.
"""

import bisect
import contextlib
import heapq
import json
import os
import pickle
import random
import select
import sys
import time
from pathlib import Path

from meshbench.model.impairment import Impairment
from meshbench.network.fate import fate_drawer
from meshbench.network.nfqueue import BURST, Burst, Queues
from meshbench.network.tamperer import Tamperer

# Reading is cheap, and a backlog that is held here is one whose lateness can be measured.
_BURSTS_AT_ONCE = 64
_TOGETHER = 150e-6  # seconds within which packets count as having come at once
_LONGEST_LEAD = 200e-6
_LEAD_SAMPLES = 64
_STALL = 0.01  # seconds; a shorter wait for a core is ordinary on any host


class Emulator:
    def __init__(
        self, netem: Impairment, queues: int, batches: bool, capacity: int, seed: int
    ) -> None:
        rng = random.Random(seed)
        directions = netem.directions if netem.reverse else [netem]
        served = [direction for direction in directions for _ in range(queues)]
        self._queues = Queues(len(served), batches, capacity)
        self._tamperer = Tamperer(rng) if netem.tampers else None
        self._fates = [fate_drawer(each, rng) for each in served]
        self._is_constant = not (netem.jitter_ms or netem.reorder.probability or netem.reverse)
        self._loses = bool(netem.loss.probability or netem.burst_loss)
        self._last_due = {queue: 0.0 for queue, each in enumerate(served) if each.ordered}
        self._delay = (netem.wire_ms + netem.delay_ms) / 1e3
        self._shortest = min(direction.shortest_delay_ms for direction in directions) / 1e3
        # When it is due, its place in line, the verdict, and how many packets that is for.
        self._held: list[tuple[float, int, bytes, int]] = []
        self._latest_arrival, self._has_stamps = 0.0, False
        # Waking up and passing a verdict take time, so each is begun this much before it is due.
        self._lead = 0.0
        self._packets = self._lost = 0
        self._late_seconds = self._stalled_seconds = self._stalled_until = 0.0

    def serve(self) -> None:
        print("ready", flush=True)
        sources = [self._queues.socket.fileno(), 0]
        sources += [self._tamperer.queues.socket.fileno()] if self._tamperer else []
        while True:
            wait = max(0, self._held[0][0] - self._lead - time.monotonic()) if self._held else None
            # Waking up is most of its cost. A packet that cannot be due before the next one that is
            # held need not wake it, since the kernel's stamp keeps its time.
            is_lazy = wait is not None and wait < self._shortest - self._lead and self._has_stamps
            ready = select.select(sources[is_lazy:], [], [], wait)[0]
            if 0 in ready:
                if not os.read(0, 64):
                    return
                print(json.dumps(self._counters()), flush=True)
            if self._tamperer and sources[-1] in ready:
                self._tamperer.take()
            for _ in range(_BURSTS_AT_ONCE if ready or is_lazy else 0):
                if self._take() < BURST:
                    break
            self._release()

    def _take(self) -> int:
        burst = self._queues.read()
        start, count = 0, len(burst.queues)
        while start < count:
            first, end = burst.arrival(start), count
            self._has_stamps = first < burst.read_at
            if (last := first if end - start == 1 else burst.arrival(end - 1)) > first + _TOGETHER:
                end = bisect.bisect(range(count), first + _TOGETHER, start + 1, key=burst.arrival)
                last = burst.arrival(end - 1)
            self._latest_arrival = max((first + last) / 2, self._latest_arrival)
            hold = self._hold_together if self._is_constant else self._hold_each
            hold(burst, range(start, end), self._latest_arrival)
            start = end
        self._packets += count
        return count

    def _hold_each(self, burst: Burst, positions: range, arrival: float) -> None:
        held, fates, accept, last_due = self._held, self._fates, self._queues.accept, self._last_due
        for position in positions:
            queue = burst.queues[position]
            if (delay := fates[queue]()) is None:
                self._drop(burst, position)
                continue
            due = arrival + delay
            if queue in last_due:
                due = last_due[queue] = max(due, last_due[queue])
            verdict = accept[queue] + burst.identity(position)
            heapq.heappush(held, (due, self._packets + position, verdict, 1))

    def _hold_together(self, burst: Burst, positions: range, arrival: float) -> None:
        """One verdict for all of a queue's, which is what lets a gigabit through."""
        queues, start, end = burst.queues, positions.start, positions.stop
        for position in positions if self._loses else ():
            if self._fates[queues[position]]() is None:
                self._drop(burst, position)
        verdicts = b"".join(
            self._queues.accept_up_to[queue] + burst.identity(queues.rindex(queue, start, end))
            for queue in set(queues[start:end])
        )
        entry = (arrival + self._delay, self._packets + start, verdicts, len(positions))
        heapq.heappush(self._held, entry)

    def _drop(self, burst: Burst, position: int) -> None:
        self._lost += 1
        verdict = self._queues.drop[burst.queues[position]]
        self._queues.socket.send(verdict + burst.identity(position))

    def _release(self) -> None:
        held, now = self._held, time.monotonic()
        if held and now - held[0][0] > _STALL:
            self._stalled_seconds += now - max(held[0][0], self._stalled_until)
            self._stalled_until = now
        verdicts: list[bytes] = []
        released, dues, horizon = 0, 0.0, now + self._lead
        while held and held[0][0] <= horizon and released < BURST:
            due, _, verdict, packets = heapq.heappop(held)
            dues += packets * due
            released += packets
            verdicts.append(verdict)
        if verdicts:
            self._queues.socket.send(b"".join(verdicts))
            # They left one after another during that call.
            late = released * (now + time.monotonic()) / 2 - dues
            self._late_seconds += late
            lead = self._lead + late / (released + _LEAD_SAMPLES)
            self._lead = min(max(lead, 0.0), _LONGEST_LEAD)

    def _counters(self) -> dict[str, float]:
        return {
            "packets": self._packets,
            "profile_drops": self._lost,
            "overflow_drops": self._queues.overflow_drops(),
            "late_ms": self._late_seconds * 1e3,
            "stalled_ms": self._stalled_seconds * 1e3,
            "stolen_ms": _stolen_ms(),
            "cpu_seconds": time.process_time(),
        }


def _stolen_ms() -> float:
    steal_ticks = int(Path("/proc/stat").read_text().split(maxsplit=9)[8])
    return 1e3 * steal_ticks / os.sysconf("SC_CLK_TCK")


def main() -> None:
    options = pickle.loads(bytes.fromhex(sys.argv[1]))  # from the runner that started it
    # The VPNs compete for the same cores; a late verdict would be delay that nobody asked for.
    with contextlib.suppress(PermissionError):
        os.nice(-20)
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    if (core := options.pop("core", None)) is not None:
        os.sched_setaffinity(0, {core})
    try:
        emulator = Emulator(**options)
    except OSError as error:
        sys.exit(f"cannot bind a netfilter queue: {error.strerror}")
    emulator.serve()


if __name__ == "__main__":
    main()
