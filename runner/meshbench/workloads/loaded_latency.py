"""Round-trip time while TCP fills the link."""

import math
import re
from typing import Annotated, Literal

from pydantic import Field

from meshbench.model.demand import Demand, traffic
from meshbench.model.network import Link
from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.model.trial import Cause, Status, Trial
from meshbench.network.path import Path
from meshbench.system.host import shell
from meshbench.system.tools import IPERF3, PING, PYTHON
from meshbench.workloads.base import BulkOptions, CongestionControl, Seconds, Workload
from meshbench.workloads.support import tcp_flows
from meshbench.workloads.support.output import command_of
from meshbench.workloads.support.pings import (
    PING_CORES,
    latency_reading,
    paced_pings,
    parse_pings,
    ping_command,
)
from meshbench.workloads.support.scope import TrialScope

_RAMP_SECONDS, _RAMP_ROUND_TRIPS = 0.25, 4
_MARGIN_SECONDS = 0.5
_STAGGER_SECONDS = 1  # a lost SYN starts one flow that long after the other

# Pings once the load's sockets are all there, and says how many are left when the time is up.
# On the host itself, so that no lag in reaching it can push the pings past the load.
_PING_UNDER_LOAD = """
filter=$1 wanted=$2 ramp=$3 duration=$4; shift 4
sockets() { ss -Htn state established "$filter" | wc -l; }
until [ "$(sockets)" -ge "$wanted" ]; do sleep 0.01; done
echo loaded >&2
sleep "$ramp"
"$@" &
sleep "$duration"
echo "load sockets: $(sockets) of $wanted" >&2
wait
"""


class LoadedLatencyOptions(BulkOptions):
    duration: Seconds = 1.2
    interval: Annotated[float, Field(ge=0.002, le=10)] = 0.005
    load: Literal["idle", "up", "down", "both"] = "idle"
    cc: CongestionControl = "cubic"
    rate: Annotated[float, Field(ge=0.1, le=100_000)] | Literal["full"] = "full"  # of each flow

    def links(self, trial: Trial) -> list[Link]:
        up, down = (trial.source, trial.target), (trial.target, trial.source)
        return {"idle": [], "up": [up], "down": [down], "both": [up, down]}[self.load]


class LoadedLatency(Workload[LoadedLatencyOptions]):
    name = "loaded-latency"
    title = "Latency under load"
    short_title = "Loaded"
    description = "Round-trip time when idle, and under TCP load up, down and both ways"
    options = LoadedLatencyOptions
    headline = ("rtt_p99", "rtt_p50")
    toolsets = ((PING, IPERF3, PYTHON),)
    cases = ({"load": "idle"}, {"load": "up"}, {"load": "down"}, {"load": "both"})
    quick_case = 1
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 30}}

    def estimate(self, options: LoadedLatencyOptions) -> float:
        if options.load == "idle":
            return options.duration
        return _load_seconds(max(options.warmup, _RAMP_SECONDS), options) + 0.3

    def fitted(self, options: LoadedLatencyOptions, path: Path) -> Settings:
        lengths = options.lengths_on(path) if options.load != "idle" else {}
        duration = float(lengths.get("duration", options.duration))
        return {**lengths, **paced_pings(path, options.interval, duration)}

    def demand(self, options: LoadedLatencyOptions, path: Path) -> Demand:
        links = {"idle": 0, "both": 2}.get(options.load, 1)
        load = path.streams_demand(links, algorithm=options.cc, is_timed=True)
        return traffic(load.cores + PING_CORES / 2) if load.mode == "traffic" else load

    def run(self, scope: TrialScope, options: LoadedLatencyOptions) -> None:
        count = max(1, round(options.duration / options.interval))
        ping = ping_command(scope.target.address, count, options.interval, scope.rtt_seconds)
        deadline = 2 * options.duration + scope.patience
        links = options.links(scope.trial)
        if not links:
            scope.run(scope.source, "ping", ping, deadline)
            return
        ramp = max(options.warmup, _RAMP_SECONDS, _RAMP_ROUND_TRIPS * scope.rtt_seconds)
        seconds = _load_seconds(ramp, options) + tcp_flows.RETRY_MARGIN_SECONDS * (
            scope.attempt - 1
        )
        flows = tcp_flows.watched_flows(scope, links, seconds, options.warmup)
        ports = " or ".join(f"sport = :{port} or dport = :{port}" for port in flows.ports.values())
        sockets = 2 * len(links)  # control and data
        timing = [str(sockets), f"{ramp:.3f}", f"{options.duration:.3f}"]
        with scope.sampling(seconds):
            waiting = shell(_PING_UNDER_LOAD, f"( {ports} )", *timing, *ping)
            pings = scope.start(scope.source, "ping", waiting, deadline + ramp)
            flows.start([*tcp_flows.tcp_words(options.cc), *_pace(options)])
            flows.wait()
        if pings.output():
            scope.finish(pings)
        flows.await_servers()

    def parse(self, attempt: Attempt, options: LoadedLatencyOptions) -> Reading:
        trial, command = attempt.trial, command_of(attempt, "ping")
        transfers = tcp_flows.read_tcp(attempt, options.links(trial), options.cc, options.warmup)
        left = re.search(r"^load sockets: (\d{1,4}) of (\d{1,4})$", command.stderr, re.MULTILINE)
        if transfers and (left is None or int(left[1]) < int(left[2])):
            reason = "the load's flows did not all run for as long as the pings"
            raise TrialError(Status.INVALID, reason, Cause.SETUP)
        pings = parse_pings(command)
        if transfers and not pings.replies:
            raise TrialError(Status.STALLED, f"under load, none of {pings.sent} pings got through")
        reading = latency_reading(pings, trial.source, trial.target, options.interval)
        if transfers:
            load = tcp_flows.tcp_reading(attempt, transfers)
            reading.metrics["throughput"] = load.metrics["throughput"]
            reading.series += load.series
            # Beside the load's own, the pings' few bytes could prove nothing about the path.
            reading.flows, reading.window = load.flows, load.window
        return reading


def _pace(options: LoadedLatencyOptions) -> list[str]:
    if options.rate == "full":
        return []
    # In small writes: iperf3's usual 128 kB would arrive as bursts at the link's full rate.
    return ["--bitrate", str(round(options.rate * 1e6)), "--length", "8K"]


def _load_seconds(ramp: float, options: LoadedLatencyOptions) -> int:
    stagger = _STAGGER_SECONDS if options.load == "both" else 0
    return math.ceil(ramp + options.duration + _MARGIN_SECONDS + stagger)
