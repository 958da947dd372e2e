"""How long two members lose each other when the network changes under them."""

import math
import time
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from meshbench.model.demand import WAITING, Demand
from meshbench.model.reading import Reading, Series, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import DIRECT, Status
from meshbench.network.path import Path
from meshbench.system.host import Job, wait_until
from meshbench.system.tools import PING, PYTHON
from meshbench.workloads.base import Needs, Seconds, Workload
from meshbench.workloads.events.base import EventOptions
from meshbench.workloads.events.registry import STRIKES
from meshbench.workloads.support.output import (
    Amount,
    Printed,
    command_of,
    json_lines,
    number_fact,
)
from meshbench.workloads.support.path_meter import METER, PROBE_BYTES, Metered, PathMeter
from meshbench.workloads.support.scope import TrialScope

_CALLER = "TCP caller"
_LEAD_SECONDS = 2.5  # of replies before the event
_HOLD_SECONDS = 5  # of replies after it, to count as back
_INTERVAL_SECONDS, _POLL_SECONDS = 0.045, 1.0
_SMALL_MESSAGE, _FULL_SEGMENTS = 100, 4000
_ETHERNET_MTU, _PING_HEADERS = 1500, {4: 28, 6: 48}


class RecoveryOptions(EventOptions):
    event: Literal[tuple(STRIKES)] = "roam"  # type: ignore[valid-type]
    limit: Seconds = 120
    spread: Annotated[float, Field(ge=0, le=3600)] = 30

    @model_validator(mode="before")
    @classmethod
    def _without_other_events_settings(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`recovery:duration=3` names all six events, and means one."""
        strike = STRIKES.get(str(given.get("event")))
        unused = EventOptions.model_fields.keys() - (strike.settings if strike else ())
        return {name: value for name, value in given.items() if name not in unused}


class _Echo(Printed):
    echo: Amount


class Recovery(Workload[RecoveryOptions]):
    name = "recovery"
    title = "Recovery"
    description = "Time without replies after the network changes, and whether TCP lives through it"
    options = RecoveryOptions
    headline = "downtime"
    needs = Needs.OWN_START
    toolsets = ((PYTHON, PING),)
    cases = tuple({"event": event} for event in STRIKES)
    lengths = ("limit", "spread")
    links = "members"
    only_when_named = True

    def nat(self, options: RecoveryOptions) -> str:
        return STRIKES[options.event].nat

    def suits_bare_link(self, options: RecoveryOptions) -> bool:
        return not STRIKES[options.event].needs_vpn

    def estimate(self, options: RecoveryOptions) -> float:
        strike = STRIKES[options.event]
        wait = options.limit if strike.may_bite_late else options.limit / 2
        if outage := strike.seconds(options):
            wait = outage + 10
        return _LEAD_SECONDS + options.spread / 2 + wait + _HOLD_SECONDS

    def demand(self, options: RecoveryOptions, path: Path) -> Demand:
        return WAITING

    def run(self, scope: TrialScope, options: RecoveryOptions) -> None:
        strike = STRIKES[options.event](scope, options)
        if refusal := strike.refusal():
            raise TrialError(Status.UNSUPPORTED, refusal)
        source, is_full_size = scope.source, strike.needs_full_packets
        full_size = min(source.mtu, _ETHERNET_MTU) - _PING_HEADERS[source.family]
        size = scope.facts["probe_bytes"] = full_size if is_full_size else PROBE_BYTES
        outage = strike.seconds(options)
        longest = options.spread + 2 * (outage + options.limit) + 4 * scope.patience
        caller = _start_echo(scope, _FULL_SEGMENTS if is_full_size else _SMALL_MESSAGE, longest)
        called = time.monotonic()
        hub = scope.overlay.testbed.hosts[0]
        interval = scope.path.unqueued_interval(_INTERVAL_SECONDS, size)
        meter = PathMeter(scope.work_folder, (source, scope.target), hub, longest, interval, size)
        scope.adopt(meter.job)
        scope.facts["caller_offset"] = round(called - meter.began, 3)

        wait = _LEAD_SECONDS + scope.chance.uniform(0, options.spread)
        meter.sleep_until(wait, scope.overlay.require_alive)
        strike.look()
        struck = since = scope.facts["struck_at"] = round(meter.clock, 3)
        strike.strike()
        scope.facts["proof"] = strike.prove()
        if outage:
            meter.sleep_until(struck + outage, scope.overlay.require_alive)
            since = meter.clock
            strike.heal()
        scope.facts["timed_from"] = round(since, 3)
        if back := _await_recovery(scope, meter, since, options):
            # TCP backs off: its next try may be as long in coming as the silence was.
            heard = len(caller.output())
            patience = back - struck + _HOLD_SECONDS + 10 * scope.rtt_seconds
            wait_until(lambda: len(caller.output()) > heard or not caller.running, patience, 0.1)

    def parse(self, attempt: Attempt, options: RecoveryOptions) -> Reading:
        size = int(number_fact(attempt, "probe_bytes"))
        seen = Metered.parse(command_of(attempt, METER).stdout, size)
        struck, since = (number_fact(attempt, name) for name in ("struck_at", "timed_from"))
        if not any(each.last > struck - 1 and each.first < struck for each in seen.stretches):
            raise TrialError(Status.STALLED, "the probes got no replies even before the event")
        back, silences = _back_at(seen, since, options.limit), seen.silences(since)
        offset = number_fact(attempt, "caller_offset")
        echoes = [each.echo for each in json_lines(command_of(attempt, _CALLER).stdout, _Echo)]
        before = seen.path_at(struck)
        metrics = {
            "recovered": back is not None,
            "survived": back is not None and any(offset + echoe > back + 1 for echoe in echoes),
            "direct_before": before == DIRECT,
        }
        reading = Reading({name: float(yes) for name, yes in metrics.items()}, path=before)
        downtime = sum(end - start for start, end in silences)
        if back is None:
            is_whole = downtime > options.limit - 1
            reading.exceeded["downtime"] = options.limit if is_whole else math.floor(downtime)
            reading.notes.append(f"The path was {before} before the event.")
        else:
            after = seen.path_at(seen.until)
            reading.metrics |= {"downtime": downtime, "direct_after": float(after == DIRECT)}
            reading.notes.append(f"The path was {before} before the event, and {after} after it.")
        states = [*seen.states(), (seen.until, seen.states()[-1][1])]
        points = [(at - since, float(bool(path) + (path == DIRECT))) for at, path in states]
        reading.series.append(Series("path_state", points))
        return reading


def _start_echo(scope: TrialScope, message_bytes: int, seconds: float) -> Job:
    source, target, port = scope.source, scope.target, scope.work_folder.port()
    listen = scope.probe(target, "tcp_echo", "listen", target.address, port, 0)
    scope.serve(target, "TCP listener", listen, ("tcp", port), seconds)
    call = scope.probe(source, "tcp_echo", "call", target.address, port, message_bytes)
    caller = scope.start(source, _CALLER, call, seconds)
    scope.await_ready(caller, _CALLER, lambda: caller.output().startswith("ready"))
    return caller


def _await_recovery(
    scope: TrialScope, meter: PathMeter, since: float, options: RecoveryOptions
) -> float | None:
    deadline = since + options.limit
    if STRIKES[options.event].may_bite_late:
        meter.sleep_until(deadline, scope.overlay.require_alive)
    while True:
        meter.sleep_until(meter.clock + _POLL_SECONDS, scope.overlay.require_alive)
        seen = meter.read()
        back, silences = _back_at(seen, since, options.limit), seen.silences(since)
        if back is not None or (silences and silences[-1][1] > deadline):
            return back


def _back_at(seen: Metered, since: float, limit: float) -> float | None:
    """When the replies began that lasted to the end, if that was in time."""
    back = max((end for _, end in seen.silences(since)), default=since)
    return back if back <= since + limit and seen.until - back >= _HOLD_SECONDS else None
