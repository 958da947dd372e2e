"""The lab as a rig."""

import itertools
from collections.abc import Collection

from meshbench.model.events import Event, RebootHost
from meshbench.model.network import MAX_LAB_HOSTS, Network
from meshbench.rigs.lab.testbed import Lab
from meshbench.rigs.rig import Needs, Rig, Testbed
from meshbench.system.local import ThisMachine


class LabRig(Rig):
    def __init__(self, names: Collection[str]) -> None:
        """Its first hosts have these names, and further ones are numbered."""
        further = (f"host{number}" for number in itertools.count(len(names) + 1))
        every = itertools.chain(names, (name for name in further if name not in names))
        self.host_names = list(itertools.islice(every, max(MAX_LAB_HOSTS, len(names))))
        self.usual_size = len(names)
        self.local_machines = [ThisMachine()]

    def describe(self, network: Network) -> str:
        return Lab.describe(network.hosts)

    def supports(self, network: Network, events: Collection[type[Event]] = ()) -> str | None:
        return "real hosts. Name them with --host" if RebootHost in events else None

    def open(self, network: Network, needs: Needs) -> Testbed:
        return Lab(network.hosts, needs.folders, network.accesses)
