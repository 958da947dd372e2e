"""Latency and bandwidth of TCP or UDP, by linux-rdma's qperf."""

import math
import re
from typing import Literal

from meshbench.model.demand import EXCLUSIVE, Demand
from meshbench.model.events import CapUplink
from meshbench.model.reading import Flow, Reading, TrialError, Window
from meshbench.model.records import Attempt, Command
from meshbench.model.trial import Cause, Status
from meshbench.network.path import Path
from meshbench.system.tools import IPTABLES, PING, PYTHON, Tool
from meshbench.workloads.base import BulkOptions, CongestionControl, Seconds, Workload
from meshbench.workloads.support import network
from meshbench.workloads.support.arrivals import arrivals_zero, read_arrivals, watch_arrivals
from meshbench.workloads.support.idle_path import idle_seconds, start_idle_ping
from meshbench.workloads.support.output import (
    Amount,
    Printed,
    command_of,
    failure,
    flood_notes,
    last_json_line,
    mbit_per_second,
    require_possible_time,
    require_success,
)
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.udp import DATAGRAM_BYTES, MOST_DUPLICATES

QPERF = Tool("qperf", "qperf", "qperf")

_FIGURE = re.compile(r"^ +(\w+) += +(\d{1,20}(?:\.\d{1,20})?)\b", re.MULTILINE)
_FEWEST_EXCHANGES = 5
_LOSS_SECONDS, _LOST_AFTER_EXCHANGES = 0.15, 1.5
# qperf counts whole exchanges, and its receiver idles for one. A long path gets time for these.
_LATENCY_ROUND_TRIPS, _BANDWIDTH_ROUND_TRIPS = 20, 4


class QperfOptions(BulkOptions):
    duration: Seconds = 1  # of each of the two tests
    protocol: Literal["tcp", "udp"] = "tcp"
    cc: CongestionControl = "cubic"


class _Waits(Printed):
    waits: list[tuple[Amount, Amount]]  # from and to, in seconds since its start


class Qperf(Workload[QperfOptions]):
    name = "qperf"
    description = "TCP and UDP latency and bandwidth, by qperf"
    options = QperfOptions
    headline = ("tcp_latency", "udp_latency", "throughput")
    toolsets = ((QPERF, IPTABLES, PING, PYTHON),)
    cases = ({}, {"protocol": "udp"})
    presets = {"standard": {"duration": 5}, "thesis": {"duration": 15}}

    def estimate(self, options: QperfOptions) -> float:
        return math.ceil(options.duration) + options.seconds + 0.7

    def demand(self, options: QperfOptions, path: Path) -> Demand:
        if options.protocol == "udp":  # a flood
            return EXCLUSIVE
        return path.streams_demand(algorithm=options.cc, is_timed=True)

    def round_trips(self, options: QperfOptions) -> float:
        return 20

    def run(self, scope: TrialScope, options: QperfOptions) -> None:
        source, target, port = scope.source, scope.target, scope.work_folder.port()
        latency_seconds, seconds = (
            math.ceil(max(options.duration, round_trips * scope.rtt_seconds))
            for round_trips in (_LATENCY_ROUND_TRIPS, _BANDWIDTH_ROUND_TRIPS)
        )
        seconds += options.warmup
        scope.facts |= {"latency_seconds": latency_seconds, "data_port": port + 1}
        idle_ping = start_idle_ping(scope, source, target)
        network.fence_ports(scope)
        network.set_congestion_control(scope, options.cc)
        listen, deadline = (
            ["qperf", "--listen_port", str(port)],
            max(latency_seconds, seconds) + 2 * scope.patience,
        )
        scope.serve(target, "server", listen, ("tcp", port), 2 * deadline)
        client = [*listen, target.address, "--ip_port", str(port + 1)]
        client += ["--timeout", f"{scope.patience:.0f}", "--unify_units", "--precision", "9"]
        client += ["--verbose_more_stat", "--time"]
        latency, bandwidth = [*client, str(latency_seconds)], [*client, str(seconds)]
        scope.finish(idle_ping)

        if options.protocol == "tcp":
            scope.run(source, "latency", [*latency, "tcp_lat"], deadline)
            watch_arrivals(scope, {target.name: [port + 1]}, seconds, options.warmup)
            bandwidth += ["tcp_bw"]
        else:
            scope.run(
                source, "latency", scope.probe(source, "waits", *latency, "udp_lat"), deadline
            )
            size = min(DATAGRAM_BYTES, network.largest_datagram(scope))
            scope.facts["payload_bytes"] = size
            network.watch_datagrams(scope, seconds)
            bandwidth += ["--msg_size", str(size), "udp_bw"]
            if (cap := network.flood_cap_mbit(scope, size)) is not None:
                scope.on_close(lambda: scope.overlay.testbed.apply(CapUplink(source.name, None)))
                scope.overlay.testbed.apply(CapUplink(source.name, cap))
        scope.facts["bandwidth_seconds"] = seconds
        with scope.sampling(deadline):
            scope.run(source, "bandwidth", bandwidth, deadline)

    def parse(self, attempt: Attempt, options: QperfOptions) -> Reading:
        latency, bandwidth = command_of(attempt, "latency"), command_of(attempt, "bandwidth")
        pongs, stream = _figures(latency), _figures(bandwidth)
        received, mbit, window = _delivery(attempt, stream, options)
        reading = Reading(
            metrics={"throughput": mbit},
            flows=[Flow(attempt.trial.source, attempt.trial.target, int(received))],
            notes=flood_notes(attempt),
            window=window,
        )
        if offered := stream.get("send_bw"):
            reading.metrics["offered_rate"] = mbit_per_second(offered, 1)
        _add_latency(
            reading, latency, pongs, options.protocol, _seconds(attempt, "latency", options)
        )
        return reading


def _seconds(attempt: Attempt, test: str, options: QperfOptions) -> int:
    seconds = attempt.facts.get(f"{test}_seconds")
    return seconds if isinstance(seconds, int) and seconds > 0 else math.ceil(options.duration)


def _delivery(
    attempt: Attempt, figures: dict[str, float], options: QperfOptions
) -> tuple[float, float, Window | None]:
    """Bytes and Mbit/s. qperf leaves out any figure that is zero."""
    seconds, window = _seconds(attempt, "bandwidth", options), None
    received, rate = figures.get("recv_bytes", 0), figures.get("recv_bw", figures.get("bw", 0))
    sent = figures.get("send_bytes", 0)
    # The sender does not count the message that it was still writing.
    if received > sent * (1 + MOST_DUPLICATES) + sent / (figures.get("send_msgs") or 1):
        raise TrialError(Status.INVALID, "qperf received more than it sent: the path duplicates")
    flowing = seconds - idle_seconds(attempt)
    if flowing <= 0:
        raise TrialError(Status.INVALID, "qperf's time was up within one round trip")
    mbit, port = mbit_per_second(rate * seconds, flowing), attempt.facts.get("data_port")
    timeline, zero = network.read_datagram_timeline(attempt)
    if isinstance(port, int) and (stream := read_arrivals(attempt, attempt.trial.target, port)):
        timeline, zero, received = stream, arrivals_zero(attempt), stream.points[-1][1]
    if timeline:
        span = timeline.begin + options.warmup, min(timeline.end, timeline.begin + flowing)
        mbit = timeline.rate(*span) if span[0] < span[1] else 0
        window = timeline.window(*span, zero, options.warmup) if mbit else None
    elif options.warmup and received:
        raise TrialError(Status.FAILED, "the receiver did not say when data came", Cause.SETUP)
    if not received or not mbit:
        raise TrialError(Status.STALLED, "qperf connected, and then nothing arrived")
    return received, mbit, window


def _figures(command: Command) -> dict[str, float]:
    require_success(command, "qperf")
    if not re.search(r"^(tcp|udp)_(lat|bw):", command.stdout, re.MULTILINE):
        raise failure(command, "qperf", "printed no result")
    return {name: float(value) for name, value in _FIGURE.findall(command.stdout)}


def _add_latency(
    reading: Reading, command: Command, figures: dict[str, float], protocol: str, seconds: int
) -> None:
    metric, exchanges = f"{protocol}_latency", figures.get("loc_recv_msgs", 0)
    if "latency" not in figures or exchanges < _FEWEST_EXCHANGES:
        reading.unavailable[metric] = (
            f"qperf made fewer than {_FEWEST_EXCHANGES} exchanges before a loss or its time ran out"
        )
        return
    stalled = _final_wait(command, seconds) if protocol == "udp" else 0.0
    if stalled is None:
        reading.unavailable[metric] = "losses hid how much of its time qperf spent on exchanges"
        return
    # qperf divides its time by the messages that either end received.
    spent = figures["latency"] / 1e9 * (exchanges + figures.get("rem_recv_msgs", exchanges))
    require_possible_time(command, "qperf", spent)
    lost = stalled > _LOST_AFTER_EXCHANGES * spent / exchanges
    # Without a loss, the time ran out in an exchange: on average, half-way.
    round_trip = spent * (1 - stalled / seconds) / exchanges if lost else spent / (exchanges + 0.5)
    reading.metrics[metric] = round_trip / 2 * 1e3
    if lost and stalled > _LOSS_SECONDS:
        reading.notes.append(
            "qperf resends no lost datagram, so its UDP latency is that until the first loss."
        )


def _final_wait(command: Command, seconds: float) -> float | None:
    """After a loss qperf waits out its time, and counts that as latency. None if unclear."""
    waits = last_json_line(command, "qperf", _Waits).waits
    final = max((end - begin for begin, end in waits if begin < seconds <= end), default=0.0)
    # Either a loss in a test that began late, or one in the talk after it.
    later = max((end - begin for begin, end in waits if begin >= seconds), default=0.0)
    return None if final >= seconds or later > max(_LOSS_SECONDS, 2 * final) else final
