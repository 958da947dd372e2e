"""Round-trip time on an idle link."""

from typing import Annotated

from pydantic import Field

from meshbench.model.demand import EXCLUSIVE, Demand
from meshbench.model.reading import Reading
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.network.path import Path
from meshbench.system.tools import PING
from meshbench.workloads.base import Options, Seconds, Workload
from meshbench.workloads.support.output import command_of
from meshbench.workloads.support.pings import (
    PING_CORES,
    latency_reading,
    paced_pings,
    parse_pings,
    ping_command,
)
from meshbench.workloads.support.scope import TrialScope


class PingOptions(Options):
    duration: Seconds = 1
    # Single round trips spread by 5 to 10 ms under jitter, so a mean needs hundreds.
    interval: Annotated[float, Field(ge=0.002, le=10)] = 0.005
    size: Annotated[int, Field(ge=16, le=65000)] = 56

    @property
    def count(self) -> int:
        return max(1, round(self.duration / self.interval))


class Ping(Workload[PingOptions]):
    name = "ping"
    title = "Ping"
    description = "Round-trip time, jitter and loss on an idle link"
    options = PingOptions
    headline = "rtt"
    toolsets = ((PING,),)
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 60, "interval": 0.2}}
    links = "each"

    def estimate(self, options: PingOptions) -> float:
        return options.duration

    def fitted(self, options: PingOptions, path: Path) -> Settings:
        return paced_pings(path, options.interval, options.duration, options.size)

    def demand(self, options: PingOptions, path: Path) -> Demand:
        return Demand(mode="quiet", cores=PING_CORES) if path.dwarfs_other_labs else EXCLUSIVE

    def round_trips(self, options: PingOptions) -> float:
        return 2

    def run(self, scope: TrialScope, options: PingOptions) -> None:
        argv = ping_command(
            scope.target.address, options.count, options.interval, scope.rtt_seconds, options.size
        )
        scope.run(scope.source, "ping", argv, 2 * options.duration + scope.patience)

    def parse(self, attempt: Attempt, options: PingOptions) -> Reading:
        pings = parse_pings(command_of(attempt, "ping"))
        return latency_reading(pings, attempt.trial.source, attempt.trial.target, options.interval)
