"""Watches a testbed's machines for what would spoil a trial: other work, other labs, or a pause."""

import contextlib
import time
from dataclasses import dataclass

from meshbench.execute.load import Usage, load_between, pressure_between, read_usage
from meshbench.execute.pauses import Standstill
from meshbench.execute.shared import Shared
from meshbench.judge.spoiling import leaves_room
from meshbench.model.demand import EXCLUSIVE, Demand
from meshbench.model.errors import HostError
from meshbench.model.records import Interference, Sharing
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel

_GLANCE_SECONDS = 0.5
_PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class Mark:
    at: float  # on the machine's clock
    usage: dict[str, Usage]
    standstill: Standstill
    running: int  # blocks in the run's labs
    begun: int


class Watch:
    def __init__(self, testbed: Testbed, shared: Shared) -> None:
        self.stays_busy = False
        self._testbed = testbed
        self._shared = shared

    def mark(self) -> Mark:
        usage, machine = {}, self._shared.machine

        def read(host: Host) -> None:
            with contextlib.suppress(HostError):  # its trials fail by themselves
                usage[host.name] = read_usage(host)

        in_parallel(read, self._testbed.machines)
        standstill = self._shared.pauses.read()
        return Mark(machine.clock.now(), usage, standstill, machine.running, machine.begun)

    def was_paused(self, then: Mark) -> bool:
        return self._shared.pauses.read().paused_since(then.standstill) > 0

    def since(self, then: Mark, demand: Demand = EXCLUSIVE) -> Interference:
        now, sharing = self.mark(), None
        names = sorted(now.usage.keys() & then.usage.keys())
        loads = [load_between(name, then.usage[name], now.usage[name]) for name in names]
        if self._testbed.info.shared_cores and loads:
            load = loads[0]
            sharing = Sharing(
                beside=max(0, then.running - 1) + now.begun - then.begun,
                busy_share=round(load.busy_seconds / (load.cores * load.seconds or 1), 3),
                pressure=pressure_between(then.usage[load.machine], now.usage[load.machine]),
                latency_sensitive=demand.is_latency_sensitive,
                declared=demand.mode != "exclusive",
            )
        stalled = now.standstill.labs_stalled - then.standstill.labs_stalled
        return Interference(
            loads=loads,
            paused_seconds=round(max(0, now.standstill.paused_since(then.standstill)), 3),
            stalled_ms=round(1e3 * max(0, stalled)),
            busy_allowed=self._shared.plan.allow_busy,
            sharing=sharing,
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
