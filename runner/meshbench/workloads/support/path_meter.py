"""Drives the path meter, and reads from its stretches when replies came, and by which way."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from meshbench.model.errors import HostError
from meshbench.model.trial import DIRECT, MIXED, RELAYED
from meshbench.network.path import Path
from meshbench.system.host import Host, last_lines, wait_until
from meshbench.vpn.contact import Endpoint
from meshbench.workloads.support.output import Amount, Count, Printed, json_lines
from meshbench.workloads.support.work_folder import WorkFolder

METER = "path meter"
PROBE_BYTES = 500
_INTERVAL_SECONDS = 0.02
_USUAL = 0.7  # a share of the replies
_STEADY_SECONDS = 1.0  # for which a path must last, to count as found
_READY_SECONDS = 30
# The shortest silence that counts: right after an event, and later, when it could be a retransmit.
_GAP_SECONDS, _LATER_GAP_SECONDS = 0.15, 0.5
_MOST, _STRAY = 0.5, 0.1  # shares of the replies' bytes


class Stretch(Printed):
    """Times are seconds since the meter was ready."""

    since: Amount
    until: Amount
    first: Amount  # reply
    last: Amount
    replies: Count
    from_hub: Count
    to_hub: Count
    from_peer: Count


@dataclass(frozen=True)
class Metered:
    stretches: Sequence[Stretch]
    size: int = PROBE_BYTES

    @classmethod
    def parse(cls, output: str, size: int = PROBE_BYTES) -> "Metered":
        return cls(list(json_lines(output, Stretch)), size)

    @property
    def answered(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if stretch.replies]

    @property
    def until(self) -> float:
        return self.stretches[-1].until if self.stretches else 0.0

    @property
    def first_reply(self) -> float | None:
        return next((stretch.first for stretch in self.answered), None)

    @property
    def direct_since(self) -> float | None:
        """The first reply from which on the traffic kept off the relay."""
        answered = self.answered
        for start, each in enumerate(answered):
            is_steady = answered[-1].last - each.first >= _STEADY_SECONDS
            if is_steady and self._path([each]) == self._path(answered[start:]) == DIRECT:
                return each.first
        return None

    def silences(self, since: float) -> list[tuple[float, float]]:
        """From then on. The last one may be open, and then ends with the record."""
        found, last = [], since
        for each in (stretch for stretch in self.answered if stretch.last >= since):
            least = _GAP_SECONDS if last < since + 1 else _LATER_GAP_SECONDS
            if each.first - last > (0 if last == since else least):
                found.append((last, each.first))
            last = each.last
        is_open = self.until - last > _LATER_GAP_SECONDS or last == since
        return [*found, (last, max(last, self.until))] if is_open else found

    def states(self) -> list[tuple[float, str]]:
        """Each moment at which the path changed, with the new one; empty while silent."""
        found: list[tuple[float, str]] = []
        silences = dict(self.silences(0))
        for stretch in self.answered:
            path = self._path([stretch])
            if not found or not found[-1][1] or (path != found[-1][1] and path != MIXED):
                found.append((stretch.first, path))
            if stretch.last in silences:
                found.append((stretch.last, ""))
        return found

    def path_at(self, seconds: float) -> str:
        """Of the last replies until then; empty if there were none."""
        earlier = [stretch for stretch in self.answered if stretch.last <= seconds]
        recent = [e for e in earlier if e.last > earlier[-1].last - 2 * _STEADY_SECONDS]
        # A burst of calls to a hub that is gone does not make the path any less direct.
        direct = sum(each.replies for each in recent if self._path([each]) == DIRECT)
        if direct > _USUAL * sum(each.replies for each in recent):
            return DIRECT
        return self._path(recent) if recent else ""

    def _path(self, stretches: Sequence[Stretch]) -> str:
        payload = self.size * sum(stretch.replies for stretch in stretches)
        from_hub, to_hub, from_peer = (
            sum(getattr(stretch, name) for stretch in stretches) / payload
            for name in ("from_hub", "to_hub", "from_peer")
        )
        if from_peer >= _MOST and max(from_hub, to_hub) < _STRAY:
            return DIRECT
        # A backlog of replies can outnumber the requests that were sent meanwhile.
        return RELAYED if from_peer < _MOST and to_hub >= _STRAY / 10 else MIXED


def meter_interval(path: Path) -> float:
    return path.unqueued_interval(_INTERVAL_SECONDS, PROBE_BYTES)


class PathMeter:
    """Pings from its creation until its job is stopped."""

    def __init__(
        self,
        folder: WorkFolder,
        link: tuple[Endpoint, Endpoint],
        hub: Host,
        seconds: float,
        interval: float,
        size: int = PROBE_BYTES,
    ) -> None:
        (source, target), self._size = link, size
        prefixes = (",".join(host.placement.sends_from) for host in (hub, target.host))
        arguments = (
            source.interface,
            target.address,
            size,
            interval,
            source.host.interface,
            *prefixes,
        )
        argv = folder.probe(source.host, "path_meter", *arguments)
        self.job = job = source.host.start(argv, deadline=seconds + _READY_SECONDS, role=METER)
        wait_until(lambda: job.output() or not job.running, _READY_SECONDS, interval=0.002)
        self.began = time.monotonic()
        if not job.output().startswith("ready"):
            said = last_lines(job.stop("KILL").stderr, 1)
            raise HostError(f"the {METER} on {source.name} did not start: {said}")

    @property
    def clock(self) -> float:
        return time.monotonic() - self.began

    def sleep_until(self, clock: float, keep_watch: Callable[[], object]) -> None:
        while (left := clock - self.clock) > 0:
            keep_watch()
            time.sleep(min(left, 1))

    def read(self) -> Metered:
        if not self.job.running:
            raise HostError(f"the {METER} on {self.job.host.name} ended before its time")
        return Metered.parse(self.job.output(), self._size)
