"""Draws each packet's fate as the kernel's netem does, quirks included."""

import random
from collections.abc import Callable
from functools import cache
from statistics import NormalDist

from meshbench.model.impairment import FARTHEST_DRAW, BurstLoss, Chance, Impairment

_TABLE_SIZE = 4096


def fate_drawer(netem: Impairment, rng: random.Random) -> Callable[[], float | None]:
    """A function that gives the next packet's delay in seconds, or None if it is lost."""
    burst = netem.burst_loss
    is_lost = _burst_loss(burst, rng) if burst else event_drawer(netem.loss, rng)
    skips_delay = event_drawer(netem.reorder, rng)
    uniform = _correlated(netem.delay_correlation, rng)
    earliest = (netem.delay_ms - netem.jitter_ms) / 1e3
    spread, wire = 2 * netem.jitter_ms / 1e3, netem.wire_ms / 1e3
    table = deviations(netem.distribution)
    loses, reorders = bool(burst or netem.loss.probability), bool(netem.reorder.probability)

    def draw() -> float | None:
        if loses and is_lost():
            return None
        if reorders and skips_delay():
            return wire
        if not spread:
            return wire + earliest
        if table:
            deviation = table[int(uniform() * 2**32) % len(table)]
            return wire + max(0.0, (netem.delay_ms + netem.jitter_ms * deviation) / 1e3)
        # netem takes a 32-bit draw modulo the spread in nanoseconds, which undoes most correlation.
        delay = earliest + (uniform() * 2**32 / 1e9) % spread
        return wire + delay if delay > 0 else wire

    return draw


@cache
def deviations(distribution: str) -> tuple[float, ...]:
    """Equally likely draws, in units of the jitter, as in tc's tables. Uniform jitter has none."""
    if distribution == "uniform":
        return ()
    shares = [(n + 0.5) / _TABLE_SIZE for n in range(_TABLE_SIZE)]
    normal = [NormalDist().inv_cdf(share) for share in shares]
    pareto = [min(((1 - share) ** (-1 / 3) - 1.5) * 4 / 3, FARTHEST_DRAW) for share in shares]
    pareto_part = {"normal": 0, "pareto": 1, "paretonormal": 0.75}[distribution]
    return tuple(a + pareto_part * (b - a) for a, b in zip(normal, pareto, strict=True))


def event_drawer(chance: Chance, rng: random.Random) -> Callable[[], bool]:
    uniform, probability = _correlated(chance.correlation, rng), chance.probability
    return lambda: uniform() < probability


def _correlated(correlation: float, rng: random.Random) -> Callable[[], float]:
    """A running average of uniform draws. It crowds towards 1/2, so rare events get far rarer."""
    if not correlation:
        return rng.random
    last = rng.random()

    def draw() -> float:
        nonlocal last
        last = rng.random() * (1 - correlation) + last * correlation
        return last

    return draw


def _burst_loss(burst: BurstLoss, rng: random.Random) -> Callable[[], bool]:
    in_burst = False

    def is_lost() -> bool:
        nonlocal in_burst
        loss = burst.loss_in_burst if in_burst else burst.loss_otherwise
        if rng.random() < (burst.leave if in_burst else burst.enter):
            in_burst = not in_burst
        return rng.random() < loss

    return is_lost
