"""Where a run takes place: the lab or real hosts, as a testbed of as many as each trial wants."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from meshbench.catalog.choice import VpnChoice
from meshbench.execute.executor import Block, Executor
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.surroundings import describe_hosts, require_no_vpn
from meshbench.plan.availability import Availability, survey
from meshbench.results.manifest import HostInfo, Plan
from meshbench.rigs.lab.rig import Lab
from meshbench.rigs.rig import Testbed
from meshbench.rigs.ssh.targets import Target
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.local import ThisMachine
from meshbench.system.tools import IP, PING
from meshbench.workloads.base import Workload


class Site:
    """A context manager, which opens with all of the hosts."""

    testbed: Testbed

    def __init__(
        self,
        hosts: Sequence[str],
        targets: Sequence[Target],
        vpns: Sequence[VpnChoice],
        programs: Mapping[str, str] | None = None,
    ) -> None:
        self._hosts = hosts
        self._targets = targets
        self._vpns = vpns
        self._programs = programs
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._open_rig(len(self._hosts))
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def survey(self, workloads: Iterable[Workload[Any]]) -> Availability:
        return survey(
            self.testbed.hosts if self._targets else [ThisMachine()], self._vpns, workloads
        )

    def inspect(self, vpns: Collection[str], available: Availability) -> list[HostInfo]:
        """Refuses hosts that are not fit for these VPNs, and describes those that are."""
        if any(each.module for each in self._vpns if each.name in vpns):
            self.testbed.require_tunnels()
        require_no_vpn(self.testbed.hosts)
        tools = [IP, PING, *(tool for toolset in available.tools.values() for tool in toolset)]
        return describe_hosts(self.testbed, tools)

    def work(self, plan: Plan, available: Availability, ledger: Ledger, observer: Observer) -> None:
        """Runs every trial that is due."""
        planned = {each.name for each in plan.vpns}
        vpns = [each for each in self._vpns if each.name in planned]
        blocks = _due_blocks(plan, ledger)
        for count, alike in itertools.groupby(blocks, lambda b: plan.layout_of(b[0][1]).hosts):
            if count != len(self.testbed.hosts):
                self._open_rig(count)
            Executor(self.testbed, plan, vpns, available.tools, ledger, observer).run(alike)

    def _open_rig(self, count: int) -> None:
        self._open.close()
        testbed: Testbed
        if self._targets:
            testbed = SshTestbed(self._targets[:count], programs=self._programs)
        else:
            testbed = Lab(self._hosts[:count], [v.bin_folder for v in self._vpns if v.bin_folder])
        self.testbed = self._open.enter_context(testbed)


def _due_blocks(plan: Plan, ledger: Ledger) -> Iterator[Block]:
    """One at a time, since what is due shrinks as cells reach their precision."""
    for _, entries in itertools.groupby(enumerate(plan.trials), lambda entry: entry[1].block):
        if block := [entry for entry in entries if entry[0] in ledger.due]:
            yield block
