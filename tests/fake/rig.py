"""A rig that needs no root and no VPN. A test sets its attributes to make things go wrong."""

import itertools
from collections import Counter

from fake.hosts import FakeHost
from meshbench.model.events import ForceRelay, Impair, RebootHost, Tune
from meshbench.model.impairment import Impairment
from meshbench.model.network import Network, nodes_of
from meshbench.model.records import ImpairmentCounters, RigInfo, Traffic
from meshbench.rigs.daemons import Daemons
from meshbench.rigs.rig import Rig, Testbed

_ONE_MACHINE = Network(nodes=nodes_of(["a", "b"]))


class FakeRig(Rig):
    host_names = ("lom", "yuki", "luna", "host4", "host5")
    usual_size = 3

    def __init__(self):
        self.on_job = lambda host, command: None  # may raise, or return changes to the command
        self.on_start = lambda daemons: None  # may raise HostError
        self.impairs = True
        self.clean_rtt_ms = 0.05
        self.leftovers = []
        self.build, self.iperf3 = "a", "3.12"
        self.seeds = itertools.count()
        self.opened, self.events = [], []
        self.waited_us = 0  # for a core, as the kernel's pressure counts it

    def become_a_lab(self):
        """With two cores for all its testbeds, and no wires."""
        self.local_machines = [FakeHost(FakeTestbed(self, _ONE_MACHINE), "machine", 0)]
        self.has_wires = False

    @property
    def cores(self):
        return 2

    def most_testbeds(self, network, wanted):
        return (wanted or 24) if self.local_machines else 1

    def describe(self, network):
        return f"fake ({', '.join(network.hosts)})"

    def supports(self, network, events=()):
        return "real hosts" if RebootHost in events else None

    def open(self, network, needs):
        self.opened.append(FakeTestbed(self, network))
        return self.opened[-1]


class FakeTestbed(Testbed):
    def __init__(self, rig, network):
        self.rig, self._network = rig, network
        self.impairment, self.carried, self.is_open = Impairment(), Counter(), False
        self._relayed = False
        self.hosts = [FakeHost(self, name, n) for n, name in enumerate(network.hosts, start=1)]

    @property
    def info(self):
        description = self.rig.describe(self._network)
        is_lab = bool(self.rig.local_machines)
        kind = "lab" if is_lab else "fake"
        return RigInfo(kind=kind, description=description, backend="netem", shared_cores=is_lab)

    @property
    def machines(self):
        return self.rig.local_machines or self.hosts

    def set_up(self):
        self.is_open = True

    def close(self):
        self.is_open = False

    def apply(self, event):
        self.rig.events.append(event)
        match event:
            case Impair(impairment) if self.rig.impairs:
                self.impairment = impairment
            case ForceRelay(forced):
                self._relayed = forced
            case Tune(tuning) if tuning.qdisc:
                return [f"qdisc {tuning.qdisc}: the kernel does not have it"]
        return []

    def carry(self, source, target, size):
        way = [source, self.hosts[0], target] if self._relayed else [source, target]
        for one, other in itertools.pairwise(host.name for host in way):
            self.carried.update({(one, other): size, (other, one): size})

    def traffic(self):
        pairs = itertools.permutations(self._network.hosts, 2)
        return [Traffic(source=a, target=b, bytes=self.carried[a, b], packets=1) for a, b in pairs]

    def impairment_counters(self):
        return ImpairmentCounters()

    def queue_of(self, source, target):
        return target, "eth0"

    def daemons(self, host, deployment):
        host.daemons = FakeDaemons(self.rig, host, deployment.node)
        host.daemons.build = deployment.bin_folder
        return host.daemons

    def require_tunnels(self):
        pass


class FakeDaemons(Daemons):
    def __init__(self, rig, host, node):
        self.node, self.host, self._rig = node, host, rig
        self.is_up, self.delay_ms, self.death = False, 0, ""

    def start(self):
        self.delay_ms = 1
        self._rig.on_start(self)
        self.is_up = True

    def stop(self, *, kill=False):
        self.is_up, self.delay_ms = False, 0

    def failure(self):
        return self.death

    def pids(self):
        return [1]

    def command(self, script, **variables):
        return ["sh", "-c", script]
