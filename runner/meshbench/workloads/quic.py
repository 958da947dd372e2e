"""HTTP/3 downloads: a few short ones for the delays, then endless ones for the bandwidth.

Both pairs of tools start with 1,200-byte packets, which fit every IPv6 tunnel.
"""

import statistics
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from meshbench.model.demand import Demand
from meshbench.model.reading import Flow, Reading, Series, TrialError
from meshbench.model.records import Attempt, Command
from meshbench.model.trial import Status
from meshbench.network.path import Path
from meshbench.system.host import shell
from meshbench.system.tools import OPENSSL, PYTHON, Tool
from meshbench.workloads.base import BulkOptions, Seconds, Workload
from meshbench.workloads.support.nginx import nginx_command
from meshbench.workloads.support.output import (
    Amount,
    Count,
    Printed,
    command_of,
    commands_of,
    failure,
    json_lines,
    last_json_line,
    mbit_per_second,
    require_possible_time,
    require_success,
)
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.timeline import ByteTimeline

# nixpkgs builds ngtcp2 without these two, and Debian 12's curl and nginx have no HTTP/3.
NGTCP2_CLIENT = Tool("gtlsclient", "ngtcp2-client", "", version_option="")
NGTCP2_SERVER = Tool("gtlsserver", "ngtcp2-server", "", version_option="")
CURL = Tool("curl", "curl", "curl", feature="HTTP3")
NGINX_HTTP3 = Tool("nginx", "nginx-light", "nginx", "-V", feature="http_v3")

_SHORT_DOWNLOADS = 5
_SHORT_BYTES, _ENDLESS_BYTES = 1000, 2**40
_CURL_TIMES = '{"handshake": %{time_appconnect}, "first_byte": %{time_starttransfer}}\n'

_MAKE_SITE = f"""
set -e
cd "$1"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 3650 \
  -subj /CN=meshbench -keyout key.pem -out certificate.pem
mkdir empty files
truncate -s {_SHORT_BYTES} files/{_SHORT_BYTES}
truncate -s {_ENDLESS_BYTES} files/{_ENDLESS_BYTES}
"""


class QuicOptions(BulkOptions):
    duration: Seconds = 1
    connections: Annotated[int, Field(ge=1, le=128)] = 1


@dataclass(frozen=True)
class _Commands:
    server: list[str]
    short: list[str]
    endless: list[str]


class _Meter(Printed):
    seconds: Amount
    bytes: list[Count]
    timeline: list[tuple[Amount, Count]]
    ended: list[int]
    waited: Amount | None = None  # for the first byte


class _CurlTimes(Printed):
    handshake: Amount  # seconds
    first_byte: Amount


class _Frame(Printed):
    frame_type: str
    stream_id: int | None = None
    offset: int | None = None


class _Header(Printed):
    packet_type: str


class _Packet(Printed):
    frames: list[_Frame]
    header: _Header


class _QlogEvent(Printed):
    time: Amount  # whole milliseconds
    name: str
    data: _Packet


class Quic(Workload[QuicOptions]):
    name = "quic"
    title = "QUIC"
    description = "QUIC bandwidth, handshake time and time to first byte"
    options = QuicOptions
    headline = "throughput"
    toolsets = (
        (NGTCP2_CLIENT, NGTCP2_SERVER, OPENSSL, PYTHON),
        (CURL, NGINX_HTTP3, OPENSSL, PYTHON),
    )
    presets = {"standard": {"duration": 10}, "thesis": {"duration": 30, "connections": 8}}

    def estimate(self, options: QuicOptions) -> float:
        return options.warmup + options.duration + 0.9

    def demand(self, options: QuicOptions, path: Path) -> Demand:
        # In user space, a packet costs about four times what TCP's does.
        return path.streams_demand(links=4, streams=options.connections, is_timed=True)

    def round_trips(self, options: QuicOptions) -> float:
        return 16

    def run(self, scope: TrialScope, options: QuicOptions) -> None:
        source, target, port = scope.source, scope.target, scope.work_folder.port()
        site = scope.work_folder.once(
            target.host,
            "quic",
            lambda folder: scope.prepare(target, "a certificate", shell(_MAKE_SITE, folder)),
        )
        has_ngtcp2 = NGTCP2_CLIENT in scope.work_folder.tools[self.name]
        scope.facts["quic_stack"] = "ngtcp2" if has_ngtcp2 else "curl and nginx"
        commands = (_ngtcp2 if has_ngtcp2 else _curl_and_nginx)(scope, site, port)
        length = options.warmup + options.duration
        seconds = length + _SHORT_DOWNLOADS * scope.patience
        scope.serve(target, "server", commands.server, ("udp", port), seconds)
        for _ in range(_SHORT_DOWNLOADS):
            done = scope.run(source, "short download", commands.short, 2 * scope.patience)
            if _delays(done) is None:
                return
        meter = scope.probe(source, "meter", length, options.connections, scope.patience)
        with scope.sampling(length):
            deadline = length + 2 * scope.patience
            scope.run(source, "download", [*meter, *commands.endless], deadline)

    def parse(self, attempt: Attempt, options: QuicOptions) -> Reading:
        command_of(attempt, "short download")
        delays = []
        for command in commands_of(attempt, "short download"):
            if (found := _delays(command)) is None:
                raise _no_answer(command)
            require_possible_time(command, "the QUIC client", found[1] / 1e3)
            if found[0] > found[1]:
                raise TrialError(Status.INVALID, "the QUIC client timed data before its handshake")
            delays.append(found)
        download = command_of(attempt, "download")
        require_success(download, "the QUIC download")
        meter = last_json_line(download, "the QUIC download", _Meter)
        if meter.ended or len(meter.bytes) != options.connections:
            raise failure(download, "a QUIC client", "ended before its time")
        if not all(meter.bytes) or not meter.seconds:
            idle = f"{meter.bytes.count(0)} of {options.connections}"
            raise TrialError(Status.STALLED, f"nothing arrived on {idle} QUIC connections")
        require_possible_time(download, "the QUIC download", meter.seconds)
        # What started the clock had come before it.
        timed = sum(meter.bytes) - (meter.timeline[0][1] if meter.timeline else 0)
        if timed <= 0:
            raise TrialError(Status.STALLED, "nothing arrived by QUIC after its first bytes")
        timeline = ByteTimeline(list(meter.timeline))
        rates = timeline.series(0, timeline.end) if timeline.is_sound else []
        reading = Reading(
            metrics={
                "throughput": mbit_per_second(timed, meter.seconds),
                "handshake": statistics.median(handshake for handshake, _ in delays),
                "ttfb": statistics.median(first_byte for _, first_byte in delays),
            },
            flows=[Flow(attempt.trial.target, attempt.trial.source, sum(meter.bytes))],
            series=[Series("throughput", rates)] if rates else [],
        )
        if timeline.is_sound and timeline.end > options.warmup and meter.waited is not None:
            span, zero = (options.warmup, timeline.end), (download.began or 0) + meter.waited
            reading.metrics["throughput"] = timeline.rate(*span)
            reading.window = timeline.window(*span, zero, options.warmup)
        if options.warmup and not (reading.window and reading.metrics["throughput"]):
            raise TrialError(Status.STALLED, "nothing arrived by QUIC after the warm-up")
        return reading


def _ngtcp2(scope: TrialScope, site: str, port: int) -> _Commands:
    where = [scope.target.address, str(port)]
    common = ["--quiet", "--cc=cubic", f"--handshake-timeout={scope.patience:.0f}s"]
    # Asked for /N, the server makes up N bytes. The client can only save them in a folder.
    server = ["gtlsserver", *common, f"--htdocs={site}/empty", f"--max-dyn-length={_ENDLESS_BYTES}"]
    client = ["gtlsclient", *common, "--exit-on-all-streams-close", *where]
    scope.source.host.succeed(["ln", "-s", "/dev/stdout", f"{scope.scratch}/{_ENDLESS_BYTES}"])
    return _Commands(
        server=[*server, *where, f"{site}/key.pem", f"{site}/certificate.pem"],
        short=[*client, "--qlog-file=/dev/stdout", f"https://meshbench/{_SHORT_BYTES}"],
        endless=[*client, f"--download={scope.scratch}", f"https://meshbench/{_ENDLESS_BYTES}"],
    )


def _curl_and_nginx(scope: TrialScope, site: str, port: int) -> _Commands:
    server = f"""
        listen {scope.target.at(port)} quic;
        ssl_certificate {site}/certificate.pem;
        ssl_certificate_key {site}/key.pem;
        quic_gso on;
        http3_stream_buffer_size 4m;
        output_buffers 16 256k;
        root {site}/files;
    """
    curl = ["curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"]
    curl += ["--http3-only", "--insecure", "--connect-timeout", f"{scope.patience:.0f}"]
    url = f"https://{scope.target.at(port)}"
    return _Commands(
        server=nginx_command(scope, server),
        short=[*curl, "--output", "/dev/null", "--write-out", _CURL_TIMES, f"{url}/{_SHORT_BYTES}"],
        endless=[*curl, "--no-buffer", f"{url}/{_ENDLESS_BYTES}"],
    )


def _delays(command: Command) -> tuple[float, float] | None:
    """Milliseconds to the end of the handshake, and to the first byte of the answer."""
    if command.ending != "exited" or command.exit_status != 0:
        return None
    for times in json_lines(command.stdout, _CurlTimes):
        return (times.handshake * 1e3, times.first_byte * 1e3) if times.first_byte else None
    handshake = None
    for event in json_lines(command.stdout, _QlogEvent):
        kind, sent = event.data.header.packet_type, event.name == "transport:packet_sent"
        for frame in event.data.frames:
            if handshake is None and sent and (kind, frame.frame_type) == ("handshake", "crypto"):
                handshake = event.time  # the client's Finished
            if handshake is not None and not sent and (frame.stream_id, frame.offset) == (0, 0):
                return handshake, event.time
    return None


def _no_answer(command: Command) -> TrialError:
    require_success(command, "the QUIC client")
    # ngtcp2's client exits 0 whatever happened.
    said = command.model_copy(update={"stdout": ""})
    return failure(said, "the QUIC client", "got no answer")
