"""The path's round trip with nothing else on it, from a burst of pings before the load."""

import statistics

from meshbench.model.reading import TrialError
from meshbench.model.records import Attempt
from meshbench.system.host import Job
from meshbench.vpn.contact import Endpoint
from meshbench.workloads.support.output import commands_of
from meshbench.workloads.support.pings import parse_pings, ping_command
from meshbench.workloads.support.scope import TrialScope

_ROLE = "idle ping"
# Under the thesis's jitter, one round trip in twenty is undelayed.
_COUNT, _INTERVAL_SECONDS = 40, 0.002
_SMALLEST_TIMED_BYTES = 16


def start_idle_ping(scope: TrialScope, source: Endpoint, target: Endpoint) -> Job:
    """It can run while servers start. Finish it before any load."""
    interval = scope.path.unqueued_interval(_INTERVAL_SECONDS, _SMALLEST_TIMED_BYTES)
    pace = (_COUNT, interval, scope.rtt_seconds, _SMALLEST_TIMED_BYTES)
    return scope.start(source, _ROLE, ping_command(target.address, *pace), scope.patience)


def idle_rtts_ms(attempt: Attempt) -> list[float]:
    """Empty if there was no probe, or it gave nothing sound."""
    try:
        probes = [parse_pings(command) for command in commands_of(attempt, _ROLE)]
    except TrialError:
        return []
    return [rtt for pings in probes if not pings.clock_stepped for rtt in pings.rtts]


def idle_seconds(attempt: Attempt) -> float:
    """A receiver starts its clock this long before data can reach it: one round trip."""
    if rtts := idle_rtts_ms(attempt):
        return statistics.median(rtts) / 1e3
    if evidence := attempt.evidence:
        return max(0.0, evidence.profile_delay_ms) * (4 if evidence.relay else 2) / 1e3
    return 0.0
