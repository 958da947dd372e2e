"""Drives ping, and computes its statistics from the reply lines, whose summary varies by build."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from meshbench.model.reading import Flow, Reading, Series, TrialError
from meshbench.model.records import Command
from meshbench.model.settings import Settings
from meshbench.model.trial import Cause, Status
from meshbench.network.path import Path
from meshbench.workloads.support.output import failure, longest_seconds, require_in_time

_DECIMAL = r"\d{1,12}(?:[.,]\d{1,12})?"
_REPLY = re.compile(
    rf"^(?:\[(?P<clock>{_DECIMAL})\] )?(?P<bytes>\d{{1,6}}) bytes from \S+(?: \(\S+\))?:? "
    rf"(?:icmp_)?seq=(?P<seq>\d{{1,6}}) .{{0,40}}time=(?P<rtt>{_DECIMAL}) ms(?P<marks>.*)$",
    re.MULTILINE,
)
_SENT = re.compile(r"^(\d{1,12}) packets transmitted", re.MULTILINE)
_ALTERED = re.compile(r"^wrong data byte|\(truncated\)", re.MULTILINE)
_SEQUENCE_SPACE = 2**16
PING_CORES = 0.25  # at 200 a second, where replies take long enough for ping to sleep
_FEWEST_PINGS, _LONGEST_STRETCH_SECONDS = 100, 10
# A percentile is given only if a sample could lie beyond it.
_PERCENTILES = {"rtt_p50": 0.5, "rtt_p90": 0.9, "rtt_p99": 0.99, "rtt_p999": 0.999}


@dataclass(frozen=True)
class Reply:
    sequence: int
    rtt_ms: float
    bytes: int
    clock: float | None


@dataclass(frozen=True)
class Pings:
    sent: int
    replies: list[Reply]  # the first for each request
    duplicates: int
    clock_stepped: bool = False
    altered: bool = False

    @property
    def rtts(self) -> list[float]:
        return [reply.rtt_ms for reply in self.replies]

    @property
    def loss_percent(self) -> float:
        return 100 * (1 - len(self.replies) / self.sent)


def ping_command(
    address: str, count: int, interval: float, rtt_seconds: float, size: int = 56
) -> list[str]:
    # While a reply is due, ping sleeps 10 ms at least. A preload lets it make up for that.
    preload = min(count, math.ceil(0.015 / interval)) if interval < 0.01 else 1
    pace = ["-c", str(count), "-i", f"{interval:.3f}", "-l", str(preload)]
    return ["ping", "-n", "-D", *pace, "-W", f"{1 + rtt_seconds:.3f}", "-s", str(size), address]


def paced_pings(path: Path, interval: float, duration: float, size: int = 56) -> Settings:
    """On a slow link the usual pace would be the load, so they come more slowly and for longer."""
    if (slower := min(path.probe_interval(size), _LONGEST_STRETCH_SECONDS)) <= interval:
        return {}
    enough = min(_FEWEST_PINGS * slower, _LONGEST_STRETCH_SECONDS)
    return {"interval": slower, "duration": max(duration, enough)}


def parse_pings(command: Command) -> Pings:
    """ping's exit status is ignored: it only says whether replies were lost."""
    require_in_time(command, "ping")
    text = command.stdout.replace("\r\n", "\n")
    summary = _SENT.search(text)
    if summary is None or int(summary[1]) == 0:
        raise failure(command, "ping", "sent nothing, or was cut short")
    replies: dict[int, Reply] = {}
    duplicates = latest = 0
    for line in _REPLY.finditer(text):
        # The sequence number wraps; take the lap that is nearest to the latest reply.
        laps = max(0, round((latest - int(line["seq"])) / _SEQUENCE_SPACE))
        latest = int(line["seq"]) + laps * _SEQUENCE_SPACE
        if latest in replies or "DUP" in line["marks"]:
            duplicates += 1
        elif "BAD CHECKSUM" not in line["marks"]:
            clock = _number(line["clock"]) if line["clock"] else None
            replies[latest] = Reply(latest, _number(line["rtt"]), int(line["bytes"]), clock)
    if max([len(replies), *replies]) > int(summary[1]):
        raise failure(command, "ping", "printed replies to more requests than it sent")
    answers = list(replies.values())
    stamps = [reply.clock for reply in answers if reply.clock is not None]
    # ping times by the time of day, and prints a negative time as 0.
    possible = all(0 < reply.rtt_ms <= longest_seconds(command) * 1e3 for reply in answers)
    stepped = not possible or clock_stepped(command, stamps)
    return Pings(int(summary[1]), answers, duplicates, stepped, bool(_ALTERED.search(text)))


def clock_stepped(ping: Command, stamps: Sequence[float]) -> bool:
    """By ping's warning, or by stamps that run backwards or span more than its life."""
    if "time of day goes back" in ping.stderr or any(b < a for a, b in pairwise(stamps)):
        return True
    return bool(stamps) and stamps[-1] - stamps[0] > longest_seconds(ping)


def stepped_clock_error(host: str) -> TrialError:
    reason = f"the clock of {host} stepped while ping timed by it; let its time service settle"
    return TrialError(Status.INVALID, reason, Cause.SETUP)


def latency_reading(pings: Pings, source: str, target: str, interval: float) -> Reading:
    rtts = sorted(pings.rtts)
    if not rtts:
        raise TrialError(Status.FAILED, f"none of {pings.sent} pings from {source} was answered")
    if pings.clock_stepped:
        raise stepped_clock_error(source)
    if pings.altered:
        raise TrialError(
            Status.INVALID, "replies differed from their requests: the path alters them"
        )
    size = sum(reply.bytes for reply in pings.replies)
    reading = Reading(
        metrics={
            "rtt": statistics.fmean(rtts),
            "rtt_min": rtts[0],
            "rtt_max": rtts[-1],
            "jitter": statistics.pstdev(rtts),
            "loss": pings.loss_percent,
            "duplicates": pings.duplicates,
        },
        flows=[Flow(source, target, size), Flow(target, source, size)],
        series=[Series("rtt", _timeline(pings, interval))],
    )
    for metric, share in _PERCENTILES.items():
        needed = round(1 / (1 - share))
        if len(rtts) >= needed:
            reading.metrics[metric] = rtts[math.ceil(round(share * len(rtts), 6)) - 1]
        else:
            reading.unavailable[metric] = f"it takes {needed:,} replies; use a longer --duration"
    return reading


def _timeline(pings: Pings, interval: float) -> list[tuple[float, float]]:
    sent_at = [
        reply.sequence * interval if reply.clock is None else reply.clock - reply.rtt_ms / 1e3
        for reply in pings.replies
    ]
    first = min(sent_at)
    return sorted((round(at - first, 4), rtt) for at, rtt in zip(sent_at, pings.rtts, strict=True))


def _number(text: str) -> float:
    return float(text.replace(",", "."))
