"""TCP on every link of the ring at once, both ways."""

from collections.abc import Sequence

from meshbench.model.demand import Demand
from meshbench.model.network import Link
from meshbench.model.reading import Reading
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.network.path import Path
from meshbench.system.host import ring
from meshbench.system.tools import IPERF3, PING, PYTHON
from meshbench.workloads.base import BulkOptions, CongestionControl, Workload
from meshbench.workloads.support import tcp_flows
from meshbench.workloads.support.output import ring_of
from meshbench.workloads.support.scope import TrialScope


class ParallelOptions(BulkOptions):
    cc: CongestionControl = "cubic"


class Parallel(Workload[ParallelOptions]):
    name = "parallel"
    title = "Parallel TCP"
    short_title = "Parallel"
    description = "Total TCP throughput with every ring link loaded both ways"
    options = ParallelOptions
    headline = "throughput"
    toolsets = ((IPERF3, PING, PYTHON),)
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 60}}
    links = "all"

    def estimate(self, options: ParallelOptions) -> float:
        return options.seconds + 0.7

    def fitted(self, options: ParallelOptions, path: Path) -> Settings:
        return options.lengths_on(path, flows=2 * path.hosts)

    def demand(self, options: ParallelOptions, path: Path) -> Demand:
        return path.streams_demand(2 * path.hosts, algorithm=options.cc)

    def run(self, scope: TrialScope, options: ParallelOptions) -> None:
        hosts = [end.name for end in scope.ends]
        scope.facts["ring"] = " ".join(hosts)
        tcp_flows.run_flows(
            scope, _links(hosts), options.seconds, options.warmup, tcp_flows.tcp_words(options.cc)
        )

    def parse(self, attempt: Attempt, options: ParallelOptions) -> Reading:
        hosts = ring_of(attempt)
        transfers = tcp_flows.read_tcp(attempt, _links(hosts), options.cc, options.warmup)
        reading = tcp_flows.tcp_reading(attempt, transfers)
        for metric, flows in (("forward", transfers[::2]), ("reverse", transfers[1::2])):
            reading.metrics[f"throughput_{metric}"] = sum(flow.throughput for flow in flows)
        return reading


def _links(hosts: Sequence[str]) -> list[Link]:
    """Each ring link, followed by its reverse."""
    return list(dict.fromkeys(link for a, b in ring(hosts) for link in ((a, b), (b, a))))
