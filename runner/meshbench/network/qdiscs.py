"""A profile as a chain of the kernel's qdiscs: loss and the wire, then delay, then the queue.

One netem would do both, but it has a single counter for the loss that was asked for and for its
own overflow. In a chain, each qdisc counts its own drops and those of all that follow it. A profile
with a reverse direction has two chains, under a root that only sorts packets between them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from meshbench.model.impairment import Chance, Impairment
from meshbench.model.records import ImpairmentCounters
from meshbench.network.shaping import bottleneck_words

# Handles of the loss, the delay and the queue, in each direction.
_FORWARD, _REVERSE = ("1:", "2:", "3:"), ("4:", "5:", "6:")
_NO_LIMIT = 2**30


def chain_commands(
    device: str,
    netem: Impairment,
    link_mbit: float,
    *,
    shaped: bool,
    reverse_filters: Sequence[str] = (),
    emulated: bool = False,
) -> list[str]:
    """Lines for `tc -batch`, for a device that has its default qdisc.

    `reverse_filters` pick out the reverse direction. If `emulated`, only the queue is needed.
    """
    impairs = netem.touches_packets and not emulated

    def chain(one_way: Impairment, root: str, handles: Sequence[str]) -> list[str]:
        stages = {}
        if impairs and one_way.duplicate:  # the kernel lets such a netem have no other beside it
            stages[handles[0]] = ["netem", *one_way.tc_words(link_mbit)]
        elif impairs:
            loss = Impairment(one_way.wire_ms, loss=one_way.loss, burst_loss=one_way.burst_loss)
            delay = replace(one_way, loss=Chance(), burst_loss=None)
            stages[handles[0]] = ["netem", *loss.tc_words(link_mbit), "limit", str(_NO_LIMIT)]
            stages[handles[1]] = ["netem", *delay.tc_words(link_mbit)]
        if shaped:
            after_emulator = emulated and netem.touches_packets
            stages[handles[2]] = bottleneck_words(one_way, link_mbit, after_emulator)
        parents = [root, *(f"parent {handle}1" for handle in stages)]
        return [
            f"qdisc add dev {device} {parent} handle {handle} {' '.join(words)}"
            for parent, (handle, words) in zip(parents, stages.items(), strict=False)
        ]

    if netem.reverse is None:
        return chain(netem, "root", _FORWARD)
    unlimited = "htb rate 1tbit burst 16mb cburst 16mb quantum 65536"
    return [
        f"qdisc add dev {device} root handle 9: htb default 1",
        *(f"class add dev {device} parent 9: classid 9:{n} {unlimited}" for n in (1, 2)),
        *chain(netem, "parent 9:1", _FORWARD),
        *chain(netem.reverse, "parent 9:2", _REVERSE),
        *(f"filter add dev {device} parent 9: {each} classid 9:2" for each in reverse_filters),
    ]


def ingress_wire_commands(device: str, netem: Impairment, link_mbit: float) -> list[str]:
    """The wire of a profile that duplicates, whose chain has no room for it. It needs an IFB."""
    wire, aside = " ".join(Impairment(netem.wire_ms).tc_words(link_mbit)), wire_device(device)
    return [
        f"qdisc add dev {aside} root handle 7: netem {wire}",
        f"qdisc add dev {device} ingress",
        f"filter add dev {device} ingress u32 match u32 0 0 "
        f"action mirred egress redirect dev {aside}",
    ]


def wire_device(device: str) -> str:
    return f"wire-{device}"


def chain_counters(qdiscs: Iterable[Mapping[str, Any]]) -> ImpairmentCounters:
    """Totals over any number of chains, from `tc -json -statistics qdisc show`."""
    stage_of = {handle: n for handles in (_FORWARD, _REVERSE) for n, handle in enumerate(handles)}
    drops, packets = [0, 0, 0], 0
    for qdisc in qdiscs:
        if (stage := stage_of.get(qdisc["handle"])) is not None:
            drops[stage] += qdisc["drops"]
        if stage == 0:
            packets += qdisc["packets"] + qdisc["drops"]
    lost, overflowed, queue_drops = drops
    return ImpairmentCounters(
        packets=packets,
        profile_drops=max(0, lost - max(overflowed, queue_drops)),
        overflow_drops=max(0, overflowed - queue_drops),
        queue_drops=queue_drops,
    )
