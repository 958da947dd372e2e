"""The lab as a rig."""

import itertools
import os
from collections.abc import Collection

from meshbench.model.events import Event, RebootHost
from meshbench.model.network import MAX_JOBS, MAX_LAB_HOSTS, Network
from meshbench.rigs.lab.testbed import Lab
from meshbench.rigs.rig import Needs, Rig, Testbed
from meshbench.system.local import ThisMachine

_HOSTS_PER_CORE = 36
_BYTES_PER_HOST = 100 * 2**20


class LabRig(Rig):
    has_wires = False

    def __init__(self, names: Collection[str]) -> None:
        """Its first hosts have these names, and further ones are numbered."""
        further = (f"host{number}" for number in itertools.count(len(names) + 1))
        every = itertools.chain(names, (name for name in further if name not in names))
        self.host_names = list(itertools.islice(every, max(MAX_LAB_HOSTS, len(names))))
        self.usual_size = len(names)
        self.local_machines = [ThisMachine()]

    @property
    def cores(self) -> int:
        return len(os.sched_getaffinity(0))

    def describe(self, network: Network) -> str:
        return Lab.describe(network.hosts)

    def supports(self, network: Network, events: Collection[type[Event]] = ()) -> str | None:
        return "real hosts. Name them with --host" if RebootHost in events else None

    def most_testbeds(self, network: Network, wanted: int | None) -> int:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        by_memory = memory // 2 // (_BYTES_PER_HOST * len(network.nodes))
        by_cores = _HOSTS_PER_CORE * self.cores // len(network.nodes)
        return wanted or max(1, min(by_memory, by_cores, MAX_JOBS))

    def open(self, network: Network, needs: Needs) -> Testbed:
        return Lab(network.hosts, needs.folders, network.accesses)
