"""iperf3's JSON, as far as we read it, with the faults that its versions are known for."""

import json
import re

from pydantic import ValidationError

from meshbench.model.reading import TrialError
from meshbench.model.records import Command
from meshbench.model.trial import Status
from meshbench.workloads.support.output import Amount, Count, Printed, failure

_NAN = re.compile(r"(?<=[:\[,\s])-?nan(?=\s*[,\]}])", re.IGNORECASE)


class Sum(Printed):
    bytes: Count | None = None
    seconds: Amount | None = None
    end: Amount | None = None
    bits_per_second: Amount | None = None
    retransmits: Count | None = None
    jitter_ms: Amount | None = None
    packets: Count | None = None  # at the receiver, the highest number seen
    lost_packets: int = 0


class Sender(Printed):
    sender: bool = True  # false for the reverse stream of --bidir
    max_snd_cwnd: Count | None = None
    max_snd_wnd: Count | None = None


class Stream(Printed):
    sender: Sender = Sender()


class IntervalSection(Printed):
    sum: Sum = Sum()


class Connection(Printed):
    remote_port: Count | None = None


class TestStart(Printed):
    blksize: Count = 0
    num_streams: Count = 1
    duration: Amount = 0


class StartSection(Printed):
    connected: list[Connection] = []
    test_start: TestStart = TestStart()
    tcp_mss_default: Count | None = None
    tcp_mss: Count | None = None  # in its place, if one was asked for

    @property
    def mss(self) -> int | None:
        return self.tcp_mss_default or self.tcp_mss or None


class EndSection(Printed):
    streams: list[Stream] = []
    # Not `sum`: for UDP it mixes the sender's rate with the receiver's loss.
    sum_sent: Sum = Sum()
    sum_received: Sum = Sum()
    sender_tcp_congestion: str | None = None


class Document(Printed):
    start: StartSection = StartSection()
    intervals: list[IntervalSection] = []
    end: EndSection = EndSection()
    error: str = ""
    warning: str = ""  # ours: what was printed before the JSON

    @property
    def senders(self) -> list[Sender]:
        return [stream.sender for stream in self.end.streams if stream.sender.sender] or [Sender()]


def parse_document(command: Command) -> Document:
    """On any exit status, since 3.11 to 3.13 exit 0 on failure."""
    opening = re.search(r"^\{", command.stdout, re.MULTILINE)
    if opening is None:
        raise failure(command, "iperf3", f"exited {command.exit_status} with no JSON")
    try:
        decoder = json.JSONDecoder(object_pairs_hook=_without_conflicts)
        fields, _ = decoder.raw_decode(_NAN.sub("null", command.stdout[opening.start() :]))
        warning = " ".join(f"{command.stdout[: opening.start()]} {command.stderr}".split())
        return Document.model_validate({**fields, "warning": warning[:300]})
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        problem = f"has a senseless {field}"
    except (ValueError, RecursionError) as error:
        problem = f"is cut short or damaged ({error})"
    raise TrialError(Status.FAILED, f"iperf3's JSON on {command.host} {problem}")


def _without_conflicts(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        # Some failures add a second error, about the consequences of the first.
        if fields.setdefault(key, value) != value and key != "error":
            raise ValueError(f"two values for {key[:40]!r}")
    return fields
