"""Finds the queue that a link's packets really pass through, and holds it against the profile.

The verdict rests on the kernel's account of that queue and not on a stopwatch, so a busy machine
or a slow link cannot sway it, and a queue that would take minutes to drain need not be filled.
"""

import contextlib
import json
import math
import time
from collections.abc import Sequence
from typing import Any

from meshbench.model.bottleneck import Bottleneck
from meshbench.model.errors import HostError
from meshbench.model.impairment import Impairment, runs_in_reverse
from meshbench.network.prediction import predict
from meshbench.network.shaping import DEFAULT_QUEUE_PACKETS, FRAME_BYTES
from meshbench.network.verification import BOTTLENECK_SECONDS, is_shaped
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel, shell

HostPair = tuple[Host, Host]
CheckedBottleneck = tuple[Bottleneck, str]  # with how it contradicts the profile, if it does
Queues = dict[str, dict[str, Any]]  # by handle

_EXCESS = 1.2  # enough to keep a queue busy, and little enough for it to drain at once
_GENTLE_MBIT = 0.1
_FASTEST_MBIT = 300  # what a script can send, and the emulator carry
_HEADER_BYTES = 42
_FEWEST_SENT = 100
_FEWEST_SEEN = 15  # more than ARP and ICMP errors bring by themselves
_POLL_SECONDS = 0.03
_TOLERANCE = 0.01

# It starts ahead of its pace, to use up the burst that the bottleneck allows.
_SEND = f"""
import socket, sys, time
address, payload, pace, fewest = sys.argv[1], *map(int, sys.argv[2:])
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
start, ahead, sent = time.monotonic(), 4000 // (payload + {_HEADER_BYTES}), 0
while sent < fewest or time.monotonic() < start + {BOTTLENECK_SECONDS}:
    if sent > ahead + pace * (time.monotonic() - start):
        time.sleep(0.001)
        continue
    sender.sendto(bytes(payload), (address, 9))
    sent += 1
"""
# Pings cannot fill a queue, but they show which one it is.
_SEND_OR_PING = """
python=$1 script=$2; shift 2
"$python" -I -S -c "$script" "$@" || ping -n -q -c "$4" -i 0.01 -W 1 -s "$2" "$1"
"""


def check_bottlenecks(
    testbed: Testbed, netem: Impairment, links: Sequence[HostPair]
) -> dict[HostPair, CheckedBottleneck]:
    """Both directions of each link, but for those of a host that is away."""
    found: dict[HostPair, CheckedBottleneck | None] = {}
    # In a round, each host sends one probe and gets one, so a queue's packets have one source.
    for round_ in (links, [(target, source) for source, target in links]):
        open_links = [link for link in round_ if link[1].placement.reached_at]
        due = [link for link in open_links if link not in found and is_shaped(netem)]
        findings = in_parallel(lambda link: _check(testbed, netem, link), due)
        found |= zip(due, findings, strict=True)
    return {link: finding for link, finding in found.items() if finding}


def has_its_queues(testbed: Testbed, netem: Impairment, link: HostPair) -> bool:
    """Without a probe, and so without proof that packets pass through them."""

    def is_set(way: HostPair) -> bool:
        wanted, queues = _wanted(testbed, netem, way), _sample(testbed, way)[1].values()
        found = (_described(way, wanted, queue["options"]) for queue in queues)
        return any(not _discrepancy(each, testbed.info.link_mbit) for each in found)

    return not is_shaped(netem) or (is_set(link) and is_set((link[1], link[0])))


def _wanted(testbed: Testbed, netem: Impairment, link: HostPair) -> Impairment:
    source, target = map(testbed.edges.index, link)
    return netem.directions[runs_in_reverse(source, target, len(testbed.edges))]


def _described(
    link: HostPair, wanted: Impairment, queue: dict[str, Any] | None, carried: float | None = None
) -> Bottleneck:
    return Bottleneck(
        source=link[0].name,
        target=link[1].name,
        expected_rate_mbit=wanted.rate_mbit,
        expected_limit=wanted.limit,
        rate_mbit=queue["rate"] * 8 / 1e6 if queue else None,
        limit=round(queue["limit"] / FRAME_BYTES) if queue else None,
        carried_mbit=carried,
    )


def _check(testbed: Testbed, netem: Impairment, link: HostPair) -> CheckedBottleneck | None:
    wanted = _wanted(testbed, netem, link)
    with contextlib.suppress(HostError):
        # A long burst of loss can swallow a whole probe.
        for _ in range(min(20, 1 + int(predict(wanted).loss_clustering / 4))):
            queue, carried = _probe(testbed, wanted, link)
            if queue:
                break
        for host in link:
            host.succeed(["true"])
        found = _described(link, wanted, queue, carried)
        return found, _discrepancy(found, testbed.info.link_mbit)
    return None


def _discrepancy(found: Bottleneck, link_mbit: float | None) -> str:
    rate, limit = found.expected_rate_mbit, found.expected_limit or DEFAULT_QUEUE_PACKETS
    if found.rate_mbit is None:
        asked = "rate" if rate else "limit" if found.expected_limit else ""
        return asked and f"its packets pass through no queue that has its {asked}"
    if rate and not math.isclose(found.rate_mbit, rate, rel_tol=_TOLERANCE):
        return f"its rate is {found.rate_mbit:g} Mbit/s, and should be {rate:g} Mbit/s"
    if not rate and found.rate_mbit < (link_mbit or 0) * (1 - _TOLERANCE):
        return f"its rate is {found.rate_mbit:g} Mbit/s, and should be the link's"
    if found.limit != limit:
        return f"its queue's limit is {found.limit} packets, and should be {limit}"
    return ""


def _probe(
    testbed: Testbed, wanted: Impairment, link: HostPair
) -> tuple[dict[str, Any] | None, float | None]:
    """The options of the queue that took the probe, and the Mbit/s that it passed while busy."""
    mbit = min(wanted.rate_mbit or _GENTLE_MBIT, _FASTEST_MBIT)
    frame = min(max(round(mbit * 500), 64), 1242)  # 4 ms of a slow link
    surviving = max(1 - predict(wanted).loss, 0.01)
    pace, fewest = _EXCESS * mbit * 1e6 / 8 / frame / surviving, _FEWEST_SENT / surviving
    numbers = (str(round(each)) for each in (frame - _HEADER_BYTES, pace, fewest))
    samples = [_sample(testbed, link)]
    command = shell(_SEND_OR_PING, link[0].python, _SEND, link[1].placement.reached_at[0], *numbers)
    job = link[0].start(command, deadline=30)
    try:
        while not job.ends_within(_POLL_SECONDS) and not job.overdue:
            samples.append(_sample(testbed, link))
    finally:
        job.stop("KILL")
    arrived = time.monotonic() + wanted.longest_delay_ms / 1e3 + _POLL_SECONDS
    # Until the probe has left the queue too, so that what comes next finds it empty.
    while True:
        samples.append(_sample(testbed, link))
        now, last = samples[-1]
        taken = {h: _offered(q) - _offered(samples[0][1].get(h, q)) for h, q in last.items()}
        handle = max(taken, key=taken.__getitem__, default="")
        is_seen = taken.get(handle, 0) >= _FEWEST_SEEN
        if now > arrived + 2 or (now > arrived and is_seen and not last[handle]["backlog"]):
            break
        time.sleep(_POLL_SECONDS)
    if not is_seen:
        return None, None
    busy = [
        (at, each[handle]["bytes"]) for at, each in samples if each.get(handle, {}).get("backlog")
    ]
    carried = None
    if busy and (seconds := busy[-1][0] - busy[0][0]) > BOTTLENECK_SECONDS / 2:
        carried = (busy[-1][1] - busy[0][1]) * 8 / 1e6 / seconds
    return last[handle]["options"], carried


def _sample(testbed: Testbed, link: HostPair) -> tuple[float, Queues]:
    host, device = testbed.queue_of(*link)
    before = time.monotonic()
    listing = host.run(["tc", "-json", "-raw", "-statistics", "qdisc", "show", "dev", device])
    qdiscs = json.loads(listing.stdout) if listing.returncode == 0 else []
    # A qdisc beneath a tbf takes the place of its queue, and of its limit.
    parents = {qdisc.get("parent", "").partition(":")[0] + ":" for qdisc in qdiscs}
    queues = {q["handle"]: q for q in qdiscs if q["kind"] == "tbf" and q["handle"] not in parents}
    return (before + time.monotonic()) / 2, queues


def _offered(queue: dict[str, Any]) -> int:
    return int(queue["packets"] + queue["qlen"] + queue["drops"])
