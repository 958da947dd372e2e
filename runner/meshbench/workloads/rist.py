"""A constant-rate video through librist, scored by what comes out at the far end."""

import statistics
from typing import Annotated, Literal

from pydantic import Field

from meshbench.model.demand import Demand
from meshbench.model.reading import Flow, Reading, TrialError
from meshbench.model.records import Attempt, Command
from meshbench.model.trial import Status
from meshbench.network.path import Path
from meshbench.system.host import Job, wait_until
from meshbench.system.tools import PYTHON, Tool
from meshbench.workloads.base import Options, Seconds, Workload
from meshbench.workloads.probes.video import PADDING_PACKETS
from meshbench.workloads.support.network import largest_datagram
from meshbench.workloads.support.output import (
    Amount,
    Count,
    Printed,
    Span,
    bound,
    command_of,
    failure,
    json_lines,
    last_json_line,
    longest_seconds,
    mbit_per_second,
    require_success,
)
from meshbench.workloads.support.scope import TrialScope

RIST_SENDER = Tool("ristsender", "rist-tools", "librist", "--help")
RIST_RECEIVER = Tool("ristreceiver", "rist-tools", "librist", "--help")
FFMPEG = Tool("ffmpeg", "ffmpeg", "ffmpeg-headless", "-version")

_TS_PACKET_BYTES = 188
_USUAL_PAYLOAD_BYTES = 7 * _TS_PACKET_BYTES
_RIST_HEADER_BYTES = 32  # GRE and RTP, with the extensions of newer versions
_VIDEO_SECONDS = 2
_REPORT_MS = 200
_RATE_TOLERANCE = 0.05
_CONNECTED = "Connection Status changed"


class RistOptions(Options):
    duration: Seconds = 1
    rate: Annotated[float, Field(ge=0.5, le=100)] = 3.3  # Mbit/s
    payload: (
        Annotated[int, Field(ge=_TS_PACKET_BYTES, le=_USUAL_PAYLOAD_BYTES, multiple_of=188)]
        | Literal["fit"]
    ) = "fit"
    buffer: Annotated[int, Field(ge=50, le=30_000)] = 400  # ms in which to recover a packet


class _Counted(Printed):
    packets: Count
    bytes: Count
    whole: Count | None = None  # packets of the size that went in


class _Fed(Printed):
    packets: Annotated[Count, Field(ge=1)]
    bytes: Count
    seconds: Span


class _FlowStats(Printed):
    quality: Amount
    received: Count
    recovered_total: Count
    lost: Count


class _PeerStats(Printed):
    rtt: Amount  # ms; `avg_rtt` starts from a guess and takes seconds to forget it


class _Peer(Printed):
    stats: _PeerStats


class _Instant(Printed):
    stats: _FlowStats
    peers: list[_Peer] = Field(default_factory=list)


class _Receiver(Printed):
    flowinstant: _Instant


class _Report(Printed):
    receiver: _Receiver = Field(alias="receiver-stats")


class Rist(Workload[RistOptions]):
    name = "rist"
    title = "RIST video"
    short_title = "RIST"
    description = "Share of a constant-rate video that librist delivers"
    options = RistOptions
    headline = "delivered"
    toolsets = ((RIST_SENDER, RIST_RECEIVER, FFMPEG, PYTHON),)
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 30, "payload": 1316}}

    def estimate(self, options: RistOptions) -> float:
        return options.duration + options.buffer / 1e3 + 1

    def demand(self, options: RistOptions, path: Path) -> Demand:
        # librist's own threads cost several times what its packets do.
        return path.paced_demand(5 * options.rate * 1e6 / 8 / _USUAL_PAYLOAD_BYTES)

    def run(self, scope: TrialScope, options: RistOptions) -> None:
        source, target = scope.source, scope.target
        video = _video(scope, options.rate)
        room = min(_USUAL_PAYLOAD_BYTES, largest_datagram(scope) - _RIST_HEADER_BYTES)
        payload = room - room % _TS_PACKET_BYTES if options.payload == "fit" else options.payload
        scope.facts["payload_bytes"] = payload
        port, inlet, outlet = (scope.work_folder.port() for _ in range(3))
        url = f"{target.at(port)}?buffer={options.buffer}"
        seconds = options.duration + options.buffer / 1e3

        counting = scope.probe(target, "video", "count", outlet, payload)
        counter = scope.serve(target, "counter", counting, ("udp", outlet), seconds)
        receiving = ["ristreceiver", "-i", f"rist://@{url}", "-o", f"udp://127.0.0.1:{outlet}"]
        receiving += ["-S", str(_REPORT_MS)]
        receiver = scope.serve(target, "receiver", receiving, ("udp", port), seconds)
        sending = ["ristsender", "-i", f"udp://127.0.0.1:{inlet}", "-o", f"rist://{url}"]
        sending += ["-S", "0"]
        sender = scope.serve(source, "sender", sending, ("udp", inlet), seconds)
        # Until both ends have shaken hands, librist throws its input away.
        for job in (receiver, sender):
            _await_connection(scope, job)

        feeding = scope.probe(source, "video", "feed", inlet, video, payload, options.rate)
        with scope.sampling(seconds):
            deadline = 2 * options.duration + scope.patience
            scope.run(source, "feeder", [*feeding, str(options.duration)], deadline)
        _await_drained(scope, receiver, options)
        sender.stop("INT")
        receiver.stop("INT")
        counter.stop()

    def parse(self, attempt: Attempt, options: RistOptions) -> Reading:
        for role in ("receiver", "sender", "counter"):
            if (command := command_of(attempt, role)).ending != "stopped":
                raise failure(command, f"the RIST {role}", "ended during the stream")
        feeder = command_of(attempt, "feeder")
        require_success(feeder, "the video feeder")
        fed = last_json_line(feeder, "the video feeder", _Fed)
        got = last_json_line(command_of(attempt, "counter"), "the video counter", _Counted)
        offered = mbit_per_second(fed.bytes, fed.seconds)
        if abs(offered / options.rate - 1) > _RATE_TOLERANCE:
            reason = f"the video went out at {offered:.2f} Mbit/s and not {options.rate:g}"
            raise TrialError(Status.INVALID, f"{reason}; free the sender's cores")
        if not got.packets:
            reason = f"RIST connected, and then none of {fed.packets} packets of video arrived"
            raise TrialError(Status.STALLED, reason)
        notes = []
        if got.bytes * fed.packets != fed.bytes * got.packets:
            reason = "video packets came out in other sizes than went in: the path alters datagrams"
            if got.whole is None:
                raise TrialError(Status.INVALID, reason)
            if not got.whole:
                raise TrialError(Status.STALLED, f"all {reason}")
            got = _Counted(packets=got.whole, bytes=got.whole * fed.bytes // fed.packets)
            notes.append(f"Some {reason}. Those count as lost.")
        if got.packets > fed.packets:
            raise TrialError(Status.INVALID, "more video came out than went in")
        reading = Reading(
            metrics={
                "delivered": 100 * got.packets / fed.packets,
                "lost_packets": fed.packets - got.packets,
                "offered_rate": offered,
                "throughput": mbit_per_second(got.bytes, fed.seconds),
            },
            flows=[Flow(attempt.trial.source, attempt.trial.target, got.bytes)],
            notes=notes,
        )
        receiver = command_of(attempt, "receiver")
        _add_librists_view(reading, receiver)
        bound(reading, "quality", 100, "librist")
        bound(reading, "recovered_packets", got.packets + 2 * PADDING_PACKETS, "librist")
        bound(reading, "rtt", longest_seconds(receiver) * 1e3, "librist")
        return reading


def _video(scope: TrialScope, mbit: float) -> str:
    """Noise, since a test pattern encodes far below any rate that is asked for."""
    bits, picture = round(mbit * 1e6), str(round(mbit * 0.8e6))
    size = "320x180" if mbit < 8 else "1280x720"

    def make(folder: str) -> None:
        argv = ["ffmpeg", "-nostdin", "-loglevel", "error", "-f", "lavfi", "-i"]
        argv += [f"testsrc=size={size}:rate=30,noise=alls=30:allf=t", "-t", str(_VIDEO_SECONDS)]
        argv += ["-c:v", "mpeg2video", "-b:v", picture, "-minrate", picture, "-maxrate", picture]
        argv += ["-bufsize", picture, "-f", "mpegts", "-muxrate", str(bits), f"{folder}/video.ts"]
        scope.prepare(scope.source, "the video", argv)

    return f"{scope.work_folder.once(scope.source.host, f'video-{bits}', make)}/video.ts"


def _await_connection(scope: TrialScope, job: Job) -> None:
    scope.await_ready(job, "RIST connection", lambda: _CONNECTED in job.output())


def _await_drained(scope: TrialScope, receiver: Job, options: RistOptions) -> None:
    """The receiver holds each packet for the length of its buffer, and reports as time passes."""

    def reports() -> int:
        return receiver.output().count("flowinstant")

    seconds = options.buffer / 1e3 + scope.rtt_seconds
    due = reports() + 1 + seconds * 1e3 / _REPORT_MS
    wait_until(lambda: reports() >= due or not receiver.running, seconds + 1)


def _add_librists_view(reading: Reading, receiver: Command) -> None:
    reports = json_lines(receiver.stdout + receiver.stderr, _Report)
    instants = [report.receiver.flowinstant for report in reports]
    # Counters restart with each report, and one in which nothing arrived claims quality 100.
    active = [instant for instant in instants if instant.stats.received]
    if not active:
        reason = "librist printed no statistics"
        reading.unavailable |= dict.fromkeys(("quality", "recovered_packets", "rtt"), reason)
        return
    reading.metrics["quality"] = statistics.fmean(
        [each.stats.quality for each in active], [each.stats.received for each in active]
    )
    reading.metrics["recovered_packets"] = sum(each.stats.recovered_total for each in instants)
    if rtts := [peer.stats.rtt for each in active for peer in each.peers]:
        reading.metrics["rtt"] = statistics.fmean(rtts)
    else:
        reading.unavailable["rtt"] = "librist reported no peer"
