"""The bottleneck that a profile's `rate` and `limit` describe."""

from meshbench.model.impairment import Impairment

FRAME_BYTES = 1514
DEFAULT_QUEUE_PACKETS = 1000  # as on an Ethernet device
_BURST_SECONDS = 0.001
# The emulator hands packets over in clumps. A full link never recovers the tokens that a late clump
# costs it, and would from then on queue every packet, each with a timer of its own.
_BURST_SECONDS_AFTER_EMULATOR = 0.004


def bottleneck_words(
    netem: Impairment, link_mbit: float, after_emulator: bool = False
) -> list[str]:
    """A tbf qdisc. At 1 Gbit/s its burst passes an offload batch whole."""
    bits_per_second = round((netem.rate_mbit or link_mbit) * 1e6)
    is_lenient = after_emulator and not netem.rate_mbit
    seconds = _BURST_SECONDS_AFTER_EMULATOR if is_lenient else _BURST_SECONDS
    burst = max(2 * FRAME_BYTES, round(bits_per_second / 8 * seconds))
    limit = (netem.limit or DEFAULT_QUEUE_PACKETS) * FRAME_BYTES
    return ["tbf", "rate", f"{bits_per_second}bit", "burst", str(burst), "limit", str(limit)]
