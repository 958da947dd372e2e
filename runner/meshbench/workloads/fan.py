"""TCP between one host and all of the others at once, with that host's CPU and memory."""

from collections.abc import Sequence
from typing import Literal

from meshbench.model.demand import Demand
from meshbench.model.network import Link
from meshbench.model.reading import TOTAL, Reading, Series
from meshbench.model.records import Attempt
from meshbench.network.path import Path
from meshbench.system.tools import IPERF3, PING, PYTHON
from meshbench.workloads.base import BulkOptions, CongestionControl, SegmentSize, Workload
from meshbench.workloads.support import tcp_flows
from meshbench.workloads.support.output import ring_of
from meshbench.workloads.support.scope import TrialScope


class FanOptions(BulkOptions):
    direction: Literal["out", "in", "both"] = "out"
    cc: CongestionControl = "cubic"
    mss: SegmentSize = "path"

    def links(self, hosts: Sequence[str]) -> list[Link]:
        # The last host: the first also runs many VPNs' controllers.
        *others, centre = hosts
        outwards = [(centre, other) for other in others if self.direction != "in"]
        return outwards + [(other, centre) for other in others if self.direction != "out"]


class Fan(Workload[FanOptions]):
    name = "fan"
    title = "Fan"
    description = "Total TCP throughput from one host to all others, back, and both at once"
    options = FanOptions
    headline = "throughput"
    toolsets = ((IPERF3, PING, PYTHON),)
    cases = ({"direction": "out"}, {"direction": "in"}, {"direction": "both"})
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 60}}
    links = "all"
    only_when_named = True

    def estimate(self, options: FanOptions) -> float:
        return options.seconds + 0.6

    def demand(self, options: FanOptions, path: Path) -> Demand:
        links = (path.hosts - 1) * (2 if options.direction == "both" else 1)
        return path.streams_demand(links, algorithm=options.cc)

    def run(self, scope: TrialScope, options: FanOptions) -> None:
        hosts = [end.name for end in scope.ends]
        scope.facts |= {"ring": " ".join(hosts), "sampled_host": hosts[-1]}
        words = tcp_flows.tcp_words(options.cc, options.mss)
        links = options.links(hosts)
        tcp_flows.run_flows(
            scope, links, options.seconds, options.warmup, words, sampled=scope.ends[-1]
        )

    def parse(self, attempt: Attempt, options: FanOptions) -> Reading:
        hosts = ring_of(attempt)
        transfers = tcp_flows.read_tcp(attempt, options.links(hosts), options.cc, options.warmup)
        reading = tcp_flows.tcp_reading(attempt, transfers)
        seconds = zip(*(transfer.series for transfer in transfers), strict=False)
        total = [(points[0][0], sum(rate for _, rate in points)) for points in seconds]
        if total and len(transfers) > 1:
            reading.series.insert(0, Series("throughput", total, TOTAL))
        return reading
