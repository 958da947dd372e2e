"""What a link does to packets. `netem.py` parses it from words, and `tc_words` spells it."""

from dataclasses import dataclass, field, replace

DISTRIBUTIONS = ("uniform", "normal", "pareto", "paretonormal")
FARTHEST_DRAW = 4  # times the jitter, where netem's tables end
WIRE_MS = 0.3  # one way, through a switch and two network cards


@dataclass(frozen=True)
class Chance:
    probability: float = 0.0
    correlation: float = 0.0


@dataclass(frozen=True)
class BurstLoss:
    """The Gilbert-Elliott model of `loss gemodel`."""

    enter: float
    leave: float
    loss_in_burst: float
    loss_otherwise: float


@dataclass(frozen=True)
class Impairment:
    """One direction's impairment. `rate` and `limit` describe the link and its queue."""

    delay_ms: float = 0.0
    jitter_ms: float = 0.0
    delay_correlation: float = 0.0
    distribution: str = "uniform"
    loss: Chance = Chance()
    burst_loss: BurstLoss | None = None
    reorder: Chance = Chance()
    duplicate: float = 0.0
    corrupt: float = 0.0
    mtu: int | None = None  # of the path
    is_blackhole: bool = False  # no ICMP tells of that
    rate_mbit: float | None = None
    limit: int | None = None
    ordered: bool = False  # a packet waits for those ahead of it, whatever its jitter
    wire_ms: float = 0.0  # added to every packet, even to one that skips the delay
    reverse: "Impairment | None" = None  # against the ring's direction, where that differs
    # Each keyword with its values as they were written, for labels.
    clauses: tuple[tuple[str, ...], ...] = field(default=(), compare=False)

    @property
    def directions(self) -> tuple["Impairment", "Impairment"]:
        forward = replace(self, reverse=None)
        return forward, self.reverse or forward

    @property
    def touches_packets(self) -> bool:
        own = self.delay_ms or self.jitter_ms or self.loss.probability or self.burst_loss
        return bool(own or self.tampers or (self.reverse and self.reverse.touches_packets))

    @property
    def needs_wire(self) -> bool:
        """Whether it lets packets through all but undelayed.

        Linux waits for reordered packets in steps of a quarter of the least round trip. Where that
        is next to nothing, a tunnel that adds to it beats the link under it.
        """
        return self.touches_packets and any(
            each.shortest_delay_ms - each.wire_ms < WIRE_MS for each in self.directions
        )

    def with_wire(self, wire_ms: float) -> "Impairment":
        reverse = self.reverse and self.reverse.with_wire(wire_ms)
        return replace(self, wire_ms=wire_ms, reverse=reverse)

    @property
    def tampers(self) -> bool:
        return bool(self.duplicate or self.corrupt)

    @property
    def has_correlation(self) -> bool:
        own = self.delay_correlation or self.loss.correlation or self.reorder.correlation
        return bool(own or (self.reverse and self.reverse.has_correlation))

    @property
    def longest_rtt_ms(self) -> float:
        return sum(direction.longest_delay_ms for direction in self.directions)

    @property
    def longest_delay_ms(self) -> float:
        return self.wire_ms + self.delay_ms + self._reach_ms

    @property
    def shortest_delay_ms(self) -> float:
        own = 0 if self.reorder.probability else max(0, self.delay_ms - self._reach_ms)
        return self.wire_ms + own

    @property
    def _reach_ms(self) -> float:
        return self.jitter_ms * (1 if self.distribution == "uniform" else FARTHEST_DRAW)

    def delay_line_packets(self, link_mbit: float) -> int:
        """Room for all that can be under way, even in small packets: netem's own 1,000 is not."""
        return 10_000 + int(link_mbit * 1e3 * self.longest_delay_ms / 8 / 500)

    def tc_words(self, link_mbit: float) -> list[str]:
        """Arguments for `tc qdisc ... netem`, without the link's wire, rate and queue."""
        words = ["limit", str(self.delay_line_packets(link_mbit))]
        if self.delay_ms or self.jitter_ms:
            words += ["delay", f"{self.delay_ms * 1e3:.0f}us", f"{self.jitter_ms * 1e3:.0f}us"]
            words += _percents(self.delay_correlation)
        if self.distribution != "uniform":
            words += ["distribution", self.distribution]
        for name, share in (("duplicate", self.duplicate), ("corrupt", self.corrupt)):
            words += [name, *_percents(share)] if share else []
        if burst := self.burst_loss:
            words += ["loss", "gemodel"]
            words += _percents(burst.enter, burst.leave, burst.loss_in_burst, burst.loss_otherwise)
        for name, chance in (("loss", self.loss), ("reorder", self.reorder)):
            if chance.probability:
                words += [name, *_percents(chance.probability, chance.correlation)]
        # With any rate, netem sends no packet before the one ahead of it.
        return [*words, "rate", "1tbit"] if self.ordered else words


def runs_in_reverse(source: int, target: int, hosts: int) -> bool:
    """Whether the shorter way between two places of the ring, counted from 0, is backwards."""
    ahead = (target - source) % hosts
    return source > target if 2 * ahead == hosts else 2 * ahead > hosts


def _percents(*shares: float) -> list[str]:
    return [f"{share * 100:.6f}".rstrip("0").rstrip(".") + "%" for share in shares]
