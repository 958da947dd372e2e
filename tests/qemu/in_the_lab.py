"""Runs inside a guest: tries the lab's netem back end, and prints what it saw as JSON."""

import json
import os
import statistics
import sys

from meshbench.execute.damage_check import damaged_pings, mtu_discrepancy
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.rigs.lab.testbed import Lab
from meshbench.workloads.support.pings import parse_pings, ping_command

# Batches of ten datagrams of 1,000 bytes.
_SEND = """
import socket, sys
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_UDP, 103, 1000)  # UDP_SEGMENT
for _ in range(int(sys.argv[2])):
    sender.sendto(bytes(10_000), (sys.argv[1], 9))
"""

with Lab(["a", "b"]) as lab:
    near, far = lab.hosts

    def counters_after(batches):
        near.succeed([sys.executable, "-IS", "-c", _SEND, far.address, str(batches)])
        return lab.impairment_counters().model_dump()

    seen = {"backend": lab.info.backend}
    lab.apply(Impair(parse_netem("delay 50ms loss 10%")))
    seen["ping"] = near.succeed(["ping", "-q", "-c", "400", "-i", "0.005", far.address])
    seen["ping_counters"] = lab.impairment_counters().model_dump()
    for mode in ("packets", "batches"):
        lab.apply(Impair(parse_netem("loss 100%"), mode))
        seen[mode] = counters_after(20)

    lab.apply(Impair(parse_netem("delay 2s")))
    shrink = "qdisc change dev port2 parent 1:1 handle 2: netem limit 50 delay 60s"
    lab.centre.succeed(["tc", *shrink.split()])
    seen["overflow"] = counters_after(20)

    lab.apply(Impair(parse_netem("rate 100kbit limit 10")))
    seen["queue"] = counters_after(20)

    lab.apply(Impair(parse_netem("delay 50ms 40ms ordered reverse delay 200ms")))
    seen["ordered"] = near.succeed(["ping", "-c", "100", "-i", "0.01", "-W", "3", far.address])
    lab.apply(Impair(parse_netem("reverse loss 100%")))
    seen["forward"] = counters_after(20)

    # The wire, here long enough to be seen on an emulated CPU. With duplicates it lies elsewhere.
    for case in ("", "duplicate 1%", "loss 1%"):
        lab.apply(Impair(parse_netem(f"delay 1ms 50ms {case}").with_wire(20)))
        seen[f"wire {case}"] = near.succeed(["ping", "-q", "-c", "60", "-i", "0.02", far.address])

# The same words through both back ends, on one kernel.
for backend in ("netem", "emulator"):
    os.environ["MESHBENCH_LAB_BACKEND"] = backend
    with Lab(["a", "b"]) as lab:
        near, far = lab.hosts
        words = parse_netem(
            "delay 150ms 30ms distribution normal duplicate 10% corrupt 5% mtu 1400"
        )
        near.succeed(["ping", "-c", "1", far.address])
        lab.apply(Impair(words))
        pings = parse_pings(
            near.start(ping_command(far.address, 600, 0.02, 1), deadline=200).finish()
        )
        seen[f"words by {backend}"] = {
            "sent": pings.sent,
            "lost": pings.sent - len(pings.replies),
            "duplicates": pings.duplicates,
            "damaged": damaged_pings(lab.hosts, words),
            "quartiles": statistics.quantiles(pings.rtts),
            "mtu": mtu_discrepancy(words, (near, far)),
        }
print(json.dumps(seen))
