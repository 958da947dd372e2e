"""A run's hold on its rig: a testbed of as many hosts as each block wants."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Self

from meshbench.catalog.choice import VpnChoice
from meshbench.execute.executor import Executor
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.surroundings import describe_hosts, require_no_vpn
from meshbench.model.network import Network
from meshbench.model.plan import Plan
from meshbench.model.records import HostInfo
from meshbench.plan.availability import Availability
from meshbench.rigs.rig import Needs, Rig, Testbed
from meshbench.system.tools import IP, PING


class Session:
    """A context manager, which opens with the hosts of `largest`."""

    testbed: Testbed

    def __init__(
        self, rig: Rig, largest: Network, vpns: Sequence[VpnChoice], programs: Mapping[str, str]
    ) -> None:
        self._rig = rig
        self._largest = largest
        self._vpns = vpns
        self._needs = Needs(programs, [each.bin_folder for each in vpns if each.bin_folder])
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._open_testbed(self._largest)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def inspect(self, plan: Plan, available: Availability) -> list[HostInfo]:
        """Refuses hosts that are not fit for the plan, and describes those that are."""
        if any(each.module for each in self._planned_vpns(plan)):
            self.testbed.require_tunnels()
        require_no_vpn(self.testbed.hosts)
        tools = [IP, PING, *(tool for toolset in available.tools.values() for tool in toolset)]
        return describe_hosts(self.testbed, tools)

    def work(self, plan: Plan, available: Availability, ledger: Ledger, observer: Observer) -> None:
        """Runs every trial that is due."""
        vpns = self._planned_vpns(plan)
        for layout, group in itertools.groupby(ledger.due_blocks(), lambda b: b[0].network.layout):
            blocks = iter(group)
            first = next(blocks)
            if layout != (*(host.name for host in self.testbed.hosts), *self.testbed.accesses):
                self._open_testbed(first[0].network)
            executor = Executor(self.testbed, plan, vpns, available.tools, ledger, observer)
            executor.run(itertools.chain([first], blocks))

    def _planned_vpns(self, plan: Plan) -> list[VpnChoice]:
        names = {subject.name for subject in plan.subjects}
        return [each for each in self._vpns if each.name in names]

    def _open_testbed(self, network: Network) -> None:
        self._open.close()
        self.testbed = self._open.enter_context(self._rig.open(network, self._needs))
