"""What a network's words predict for a transfer: when it levels off, and what it costs the CPU.

These are rough laws of CUBIC. They set a trial's length and its share of cores, never a value.
"""

import math
from dataclasses import dataclass
from functools import cache

from meshbench.model.demand import EXCLUSIVE, Demand, traffic
from meshbench.model.impairment import Impairment
from meshbench.model.network import Network
from meshbench.network.prediction import predict
from meshbench.network.shaping import DEFAULT_QUEUE_PACKETS, FRAME_BYTES

_LINK_MBIT, _SEGMENT_BITS = 1000.0, FRAME_BYTES * 8
_HOSTS_SECONDS = 1e-4  # their own share of a round trip
_LARGEST_WINDOW = 2900  # segments, in Linux's usual send buffer of 4 MiB
_LOSS_BASED = ("cubic", "reno")
_PACKETS_IN_A_BATCH = 20
_CUBIC_GROWTH, _MATHIS = 0.4, 1.22

_SLOW_START_ROUND_TRIPS = 12
_LOSSES_TO_SETTLE = 10  # each takes 30% off the window that slow start overshot to
_PACKETS_TO_LEARN = 2000  # before TCP waits long enough for reordered ones
_LONGEST_WARMUP = 60
_WINDOW_ROUND_TRIPS = 20
# A repair across the window's edge moves its data into the window or out of it.
_WINDOW_REPAIRS, _LONGEST_REPAIR_ROUND_TRIPS, _LONGEST_WINDOW = 40, 3, 40
# A rate under loss spreads by about 0.45 over the root of the losses in its window.
_LOSSES_AND_LONGEST_WINDOW = {True: (200, 30), False: (20, 10)}

# Measured in the lab, through a VPN in user space and the emulator.
_TRIAL_CORES, _CORES_A_PACKET = 0.1, 1e-4
# Other labs add a few tenths of a millisecond to a round trip.
_SHORTEST_SHARED_RTT = 0.008
_PROBE_OVERHEAD_BYTES = 130  # the headers of ICMP, IP and Ethernet, and a VPN's
_UNQUEUED_SHARE = 0.5  # of the link


@dataclass(frozen=True)
class Direction:
    rtt: float  # seconds
    capacity: float  # packets a second
    loss: float  # events for each packet; a burst is one
    queue: int  # packets
    disorder: float  # the spread of packets that overtake each other, in round trips

    def packet_rate(self, streams: int = 1, algorithm: str = "cubic") -> float:
        window: float = _LARGEST_WINDOW
        if self.loss and algorithm in _LOSS_BASED:
            window = min(window, _MATHIS / math.sqrt(self.loss) / (1 + self.disorder))
        return min(self.capacity, streams * window / self.rtt)

    @property
    def losses_a_second(self) -> float:
        """Of those that hold a stream back. Much rarer ones leave the link full."""
        unlimited = _MATHIS / math.sqrt(self.loss) / self.rtt if self.loss else math.inf
        return self.loss * self.packet_rate() if unlimited < 2 * self.capacity else 0.0

    @property
    def repair_seconds(self) -> float:
        """After the queue overflows, a receiver holds data back for a round trip through it."""
        overflows = self.capacity * self.rtt + self.queue < _LARGEST_WINDOW
        if not overflows or self.losses_a_second:
            return 0
        return min(self.rtt + self.queue / self.capacity, _LONGEST_REPAIR_ROUND_TRIPS * self.rtt)

    @property
    def warmup(self) -> float:
        window = self.packet_rate() * self.rtt
        # Slow start often ends early. CUBIC then grows by its cubic, or as fast as Reno.
        growth = min((window / _CUBIC_GROWTH) ** (1 / 3), 2 * window * self.rtt)
        descent = _LOSSES_TO_SETTLE / self.losses_a_second if self.losses_a_second else 0
        learning = _PACKETS_TO_LEARN / self.packet_rate() if self.disorder else 0
        return _SLOW_START_ROUND_TRIPS * self.rtt + max(growth, descent, learning)


@dataclass(frozen=True)
class Path:
    """Between two hosts of a network. It is the same for every VPN there."""

    directions: tuple[Direction, ...]
    hosts: int

    @property
    def rtt(self) -> float:
        return self.directions[0].rtt

    @property
    def slowest_mbit(self) -> float:
        return min(direction.capacity for direction in self.directions) * _SEGMENT_BITS / 1e6

    @property
    def warmup(self) -> int:
        return min(math.ceil(max(each.warmup for each in self.directions)), _LONGEST_WARMUP)

    @property
    def shortest_window(self) -> int:
        return round(_WINDOW_ROUND_TRIPS * self.rtt)

    def window(self, is_precise: bool = False, flows: int = 1) -> int:
        """The seconds over which to take the rate of a stream that answers to loss."""
        losses, longest = _LOSSES_AND_LONGEST_WINDOW[is_precise]
        lossy = [
            losses / flows / direction.losses_a_second
            for direction in self.directions
            if direction.losses_a_second
        ]
        for_losses = min(max(lossy, default=0), longest)
        for_repairs = _WINDOW_REPAIRS * max(each.repair_seconds for each in self.directions)
        return max(
            round(for_losses), round(min(for_repairs, _LONGEST_WINDOW)), self.shortest_window
        )

    def drain_seconds(self, sent_seconds: float) -> float:
        """The longest that a transfer's last words can wait behind its data, in both queues."""
        return sum(min(each.queue / each.capacity, 2 * sent_seconds) for each in self.directions)

    def transfer_seconds(self, megabytes: float) -> float:
        slowest = min(direction.packet_rate() for direction in self.directions)
        return megabytes * 8e6 / _SEGMENT_BITS / slowest

    def probe_interval(self, payload_bytes: int, share: float = 0.05) -> float:
        """The shortest at which probes take no more than that share of the link."""
        bits = 8 * (payload_bytes + _PROBE_OVERHEAD_BYTES)
        return round(bits / (share * self.slowest_mbit * 1e6), 3)

    def unqueued_interval(self, usual: float, payload_bytes: int) -> float:
        """The usual one, or a longer one where the probes would build a queue."""
        return max(usual, self.probe_interval(payload_bytes, _UNQUEUED_SHARE))

    def streams_demand(
        self, links: int = 1, streams: int = 1, algorithm: str = "cubic", is_timed: bool = False
    ) -> Demand:
        """`is_timed` if a delay is among the results, as it is wherever loss sets the rate."""
        rate = max(direction.packet_rate(streams, algorithm) for direction in self.directions)
        is_timed = is_timed or any(direction.losses_a_second for direction in self.directions)
        return self.paced_demand(links * rate, is_timed)

    def paced_demand(self, packet_rate: float, is_timed: bool = True) -> Demand:
        if is_timed and not self.dwarfs_other_labs:
            return EXCLUSIVE
        return traffic(_TRIAL_CORES + packet_rate * _CORES_A_PACKET)

    @property
    def dwarfs_other_labs(self) -> bool:
        """Whether its round trip is long beside what they add to one."""
        return self.rtt >= _SHORTEST_SHARED_RTT


@cache
def path_of(network: Network, own_rtt: float = 0.0) -> Path:
    """`own_rtt` is the seconds that real hosts are apart without any profile."""
    ways = network.impairment.directions
    delays = [predict(way) for way in ways]
    rtt = network.legs * (sum(delay.delay_ms for delay in delays) / 1e3 + own_rtt) + _HOSTS_SECONDS
    spread = math.hypot(*(delay.delay_deviation_ms for delay in delays)) / 1e3

    def direction(netem: Impairment) -> Direction:
        burst = netem.burst_loss
        events = predict(netem).loss * (burst.leave if burst else 1) + netem.corrupt
        return Direction(
            rtt=rtt,
            capacity=min(netem.rate_mbit or _LINK_MBIT, _LINK_MBIT) * 1e6 / _SEGMENT_BITS,
            loss=network.legs
            * events
            / (_PACKETS_IN_A_BATCH if network.impair == "batches" else 1),
            queue=netem.limit or DEFAULT_QUEUE_PACKETS,
            disorder=0 if netem.ordered else spread / rtt,
        )

    return Path(tuple(map(direction, ways)), len(network.nodes))
