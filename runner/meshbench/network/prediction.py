"""What a profile's parameters predict for one direction."""

import math
import random
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from meshbench.model.impairment import Chance, Impairment
from meshbench.network.fate import deviations, event_drawer

_DRAWS = 100_000


@dataclass(frozen=True)
class Prediction:
    delay_ms: float
    delay_deviation_ms: float
    loss: float
    loss_clustering: float  # how many times the variance of independent losses


@cache
def predict(netem: Impairment) -> Prediction:
    mean, mean_square = _clipped_uniform_moments(netem.delay_ms, netem.jitter_ms)
    if table := deviations(netem.distribution):
        delays = [max(0.0, netem.delay_ms + netem.jitter_ms * each) for each in table]
        mean, mean_square = fmean(delays), fmean(delay**2 for delay in delays)
    delayed = 1 - _true_rate(netem.reorder)
    mean, mean_square = mean * delayed, mean_square * delayed
    loss, memory = _true_rate(netem.loss), netem.loss.correlation
    if burst := netem.burst_loss:
        in_burst = burst.enter / (burst.enter + burst.leave) if burst.enter else 0.0
        loss = in_burst * burst.loss_in_burst + (1 - in_burst) * burst.loss_otherwise
        memory = max(0.0, 1 - burst.enter - burst.leave)
    clustering = (1 + memory) / max(1 - memory, 1e-3)
    deviation = math.sqrt(max(0.0, mean_square - mean**2))
    return Prediction(netem.wire_ms + mean, deviation, loss, clustering)


@cache
def ordered_delay_ms(netem: Impairment, gap_ms: float) -> float:
    """The mean for packets that come `gap_ms` apart and wait for each other: no closed form."""
    rng, delay, total = random.Random(0), 0.0, 0.0
    for _ in range(_DRAWS // 10):
        table = deviations(netem.distribution)
        own = netem.delay_ms + netem.jitter_ms * (
            rng.choice(table) if table else rng.uniform(-1, 1)
        )
        delay = max(0.0, own, delay - gap_ms)
        total += delay
    return netem.wire_ms + total / (_DRAWS // 10)


def _clipped_uniform_moments(delay: float, jitter: float) -> tuple[float, float]:
    """Jitter is uniform, and a negative delay becomes none."""
    if not jitter:
        return delay, delay**2
    low, high = max(0.0, delay - jitter), delay + jitter
    return (high**2 - low**2) / (4 * jitter), (high**3 - low**3) / (6 * jitter)


@cache
def _true_rate(chance: Chance) -> float:
    """A correlation changes the rate itself, in a way that has no closed form."""
    if not chance.correlation:
        return chance.probability
    happens = event_drawer(chance, random.Random(0))
    return sum(happens() for _ in range(_DRAWS)) / _DRAWS
