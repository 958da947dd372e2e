"""The path's round trip with nothing else on it, from a burst of pings before the load."""

import statistics

from meshbench.mesh.contact import End
from meshbench.results.reading import TrialError
from meshbench.results.records import Attempt
from meshbench.rigs.host import Job
from meshbench.workloads.support.output import commands_of
from meshbench.workloads.support.pings import parse_pings, ping_command
from meshbench.workloads.support.stage import Stage

_ROLE = "idle ping"
# Under the thesis's jitter, one round trip in twenty is undelayed.
_COUNT, _INTERVAL_SECONDS = 40, 0.002
_SMALLEST_TIMED_BYTES = 16


def start_idle_ping(stage: Stage, source: End, target: End) -> Job:
    """It can run while servers start. Finish it before any load."""
    pace = (_COUNT, _INTERVAL_SECONDS, stage.rtt_seconds, _SMALLEST_TIMED_BYTES)
    return stage.start(source, _ROLE, ping_command(target.address, *pace), stage.patience)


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
