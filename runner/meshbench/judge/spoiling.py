"""Whether the machine spoiled an attempt. Such a one is run again, and says nothing of its VPN."""

from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt, Load
from meshbench.model.trial import Cause, Status

# Less is the kernel's rounding, or costs a trial no more than its own noise.
_LEAST_CORES, _LEAST_SECONDS, _LEAST_SHARE = 0.1, 0.1, 0.1
_FULL_SHARE = 0.75  # of all cores; beyond it, threads begin to wait for each other
# Beside other labs, by whether the trial times milliseconds.
_MOST_PRESSURE, _MOST_BUSY = {True: 0.6, False: 0.9}, {True: _FULL_SHARE, False: 0.92}
_CORES_FOR_A_LAB = 2.5
_STALLED_SHARE = 0.005  # of a trial's time; more could reach its 99th percentile
_TAIL_METRICS = ("rtt_max", "rtt_p999")


class SpoiledError(TrialError):
    def __init__(self, reason: str) -> None:
        super().__init__(Status.INVALID, reason, Cause.MACHINE)


def require_undisturbed(attempt: Attempt) -> None:
    """Before all else, since a pause or other work explains a failure too."""
    seen = attempt.interference
    if seen and seen.paused_seconds:
        raise SpoiledError(
            f"the run was stopped, or its machine slept, for {seen.paused_seconds:.0f} s"
        )
    if crowd := crowding_by_labs(attempt):
        raise SpoiledError(f"{crowd}; it is measured again")
    if seen and not seen.busy_allowed and (crowd := crowding(attempt)):
        raise SpoiledError(f"{crowd}; end that work, and measure this trial again")


def crowding(attempt: Attempt) -> str:
    """What took the cores that the trial needed, or nothing."""
    for load in attempt.interference.loads if attempt.interference else []:
        own = load.busy_seconds - load.other_seconds
        least = max(_LEAST_SECONDS, _LEAST_CORES * load.seconds, _LEAST_SHARE * own)
        is_full = load.busy_seconds >= _FULL_SHARE * load.cores * load.seconds
        # Time is stolen only from a core that has work, however idle the others are.
        for who, seconds in (
            ("other work took", load.other_seconds * is_full),
            ("the hypervisor withheld", load.stolen_seconds),
        ):
            if seconds > least and load.seconds:
                return f"{who} {seconds / load.seconds:.1f} of {load.cores} cores on {load.machine}"
    return ""


def crowding_by_labs(attempt: Attempt) -> str:
    sharing = attempt.sharing
    if not (sharing and attempt.ran_concurrently):
        return ""
    if (sharing.pressure or 0) > _MOST_PRESSURE[sharing.latency_sensitive]:
        return f"beside the run's other labs, work waited {sharing.pressure:.0%} of the time"
    if sharing.busy_share > _MOST_BUSY[sharing.latency_sensitive]:
        return f"beside the run's other labs, the cores were {sharing.busy_share:.0%} busy"
    return ""


def leaves_room(load: Load) -> bool:
    """Whether other work would let a trial that needs the CPU have it."""
    taken = (load.other_seconds + load.stolen_seconds) / load.seconds if load.seconds else 0
    return taken < 3 * _LEAST_CORES or load.cores - taken >= _CORES_FOR_A_LAB


def check_stalls(attempt: Attempt, reading: Reading) -> None:
    """A stall too short to move a mean is what the tail of the round trips would show."""
    stalled_ms = max(
        attempt.interference.stalled_ms if attempt.interference else 0,
        attempt.evidence.impairment.stalled_ms if attempt.evidence else 0,
    )
    if "rtt_max" not in reading.metrics or stalled_ms <= _LEAST_SHARE * reading.metrics["rtt"]:
        return
    reason = f"the lab stood still for {stalled_ms:,.0f} ms, which would pass for the path's delay"
    if stalled_ms > _STALLED_SHARE * 1e3 * attempt.elapsed:
        raise SpoiledError(f"{reason}; use a quieter machine")
    for metric in _TAIL_METRICS:
        if reading.metrics.pop(metric, None) is not None:
            reading.unavailable[metric] = reason


def add_other_load(attempt: Attempt, reading: Reading) -> None:
    loads = attempt.interference.loads if attempt.interference else []
    if cores := [(e.other_seconds + e.stolen_seconds) / e.seconds for e in loads if e.seconds]:
        reading.metrics["other_load"] = max(cores)
    if (sharing := attempt.sharing) and sharing.pressure is not None:
        reading.metrics["cpu_pressure"] = 100 * sharing.pressure
