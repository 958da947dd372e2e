"""UDP one way, at a set rate or as a flood."""

import math
import time
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from meshbench.model.demand import EXCLUSIVE, Demand
from meshbench.model.network import Link
from meshbench.model.reading import Flow, Reading, Series, TrialError
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.model.trial import Cause, Status
from meshbench.network.path import Path
from meshbench.system.host import Job
from meshbench.system.tools import IPERF3, IPTABLES, PYTHON
from meshbench.vpn.interfaces import read_interfaces
from meshbench.workloads.base import BulkOptions, Seconds, Workload
from meshbench.workloads.support import iperf3, network
from meshbench.workloads.support.idle_path import idle_seconds
from meshbench.workloads.support.output import (
    bound,
    command_began,
    flood_notes,
    mbit_per_second,
    number_fact,
)
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.timeline import ByteTimeline

# The same for every VPN, and small enough for IPv6 at MTU 1280.
DATAGRAM_BYTES = 1200
_SET_UP_SECONDS, _SET_UP_ROUND_TRIPS = 1.5, 10
_SET_UP_BYTES = 10_000  # more than the talk before a test, less than any test's first second
_FINE_INTERVAL_SECONDS, _FINE_UNTIL_SECONDS = 0.1, 10
MOST_DUPLICATES = 0.01


class UdpOptions(BulkOptions):
    duration: Seconds = 1
    rate: Annotated[float, Field(ge=0.1, le=100_000)] | Literal["flood"] = 50  # Mbit/s


class Udp(Workload[UdpOptions]):
    name = "udp"
    title = "UDP"
    description = "UDP goodput, loss and jitter, at a set rate and as a flood"
    options = UdpOptions
    headline = "throughput"
    toolsets = ((replace(IPERF3, oldest="3.11"), IPTABLES, PYTHON),)
    cases = ({}, {"rate": "flood"})
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 30}}

    def estimate(self, options: UdpOptions) -> float:
        return options.seconds + 0.3

    def fitted(self, options: UdpOptions, path: Path) -> Settings:
        """Datagrams have no ramp of their own, but a VPN may carry them over TCP."""
        return {"warmup": path.warmup, "duration": max(options.duration, path.shortest_window)}

    def demand(self, options: UdpOptions, path: Path) -> Demand:
        if options.rate == "flood":
            return EXCLUSIVE
        # Unacknowledged and sent in bunches, a datagram costs about half a segment.
        return path.paced_demand(options.rate * 1e6 / 8 / DATAGRAM_BYTES / 2)

    def run(self, scope: TrialScope, options: UdpOptions) -> None:
        size = scope.facts["payload_bytes"] = min(DATAGRAM_BYTES, network.largest_datagram(scope))
        mbit = network.flood_cap_mbit(scope, size) if options.rate == "flood" else options.rate
        unlimited = 0
        bitrate = unlimited if mbit is None else round(mbit * 1e6)
        argv = ["--udp", "--udp-counters-64bit", "--length", str(size), "--bitrate", str(bitrate)]
        link = (scope.source.name, scope.target.name)
        interval = _FINE_INTERVAL_SECONDS if options.seconds < _FINE_UNTIL_SECONDS else 1
        flows = iperf3.Flows(scope, [link], options.seconds, interval=interval)
        network.count_datagrams(scope, flows.ports[link])
        scope.facts["longest_rtt_ms"] = scope.rtt_seconds * 1e3
        sent_before = _sent_bytes(scope)
        with scope.sampling(options.seconds):
            flows.start(argv)
            _stop_if_set_up_was_lost(scope, flows.clients[0], flows.ports[link], sent_before)
            flows.wait()
        flows.await_servers()
        # iperf3 stops counting at the client's last word, which jitter lets overtake datagrams.
        time.sleep(scope.rtt_seconds / 2)
        network.read_datagram_count(scope)

    def parse(self, attempt: Attempt, options: UdpOptions) -> Reading:
        link = (attempt.trial.source, attempt.trial.target)
        if backlog := iperf3.read_backlog(attempt, link, options.seconds):
            return _backlog_reading(link, backlog, options.warmup)
        transfer = iperf3.read_transfer(attempt, link, udp=True)
        arrived = _arrived_bytes(attempt, transfer)
        idle = idle_seconds(attempt)
        # The curve is iperf3's, which misses what overflowed its own socket.
        scale = arrived / transfer.received_bytes
        series = [(second, mbit * scale) for second, mbit in transfer.series(idle)]
        reading = Reading(
            metrics={
                "throughput": mbit_per_second(arrived, _flowing_seconds(attempt, transfer, idle)),
                "offered_rate": mbit_per_second(transfer.sent_bytes, transfer.sent_seconds),
                "loss": 100 * (1 - arrived / transfer.sent_bytes),
            },
            flows=[Flow(*link, arrived)],
            series=[Series("throughput", series)] if series else [],
            notes=transfer.notes + flood_notes(attempt),
        )
        if options.warmup:
            _leave_out_warmup(reading, attempt, transfer, scale, options.warmup)
        if (jitter := transfer.document.end.sum_received.jitter_ms) is None:
            reading.unavailable["jitter"] = "iperf3 did not report it"
        else:
            reading.metrics["jitter"] = jitter
        bound(reading, "jitter", transfer.received_seconds * 1e3, "iperf3")
        return reading


def _leave_out_warmup(
    reading: Reading, attempt: Attempt, transfer: iperf3.Transfer, scale: float, warmup: int
) -> None:
    counted = transfer.timeline(0)
    if not counted.is_sound:
        raise TrialError(Status.FAILED, "iperf3's server did not say when data came", Cause.SETUP)
    timeline = ByteTimeline([(seconds, size * scale) for seconds, size in counted.points])
    first = max(seconds for seconds, size in timeline.points if not size)
    # Jitter thins out the last datagrams.
    tail = number_fact(attempt, "longest_rtt_ms") / 2e3
    begin, end = first + warmup, min(timeline.end, first + transfer.sent_seconds - tail)
    if end <= begin or not (mbit := timeline.rate(begin, end)):
        raise iperf3.stalled(transfer.link, is_after_warmup=True)
    reading.metrics["throughput"] = mbit
    reading.window = timeline.window(begin, end, command_began(attempt, "client"), warmup)


def _backlog_reading(link: Link, backlog: ByteTimeline, warmup: int) -> Reading:
    """The queue was never empty, so its pace is what the path carries."""
    seconds, size = backlog.points[-1]
    why = "iperf3's own count was still queued behind the datagrams"
    return Reading(
        metrics={"throughput": backlog.rate(warmup, seconds)},
        flows=[Flow(*link, int(size))],
        series=[Series("throughput", backlog.series(0, seconds))],
        unavailable=dict.fromkeys(("offered_rate", "loss", "jitter"), why),
        notes=["The VPN queues the datagrams that it cannot carry for many seconds."],
    )


def _arrived_bytes(attempt: Attempt, transfer: iperf3.Transfer) -> int:
    """Not by iperf3's own loss, which counts gaps and so misses a link that dies half-way."""
    totals = transfer.document.end.sum_received
    if not transfer.received_bytes or not transfer.sent_bytes:
        raise iperf3.stalled(transfer.link)
    size = transfer.document.start.test_start.blksize or DATAGRAM_BYTES
    counted = attempt.facts.get("arrived_bytes")
    arrived = max(
        transfer.received_bytes, counted // size * size if isinstance(counted, int) else 0
    )
    # No more can differ than the numbers that the receiver saw.
    numbered = (totals.packets - totals.lost_packets) * size if totals.packets else math.inf
    doubled = int(max(0, transfer.received_bytes - numbered, arrived - transfer.sent_bytes))
    if doubled > size + MOST_DUPLICATES * transfer.sent_bytes or doubled >= arrived:
        reason = f"at least {doubled // size:,} datagrams arrived twice, which hides any loss"
        raise TrialError(Status.INVALID, f"{reason}: the path duplicates packets")
    return arrived - doubled


def _flowing_seconds(attempt: Attempt, transfer: iperf3.Transfer, idle: float) -> float:
    """The sender's time, and that which a queue took to drain after it."""
    longest = attempt.facts.get("longest_rtt_ms")
    seconds = transfer.received_seconds - (longest / 1e3 if isinstance(longest, float) else idle)
    # A lost word at the start or the end also keeps the receiver waiting, but with no data.
    busy = [number for number, (_, size) in enumerate(transfer.intervals) if size]
    inner = transfer.intervals[busy[0] : busy[-1]] if busy else []
    if size := sum(size for _, size in inner[1:]):
        seconds = min(seconds, transfer.received_bytes / size * (inner[-1][0] - inner[0][0]))
    return max(transfer.sent_seconds, seconds)


def _stop_if_set_up_was_lost(scope: TrialScope, client: Job, port: int, sent_before: int) -> None:
    """iperf3 would wait 30 s for the one datagram that answers its greeting."""
    seconds = _SET_UP_SECONDS + _SET_UP_ROUND_TRIPS * scope.rtt_seconds
    greeted = False
    while not client.ends_within(seconds) and not client.overdue:
        if _sent_bytes(scope) - sent_before > _SET_UP_BYTES:
            return
        if greeted:
            client.stop()
        greeted = bool(scope.source.host.succeed(["ss", "-Hun", f"dport = :{port}"]))


def _sent_bytes(scope: TrialScope) -> int:
    interface = read_interfaces(scope.source.host).get(scope.source.interface)
    return interface.counters.tx_bytes if interface else 0
