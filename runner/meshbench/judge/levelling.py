"""A transfer that is still rising or falling, beyond its own noise, gives a bound and no value."""

import math
from itertools import combinations
from statistics import fmean

from meshbench.judge.spoiling import crowding
from meshbench.model.reading import Reading, Window
from meshbench.model.records import Attempt, Evidence

_RATES = ("throughput", "throughput_forward", "throughput_reverse")
_LEAST_CHANGE = 1.1  # from the window's first half to its second
_LEAP = 1.5  # which needs no steady trend, if the halves do not overlap
_LOSSLESS_LEAP = 2
_STEADY_TREND = 0.75  # Kendall's tau, which ten parts reach by chance once in a thousand
# Under loss a rate wanders. The halves' ratio spreads by this, over the root of the losses.
_SPREAD_UNDER_LOSS, _DEVIATIONS = 1.2, 4
_RAMPLESS_MS = 1  # on so short a path, TCP levels off at once
_DROPS_A_LOSS = 3  # acknowledgements are dropped too, and a burst is one loss


def withdraw_unlevelled(attempt: Attempt, evidence: Evidence, reading: Reading) -> None:
    window = reading.window
    if not (window and window.is_warmed_up):
        return
    if evidence.profile_delay_ms < _RAMPLESS_MS and crowding(attempt):
        return  # the other work moved the rate, and the trial is marked for that
    counters = evidence.impairment
    drops = counters.profile_drops + evidence.profile_corrupt * counters.packets
    share = min(1, window.seconds / attempt.elapsed) if attempt.elapsed > 0 else 1
    if not (trend := _trend(window, share * drops / _DROPS_A_LOSS)):
        return
    bounds = reading.exceeded if trend == "rising" else reading.below
    for metric in (rate for rate in _RATES if rate in reading.metrics):
        bounds[metric] = float(f"{reading.metrics.pop(metric):.3g}")
    reading.notes.append(
        f"The rate was still {trend}, so it is only a bound. "
        f"Give it longer, with {attempt.trial.workload}:warmup=SECONDS."
    )


def _trend(window: Window, losses: float) -> str:
    rates = window.rates
    early, late = rates[: len(rates) // 2], rates[len(rates) // 2 :]
    is_rising = fmean(late) > fmean(early)
    low, high = (early, late) if is_rising else (late, early)
    noise = _DEVIATIONS * _SPREAD_UNDER_LOSS / math.sqrt(losses) if losses >= 1 else 0
    if fmean(high) <= max(_LEAST_CHANGE, math.exp(noise)) * fmean(low):
        return ""
    tau = fmean((b > a) - (b < a) for a, b in combinations(rates, 2))
    is_leap = min(high) > max(low) and fmean(high) > _LEAP * fmean(low)
    # On a long path, slow start comes in bursts with empty parts between them.
    is_leap |= not noise and fmean(high) > _LOSSLESS_LEAP * fmean(low)
    if abs(tau) < _STEADY_TREND and not is_leap:
        return ""
    return "rising" if is_rising else "falling"
