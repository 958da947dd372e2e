"""Real hosts as a rig."""

from collections.abc import Collection, Sequence

from meshbench.model.events import Event, RebootHost
from meshbench.model.network import Network
from meshbench.rigs.rig import Needs, Rig, Testbed
from meshbench.rigs.ssh.targets import Target
from meshbench.rigs.ssh.testbed import SshTestbed


class SshRig(Rig):
    makes_nat = False

    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets = targets
        self.host_names = [target.name for target in targets]
        self.usual_size = len(targets)
        self.targets = [f"{target.name}={target.destination}" for target in targets]

    def describe(self, network: Network) -> str:
        return SshTestbed.describe(self._targets[: len(network.nodes)])

    def supports(self, network: Network, events: Collection[type[Event]] = ()) -> str | None:
        if network.hosts != self.host_names[: len(network.nodes)]:
            return f"--host for {', '.join(network.hosts)}, in that order"
        if network.profile.impairment.mtu:
            return "the lab, for a profile with `mtu`: a real path's routers are not ours to change"
        return "--path direct" if network.relay and RebootHost in events else None

    def open(self, network: Network, needs: Needs) -> Testbed:
        return SshTestbed(self._targets[: len(network.nodes)], needs.programs)
