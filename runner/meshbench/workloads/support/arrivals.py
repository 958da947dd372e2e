"""Has each receiver's kernel say when TCP data arrived, on one clock for all hosts."""

import time
from collections.abc import Mapping

from meshbench.model.reading import TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Status
from meshbench.system.host import in_parallel, wait_until
from meshbench.workloads.support.output import Amount, Count, Printed, commands_of, json_lines
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.timeline import ByteTimeline

_ROLE, _ZERO = "arrivals", "arrivals_zero"
_SHORTEST_STEP_SECONDS, _MOST_STEPS = 0.02, 100
# Each search lists all connections. Only without a warm-up does the first byte's time matter.
_SEARCH_SECONDS, _SEARCH_SECONDS_BEFORE_WARMUP = 0.01, 0.1


class _Arrivals(Printed):
    timelines: dict[int, list[tuple[Amount, Count]]]


def watch_arrivals(
    scope: TrialScope,
    ports: Mapping[str, list[int]],
    seconds: float,
    warmup: float,
    longest: float = 0,
) -> None:
    """`ports` are by receiving host. The watchers report when the scope closes."""
    step, began = max(_SHORTEST_STEP_SECONDS, seconds / _MOST_STEPS), time.monotonic()
    search = _SEARCH_SECONDS_BEFORE_WARMUP if warmup else _SEARCH_SECONDS

    def watch(host: str) -> None:
        end = scope.overlay.ends[host]
        argv = scope.probe(end, _ROLE, search, step, *ports[host])
        job = scope.start(end, _ROLE, argv, max(seconds, longest) + 4 * scope.patience)
        wait_until(lambda: job.output() or not job.running, scope.patience, interval=0.004)
        scope.facts[f"{_ROLE}_offset_{host}"] = round(time.monotonic() - began, 4)

    in_parallel(watch, ports)
    scope.facts[_ZERO] = round(began, 4)


def arrivals_zero(attempt: Attempt) -> float | None:
    """When the timelines' clock began, on the runner's."""
    zero = attempt.facts.get(_ZERO)
    return zero if isinstance(zero, int | float) else None


def read_arrivals(attempt: Attempt, host: str, port: int | None) -> ByteTimeline | None:
    """None if nobody watched, as in an old run, or saw no data."""
    offset = attempt.facts.get(f"{_ROLE}_offset_{host}")
    said = "".join(each.stdout for each in commands_of(attempt, _ROLE) if each.host == host)
    for report in json_lines(said, _Arrivals):
        points = report.timelines.get(port or 0, [])
        if len(points) > 1 and isinstance(offset, int | float):
            timeline = ByteTimeline([(offset + seconds, size) for seconds, size in points])
            if not timeline.is_sound:
                raise TrialError(Status.INVALID, f"the count of bytes on {host} ran backwards")
            return timeline
    return None
