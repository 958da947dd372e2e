"""iperf3's TCP flows, and their rates over the time in which all of them ran."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from meshbench.model.network import Link
from meshbench.model.reading import Flow, Reading, Series, TrialError, Window
from meshbench.model.records import Attempt
from meshbench.model.trial import Cause, Status
from meshbench.vpn.contact import Endpoint
from meshbench.workloads.support.arrivals import arrivals_zero, read_arrivals, watch_arrivals
from meshbench.workloads.support.idle_path import idle_rtts_ms, idle_seconds, start_idle_ping
from meshbench.workloads.support.iperf3 import Flows, Transfer, read_transfer, stalled
from meshbench.workloads.support.output import bound, command_began, mbit_per_second
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.timeline import ByteTimeline

_LEAST_OVERLAP, _LEAST_SPAN = 0.25, 0.9  # of the time asked for
RETRY_MARGIN_SECONDS = 2
_FEW_BLOCKS = 100
# TCP's own limits. A kernel counter that wrapped shows as 2^31 or more.
_BOUNDS = {"mss": 2**16, "max_cwnd": 2**21, "max_send_window": 2**20, "retransmits": 2**31 - 1}


@dataclass(frozen=True)
class TcpFlow:
    transfer: Transfer
    received_bytes: int
    throughput: float
    series: list[tuple[float, float]]
    window: Window | None = None
    warmup: float = 0
    note: str = ""

    @property
    def retransmits(self) -> int | None:
        """Without those of the warm-up, in which slow start overshoots."""
        document = self.transfer.document
        if not self.warmup:
            return document.end.sum_sent.retransmits
        sums = [each.sum for each in document.intervals if (each.sum.end or 0) > self.warmup + 0.5]
        counts = [each.retransmits for each in sums if each.retransmits is not None]
        return sum(counts) if counts else None

    @property
    def segments(self) -> float:
        """Delivered in the same time. The sender's bytes include all that never left its socket."""
        size: float = self.received_bytes
        if self.warmup:
            size = self.throughput * 1e6 / 8 * (self.transfer.sent_seconds - self.warmup)
        return size / (self.transfer.document.start.mss or math.inf)


def tcp_words(algorithm: str, mss: int | str = "path") -> list[str]:
    return ["--congestion", algorithm, *(["--set-mss", str(mss)] if mss != "path" else [])]


def watched_flows(
    scope: TrialScope, links: Sequence[Link], duration: float, warmup: float, streams: int = 1
) -> Flows:
    flows, ports = Flows(scope, links, duration, streams), defaultdict(list)
    for (_, target), port in flows.ports.items():
        ports[target].append(port)
    watch_arrivals(scope, ports, duration, warmup, flows.longest)
    return flows


def run_flows(
    scope: TrialScope,
    links: Sequence[Link],
    duration: float,
    warmup: float,
    options: Sequence[str],
    *,
    streams: int = 1,
    sampled: Endpoint | None = None,
) -> None:
    """`duration` includes the warm-up."""
    if len(links) > 1:
        duration += RETRY_MARGIN_SECONDS * (scope.attempt - 1)
    idle_ping = start_idle_ping(scope, *(scope.overlay.ends[name] for name in links[0]))
    flows = watched_flows(scope, links, duration, warmup, streams)
    scope.finish(idle_ping)
    with scope.sampling(flows.longest, sampled):
        flows.start(options)
        flows.wait()
    flows.await_servers()


def read_tcp(
    attempt: Attempt, links: Sequence[Link], algorithm: str, warmup: float
) -> list[TcpFlow]:
    """All flows or none: a sum with one missing would pass for a slow network."""
    transfers, timelines, errors = [], [], []
    for link in links:
        try:
            transfer = _sound(read_transfer(attempt, link), algorithm)
            if timeline := read_arrivals(attempt, link[1], transfer.port):
                timelines.append(_with_late_start(timeline, transfer.sent_seconds))
            elif not transfer.received_bytes:
                raise stalled(link)
            transfers.append(transfer)
        except TrialError as error:
            errors.append(error)
    if errors and len(links) > 1:
        worst = max(errors, key=lambda error: error.outcome.status.spoils_run)
        reason = f"{len(errors)} of {len(links)} flows did not run: {worst.outcome.reason}"
        raise TrialError(worst.outcome.status, reason, Cause.SOME_FLOWS)
    if errors:
        raise errors[0]
    if transfers and len(timelines) == len(transfers):
        return _over_window(transfers, timelines, warmup, arrivals_zero(attempt))
    idle = idle_seconds(attempt)
    if transfers and warmup:
        timelines = [transfer.timeline(idle) for transfer in transfers]
        if not all(timeline.is_sound for timeline in timelines):
            reason = "neither the receiver's kernel nor its iperf3 said when the data arrived"
            raise TrialError(Status.FAILED, reason, Cause.SETUP)
        return _over_window(transfers, timelines, warmup, command_began(attempt, "client"))
    return [_by_totals(transfer, idle) for transfer in transfers]


def tcp_reading(attempt: Attempt, flows: Sequence[TcpFlow]) -> Reading:
    labelled = len(flows) > 1
    reading = Reading(
        metrics={"throughput": sum(flow.throughput for flow in flows)},
        flows=[Flow(*flow.transfer.link, flow.received_bytes) for flow in flows],
        series=[
            Series("throughput", flow.series, ">".join(flow.transfer.link) if labelled else "")
            for flow in flows
            if flow.series
        ],
        notes=sorted(
            {note for flow in flows for note in (*flow.transfer.notes, flow.note) if note}
        ),
    )
    if windows := [flow.window for flow in flows if flow.window]:
        parts = zip(*(window.rates for window in windows), strict=True)
        reading.window = replace(windows[0], rates=list(map(sum, parts)))
    if rtts := idle_rtts_ms(attempt):
        reading.metrics["rtt_min"] = min(rtts)
    else:
        reading.unavailable["rtt_min"] = (
            "no ping timed the idle path, and iperf3 samples the RTT only under load"
        )
    documents = [flow.transfer.document for flow in flows]
    senders = [sender for document in documents for sender in document.senders]
    details: dict[str, tuple[list[int | None], Callable[[list[int]], int], float]] = {
        "retransmits": ([flow.retransmits for flow in flows], sum, 1.0),
        "mss": ([document.start.mss for document in documents], min, 1.0),
        "max_cwnd": ([sender.max_snd_cwnd or None for sender in senders], max, 1 / 1024),
        "max_send_window": ([sender.max_snd_wnd or None for sender in senders], max, 1 / 1024),
    }
    for metric, (values, combine, scale) in details.items():
        known = [value for value in values if value is not None]
        if len(known) == len(values):
            reading.metrics[metric] = combine(known) * scale
        else:
            reading.unavailable[metric] = "iperf3 did not report it"
    for metric, most in _BOUNDS.items():
        bound(reading, metric, most, "iperf3")
    segments = sum(flow.segments for flow in flows)
    if segments and {"retransmits", "mss"} <= reading.metrics.keys():
        reading.metrics["retransmit_rate"] = 100 * reading.metrics["retransmits"] / segments
    else:
        reading.unavailable["retransmit_rate"] = "iperf3 did not report what it takes"
    return reading


def _with_late_start(timeline: ByteTimeline, seconds: float) -> ByteTimeline:
    """A path that held up the first data must not gain by that."""
    if timeline.end - timeline.begin >= _LEAST_SPAN * seconds:
        return timeline
    return ByteTimeline([(timeline.end - seconds, 0), (timeline.begin - 1e-6, 0), *timeline.points])


def _over_window(
    transfers: Sequence[Transfer],
    timelines: Sequence[ByteTimeline],
    warmup: float,
    zero: float | None,
) -> list[TcpFlow]:
    """A flow that starts early or ends late has a shared link to itself, which would add up."""
    pairs = list(zip(transfers, timelines, strict=True))
    first = max(timeline.begin for timeline in timelines)
    begin = first + warmup
    end = min(min(line.end, line.begin + each.sent_seconds) for each, line in pairs)
    if end - begin <= max(
        0, _LEAST_OVERLAP * min(transfer.sent_seconds - warmup for transfer in transfers)
    ):
        reason = f"the flows ran together for only {max(0, end - begin):.1f} s"
        raise TrialError(Status.INVALID, f"{reason}; use a longer --duration", Cause.SETUP)
    if not any(timeline.rate(begin, end) for timeline in timelines):
        raise stalled(transfers[0].link, is_after_warmup=bool(warmup))
    return [
        TcpFlow(
            transfer,
            max(transfer.received_bytes, int(timeline.points[-1][1])),
            timeline.rate(begin, end),
            timeline.series(first, end),
            timeline.window(begin, end, zero, warmup),
            warmup,
        )
        for transfer, timeline in pairs
    ]


def _by_totals(transfer: Transfer, idle: float) -> TcpFlow:
    """Where the kernel was not asked, or could not say."""
    size, test = transfer.received_bytes, transfer.document.start.test_start
    if not size:
        raise stalled(transfer.link)
    seconds = max(transfer.sent_seconds, transfer.received_seconds - idle)
    flow = TcpFlow(transfer, size, mbit_per_second(size, seconds), transfer.series(idle))
    unread = test.blksize * test.num_streams
    if not unread or size % test.blksize or size >= _FEW_BLOCKS * unread:
        return flow
    note = "This iperf3 counted few, whole blocks, so half a block is added for each stream."
    return replace(flow, throughput=mbit_per_second(size + unread / 2, seconds), note=note)


def _sound(transfer: Transfer, algorithm: str) -> Transfer:
    used, test = transfer.document.end.sender_tcp_congestion, transfer.document.start.test_start
    if used not in (None, algorithm):
        raise TrialError(Status.INVALID, f"{transfer.link[0]} used {used} and not {algorithm}")
    # The sender does not count a block that it was still writing.
    if transfer.received_bytes > transfer.sent_bytes + test.blksize * test.num_streams:
        reason = f"{transfer.link[1]} counted more bytes than {transfer.link[0]} sent"
        raise TrialError(Status.INVALID, reason)
    return transfer
