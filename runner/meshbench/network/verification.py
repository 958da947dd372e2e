"""What it takes to tell, by pings, that a profile is in effect."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from meshbench.model.impairment import Impairment
from meshbench.network.prediction import ordered_delay_ms, predict

# Enough to expect 16 losses, so that none at all is out of the question.
_EXPECTED_LOSSES = 16
_PROBES = (1000, 6000)
_INTERVAL_SECONDS, _STEADY_SECONDS = 0.001, 3
_PROBE_BITS = 98 * 8
# The bits of a probe's frame in which a flip loses it, and those that ICMP's checksum covers.
_HARMFUL, _CHECKSUMMED = 92 / 98, 64 / 98
_SPREAD_SLACK = 0.25
_DEVIATIONS = 4
_STRAY_SHARE = 0.05
# For the impairment's own work, and the wake-ups that a delayed packet costs.
_DELAY_SLACK_MS, _DELAY_SLACK_SHARE = 1.0, 0.03
BOTTLENECK_SECONDS = 0.35  # of traffic in each direction
_EARLY_MS = 0.05  # the emulator aims at the mean, so it errs both ways


@dataclass(frozen=True)
class Probing:
    count: int
    interval: float


@dataclass(frozen=True)
class Expectation:
    """For a round trip, which crosses the impairment twice."""

    rtt_ms: float
    rtt_deviation_ms: float
    loss: float
    loss_clustering: float
    # Jitter that keeps order adds more, the closer the packets are: these bound that.
    least_rtt_ms: float = 0.0
    most_rtt_ms: float = 0.0


def expectation(netem: Impairment) -> Expectation:
    there, back = map(predict, netem.directions)
    usual = most = 0.0
    for direction in netem.directions:
        mean = predict(direction).delay_ms
        usual += ordered_delay_ms(direction, _INTERVAL_SECONDS * 1e3) if direction.ordered else mean
        most += direction.longest_delay_ms if direction.ordered else mean
    return Expectation(
        rtt_ms=usual,
        rtt_deviation_ms=math.hypot(there.delay_deviation_ms, back.delay_deviation_ms),
        loss=1 - (1 - there.loss) * (1 - back.loss) * (1 - _HARMFUL * netem.corrupt) ** 2,
        loss_clustering=max(there.loss_clustering, back.loss_clustering),
        least_rtt_ms=there.delay_ms + back.delay_ms,
        most_rtt_ms=most,
    )


def probing(netem: Impairment) -> Probing:
    expected = expectation(netem)
    wanted = _EXPECTED_LOSSES * expected.loss_clustering / expected.loss if expected.loss else 0
    rare = [2 * each for each in (netem.duplicate, _CHECKSUMMED * netem.corrupt) if each]
    wanted = max([wanted, *(_EXPECTED_LOSSES / each for each in rare)])
    count = int(min(max(wanted, _PROBES[0]), _PROBES[1]))
    # Each link carries two streams of probes, which may use half of a slow one.
    slowest = min(direction.rate_mbit or math.inf for direction in netem.directions)
    paced = 4 * _PROBE_BITS / (slowest * 1e6)
    interval = math.ceil(max(_INTERVAL_SECONDS, paced) * 1e3) / 1e3
    is_random = expected.loss or expected.rtt_deviation_ms or netem.tampers
    if not is_random:  # on a slow link, a thousand would take minutes and add little
        count = max(100, min(count, round(_STEADY_SECONDS / interval)))
    return Probing(count if netem.touches_packets else 100, interval)


def is_shaped(netem: Impairment) -> bool:
    return any(direction.rate_mbit or direction.limit for direction in netem.directions)


def verification_seconds(netem: Impairment) -> float:
    probes = probing(netem)
    rtt = netem.longest_rtt_ms / 1e3
    bottlenecks = 2 * (BOTTLENECK_SECONDS + 0.2) + rtt if is_shaped(netem) else 0
    return 0.6 + probes.count * probes.interval + rtt + bottlenecks


def tolerated_losses(netem: Impairment, sent: int, clean_loss: float = 0) -> tuple[float, float]:
    """The fewest and the most of these probes that chance may lose."""
    expected = expectation(netem)
    bound = _DEVIATIONS * math.sqrt(expected.loss_clustering)
    # A copy may arrive where its original was lost.
    fewest = _scale(expected.loss * (1 - netem.duplicate) ** 2 * sent) - bound
    most = _scale((expected.loss + clean_loss) * sent) + bound
    return max(0.0, (max(0.0, fewest) / 2) ** 2 - 3 / 8), (most / 2) ** 2 - 3 / 8


def tolerated_delay_ms(netem: Impairment, replies: int, clean_ms: float) -> tuple[float, float]:
    """What the profile may add to a round trip, before the clean link's own spread."""
    expected = expectation(netem)
    slack = _DEVIATIONS * expected.rtt_deviation_ms / math.sqrt(replies)
    slack += _DELAY_SLACK_SHARE * expected.rtt_ms
    slack += 2 * netem.duplicate * expected.rtt_deviation_ms  # the earlier of two copies counts
    # A noisy path may add more than the profile, but cannot be faster than at its best.
    most = expected.most_rtt_ms + slack + _DELAY_SLACK_MS + clean_ms
    return expected.least_rtt_ms - slack - _EARLY_MS, most


def discrepancy(
    netem: Impairment,
    sent: int,
    rtts: Sequence[float],
    clean_rtts: Sequence[float],
    clean_loss: float,
    excused_ms: float = 0.0,
) -> str:
    """How the probes contradict the profile, beyond what chance explains; empty if they do not."""
    expected = expectation(netem)
    lost = sent - len(rtts)

    fewest, most_lost = tolerated_losses(netem, sent, clean_loss)
    if not fewest <= lost <= most_lost or not rtts:
        return f"it lost {lost / sent:.2%} of {sent} pings, and should lose {expected.loss:.2%}"

    clean = statistics.median(clean_rtts)
    added = statistics.fmean(rtts) - clean
    least, most = tolerated_delay_ms(netem, len(rtts), clean)
    unsteadiness = statistics.pstdev(clean_rtts) + excused_ms
    noise = _DELAY_SLACK_MS + clean + unsteadiness
    # A pause of the machine raises the mean alone, where a wrong delay moves the median too.
    usually_added = min(added, statistics.median(rtts) - clean)
    if added < least - (clean - min(clean_rtts)) or usually_added > most + unsteadiness:
        return f"it added {added:.2f} ms to a round trip, and should add {expected.rtt_ms:.2f} ms"
    is_tabled = any(e.distribution != "uniform" for e in netem.directions)
    spread, wanted = statistics.pstdev(rtts), expected.rtt_deviation_ms
    is_off = abs(spread - wanted) > _SPREAD_SLACK * wanted + noise
    if is_tabled and is_off and not any(direction.ordered for direction in netem.directions):
        return f"its round trips spread by {spread:.2f} ms, and should by {wanted:.2f} ms"
    return ""


def tampering_discrepancy(netem: Impairment, sent: int, duplicates: int, damaged: int) -> str:
    """`damaged` is how many probes and replies arrived with a wrong checksum."""
    survives = 1 - expectation(netem).loss
    wanted = {
        "duplicated": (duplicates, ((1 + netem.duplicate) ** 2 - 1) * sent),
        "corrupted": (damaged, 2 * _CHECKSUMMED * netem.corrupt * sent),
    }
    for verb, (count, most) in wanted.items():
        too_many = _scale(count) > _scale(most * (1 + netem.duplicate) ** 2) + _DEVIATIONS
        if most and (too_many or _scale(count) < _scale(most * survives**2) - _DEVIATIONS):
            return f"it {verb} {count} packets of {sent} pings, and about {most:.0f} were due"
    return ""


def _scale(count: float) -> float:
    """On this scale a count's standard deviation is 1, however rare its events."""
    return 2 * math.sqrt(count + 3 / 8)


def disorder(netem: Impairment, sequence: Sequence[int]) -> str:
    """How the order of the replies contradicts a profile that keeps it; empty if it does not."""
    if not all(direction.ordered for direction in netem.directions):
        return ""
    overtaken = sum(later < earlier for earlier, later in pairwise(sequence))
    # A host with several cores reorders the odd packet by itself.
    if overtaken > _STRAY_SHARE * len(sequence):
        return f"it reordered {overtaken} of {len(sequence)} replies, and should keep their order"
    return ""
