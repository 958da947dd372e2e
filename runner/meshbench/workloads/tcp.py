"""TCP on one link, measured at its receiver."""

from typing import Annotated, Literal

from pydantic import Field

from meshbench.model.demand import Demand
from meshbench.model.network import Link
from meshbench.model.reading import Reading
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.model.trial import Trial
from meshbench.network.path import Path
from meshbench.system.tools import IPERF3, PING, PYTHON
from meshbench.workloads.base import BulkOptions, CongestionControl, SegmentSize, Workload
from meshbench.workloads.support import tcp_flows
from meshbench.workloads.support.scope import TrialScope


class TcpOptions(BulkOptions):
    cc: CongestionControl = "cubic"
    direction: Literal["forward", "both"] = "forward"
    streams: Annotated[int, Field(ge=1, le=128)] = 1
    mss: SegmentSize = "path"

    def links(self, trial: Trial) -> list[Link]:
        back = [(trial.target, trial.source)] if self.direction == "both" else []
        return [(trial.source, trial.target), *back]


class Tcp(Workload[TcpOptions]):
    name = "tcp"
    title = "TCP"
    description = "TCP throughput on one link, with retransmits and windows"
    options = TcpOptions
    headline = "throughput"
    toolsets = ((IPERF3, PING, PYTHON),)
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 30, "direction": "both"}}
    links = "each"

    def estimate(self, options: TcpOptions) -> float:
        return options.seconds + 0.3

    def fitted(self, options: TcpOptions, path: Path) -> Settings:
        return options.lengths_on(path, is_precise=True)

    def demand(self, options: TcpOptions, path: Path) -> Demand:
        return path.streams_demand(
            2 if options.direction == "both" else 1, options.streams, options.cc
        )

    def round_trips(self, options: TcpOptions) -> float:
        return 8 + options.streams

    def handshakes(self, options: TcpOptions) -> int:
        return options.streams

    def run(self, scope: TrialScope, options: TcpOptions) -> None:
        links = options.links(scope.trial)
        words = tcp_flows.tcp_words(options.cc, options.mss)
        tcp_flows.run_flows(
            scope, links, options.seconds, options.warmup, words, streams=options.streams
        )

    def parse(self, attempt: Attempt, options: TcpOptions) -> Reading:
        transfers = tcp_flows.read_tcp(
            attempt, options.links(attempt.trial), options.cc, options.warmup
        )
        reading = tcp_flows.tcp_reading(attempt, transfers)
        if options.direction == "both":
            reading.metrics["throughput_forward"] = transfers[0].throughput
            reading.metrics["throughput_reverse"] = transfers[1].throughput
        return reading
