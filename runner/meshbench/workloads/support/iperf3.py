"""Drives iperf3: a fresh one-shot server and a client for each flow.

Never `--bidir`. Its streams are told apart by the order in which they connect, which jitter upsets.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from meshbench.model.network import Link
from meshbench.model.reading import TrialError
from meshbench.model.records import Attempt, Command
from meshbench.model.trial import Cause, Status, Trial
from meshbench.system.host import Job, in_parallel
from meshbench.workloads.support.iperf3_document import Document, parse_document
from meshbench.workloads.support.output import (
    command_of,
    commands_of,
    require_in_time,
    require_possible_time,
    require_success,
)
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.timeline import ByteTimeline

_CONNECT_MS = 10_000
_LEAST_SHARE_OF_TIME = 0.9
_SERVER_GRACE_SECONDS = 1
# Streams connect one after another, and a lost SYN costs a second.
_STREAM_ROUND_TRIPS, _STREAM_SECONDS = 2, 0.3
_COLLAPSE_SECONDS = 5


@dataclass(frozen=True)
class Transfer:
    """One flow that ran to its end."""

    link: Link
    document: Document
    sent_bytes: int
    sent_seconds: float
    received_bytes: int
    received_seconds: float
    intervals: list[tuple[float, int]]  # the receiver's: when each ended, and its bytes

    @property
    def port(self) -> int | None:
        return next((each.remote_port for each in self.document.start.connected), None)

    def timeline(self, idle: float) -> ByteTimeline:
        """By the receiver's count, whose clock started `idle` seconds before the data."""
        totals = accumulate(size for _, size in self.intervals)
        points = [(end, total) for (end, _), total in zip(self.intervals, totals, strict=True)]
        return ByteTimeline([(idle, 0), *(point for point in points if point[0] > idle)])

    def series(self, idle: float) -> list[tuple[float, float]]:
        timeline = self.timeline(idle)
        return timeline.series(idle, timeline.end) if timeline.is_sound else []

    @property
    def notes(self) -> list[str]:
        return [f"iperf3 said: {self.document.warning}"] if self.document.warning else []


class Flows:
    """The servers are listening once this exists."""

    def __init__(
        self,
        scope: TrialScope,
        links: Sequence[Link],
        duration: float,
        streams: int = 1,
        interval: float = 1,
    ) -> None:
        self._scope = scope
        self._links = links
        self._interval = interval
        self._seconds = math.ceil(duration)  # iperf3 takes whole seconds
        per_stream = _STREAM_ROUND_TRIPS * scope.rtt_seconds + _STREAM_SECONDS
        self.longest = self._seconds + (streams - 1) * per_stream
        self.longest += 2 * scope.path.drain_seconds(self._seconds)  # it ends in two exchanges
        self._streams = ["--parallel", str(streams)] if streams > 1 else []
        self.ports = _ports(scope, links)
        self._servers = in_parallel(self._serve, links)
        self.clients: list[Job] = []

    def start(self, options: Sequence[str]) -> None:
        scope = self._scope
        for link in self._links:
            source, target = (scope.overlay.ends[name] for name in link)
            argv = ["iperf3", "--client", target.address, "--port", str(self.ports[link])]
            argv += ["--bind", source.address, "--json", "--time", str(self._seconds)]
            argv += ["--connect-timeout", str(_CONNECT_MS), *self._streams, *options]
            role = _role("client", link, scope.trial)
            self.clients.append(scope.start(source, role, argv, self.longest + scope.patience))

    def wait(self) -> None:
        for client in self.clients:
            self._scope.finish(client)

    def await_servers(self) -> None:
        """A server prints once the client's last word arrives, or else when it is stopped."""
        in_parallel(lambda server: server.ends_within(_SERVER_GRACE_SECONDS), self._servers)

    def _serve(self, link: Link) -> Job:
        target, port = self._scope.overlay.ends[link[1]], self.ports[link]
        argv = ["iperf3", "--server", "--one-off", "--json", "--interval", f"{self._interval:g}"]
        argv += ["--bind", target.address, "--port", str(port)]
        role = _role("server", link, self._scope.trial)
        return self._scope.serve(target, role, argv, ("tcp", port), self.longest)


def _ports(scope: TrialScope, links: Sequence[Link]) -> dict[Link, int]:
    """Servers on different hosts may share one, as they must in a large mesh."""
    ports: dict[Link, int] = {}
    for link in sorted(links, key=lambda link: link[1]):
        ports[link] = scope.work_folder.port()
    if len({(target, port) for (_, target), port in ports.items()}) < len(links):
        reason = f"one host cannot serve more than {len(set(ports.values()))} flows at once"
        raise TrialError(Status.UNSUPPORTED, reason)
    return ports


def read_transfer(attempt: Attempt, link: Link, *, udp: bool = False) -> Transfer:
    client = command_of(attempt, _role("client", link, attempt.trial))
    servers = commands_of(attempt, _role("server", link, attempt.trial))
    intervals = _receivers_intervals(servers[-1]) if servers else []
    if client.ending == "deadline" and not udp:
        _rule_out_collapse(link, intervals)
    document = _finished_document(client, udp)
    sent, received = document.end.sum_sent, document.end.sum_received
    if sent.bytes is None or received.bytes is None or not sent.seconds:
        reason = f"iperf3 on {client.host} gave no totals; UDP needs version 3.11 or later"
        raise TrialError(Status.FAILED, reason)
    if not received.seconds:
        raise stalled(link)
    require_possible_time(client, "iperf3", max(sent.seconds, received.seconds))
    if sent.seconds < _LEAST_SHARE_OF_TIME * (asked := document.start.test_start.duration):
        reason = f"iperf3 on {client.host} sent for {sent.seconds:.2f} s and not {asked:g}"
        raise TrialError(Status.INVALID, reason)
    return Transfer(
        link, document, sent.bytes, sent.seconds, received.bytes, received.seconds, intervals
    )


def read_backlog(attempt: Attempt, link: Link, seconds: float) -> ByteTimeline | None:
    """What arrived, if time ran out with the client's last word queued behind its data."""
    servers = commands_of(attempt, _role("server", link, attempt.trial))
    if (
        not servers
        or command_of(attempt, _role("client", link, attempt.trial)).ending != "deadline"
    ):
        return None
    intervals = _receivers_intervals(servers[-1])
    busy = [(end, size) for end, size in intervals if size]
    if not busy or busy[-1][0] < math.ceil(seconds) + _COLLAPSE_SECONDS:
        return None
    require_possible_time(servers[-1], "iperf3", busy[-1][0])
    totals = accumulate(size for _, size in busy)
    timeline = ByteTimeline([(0.0, 0), *zip((end for end, _ in busy), totals, strict=True)])
    return timeline if timeline.is_sound else None


def stalled(link: Link, is_after_warmup: bool = False) -> TrialError:
    when = "after the warm-up" if is_after_warmup else "then"
    reason = f"{link[0]} connected to {link[1]}, and {when} nothing arrived there"
    return TrialError(Status.STALLED, reason)


def _rule_out_collapse(link: Link, received: list[tuple[float, int]]) -> None:
    """A client that cannot end may be hung. If its server was counting zeros, the path is dead."""
    last_arrival = max((time for time, size in received if size), default=0.0)
    if received and (silence := received[-1][0] - last_arrival) >= _COLLAPSE_SECONDS:
        raise TrialError(
            Status.STALLED,
            f"the transfer collapsed: {link[1]} was connected to {link[0]}, and from second "
            f"{last_arrival:.0f} on got nothing for {silence:.0f} s",
        )


def _finished_document(client: Command, udp: bool) -> Document:
    try:
        document = parse_document(client)
    except TrialError:
        require_in_time(client, "iperf3")
        raise
    if udp and not document.start.connected and "connect to server" not in document.error:
        # The set-up is a single datagram each way, and neither is ever resent.
        reason = f"iperf3 on {client.host} could not set up its UDP stream ({document.error})"
        raise TrialError(Status.FAILED, reason, Cause.SETUP)
    if udp and client.ending == "deadline" and document.intervals:
        raise TrialError(
            Status.TIMEOUT,
            f"iperf3 on {client.host} had no results after {client.elapsed:.0f} s, as happens when "
            "the VPN queues the datagrams that it cannot carry; try a lower udp:rate",
        )
    require_in_time(client, "iperf3")
    if document.error:
        status = Status.UNSUPPORTED if "TCP_CONGESTION" in document.error else Status.FAILED
        raise TrialError(status, f"iperf3 on {client.host} reported: {document.error[:300]}")
    require_success(client, "iperf3")
    return document


def _receivers_intervals(server: Command) -> list[tuple[float, int]]:
    try:
        sums = [interval.sum for interval in parse_document(server).intervals]
    except TrialError:
        return []  # the client has the receiver's totals; only the curve is lost
    return [(each.end, each.bytes) for each in sums if each.end and each.bytes is not None]


def _role(side: str, link: Link, trial: Trial) -> str:
    return side if link == (trial.source, trial.target) else f"{side} {link[0]}>{link[1]}"
