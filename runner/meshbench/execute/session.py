"""A run's hold on its rig: one testbed at a time, of the layout that each block wants."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Self

from meshbench.catalog.choice import VpnChoice
from meshbench.execute.executor import Due, Executor
from meshbench.execute.shared import Shared
from meshbench.execute.surroundings import describe_hosts, require_no_vpn
from meshbench.model.network import Network
from meshbench.model.plan import Block, Plan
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
        self.rig = rig
        self.network = largest  # the last that it was asked for
        self._vpns = vpns
        self._programs = programs
        self._open = contextlib.ExitStack()
        self._executor: Executor | None = None
        self._layout: tuple[object, ...] = ()

    def __enter__(self) -> Self:
        self._open_testbed(self.network)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._executor, self._layout = None, ()
        self._open.close()

    def interrupt(self) -> None:
        """From another thread, to end whatever its own is waiting for."""
        if self._layout:
            self.testbed.interrupt()

    def sibling(self) -> "Session":
        """One that opens when it is given a block."""
        return Session(self.rig, self.network, self._vpns, self._programs)

    def inspect(self, plan: Plan, available: Availability) -> list[HostInfo]:
        """Refuses hosts that are not fit for the plan, and describes those that are."""
        if any(vpn.module for vpn in self._planned_vpns(plan)):
            self.testbed.require_tunnels()
        require_no_vpn(self.testbed.hosts)
        tools = [IP, PING, *(tool for toolset in available.tools.values() for tool in toolset)]
        return describe_hosts(self.testbed, tools)

    def prepare(self, block: Block, shared: Shared) -> None:
        """Verifies its network, with nothing beside it."""
        self._executor_for(block, shared).prepare(block)

    def run(self, block: Block, due: Due, shared: Shared, is_shared: bool = False) -> Due:
        """Returns the trials that need the machine to themselves after all, if it `is_shared`."""
        return self._executor_for(block, shared).run(block, due, is_shared)

    def _executor_for(self, block: Block, shared: Shared) -> Executor:
        self.network = block.network
        if self._executor is None or block.network.layout != self._layout:
            with shared.machine.setup():
                if block.network.layout != self._layout:
                    self._open_testbed(block.network)
                executor = Executor(self.testbed, self._planned_vpns(shared.plan), shared)
                self._executor = self._open.enter_context(executor)
        return self._executor

    def _planned_vpns(self, plan: Plan) -> list[VpnChoice]:
        names = {subject.name for subject in plan.subjects}
        return [vpn for vpn in self._vpns if vpn.name in names]

    def _open_testbed(self, network: Network) -> None:
        self.close()
        needs = Needs(self._programs, [vpn.bin_folder for vpn in self._vpns if vpn.bin_folder])
        self.testbed = self._open.enter_context(self.rig.open(network, needs))
        self._layout = (*(host.name for host in self.testbed.hosts), *self.testbed.accesses)
