"""Compares the lab's emulator with the kernel's netem: delay, loss and TCP throughput.

Both run on one kernel, in turns. With --guest that is Debian's, under QEMU, for a machine whose own
kernel has no netem. Exits 1 if they disagree.
"""

import argparse
import json
import math
import os
import re
import shlex
import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import wait_until

_BACKENDS = ("netem", "emulator")
_PINGS, _STREAMS, _TCP_SECONDS = 1000, 4, 20
_PERCENTILES = (1, 10, 50, 90, 99)
_DELAY_TOLERANCE, _TCP_TOLERANCE, _SIGNIFICANCE = 0.05, 0.2, 0.001


@dataclass
class Seen:
    sent: int = 0
    rtts: list[float] = field(default_factory=list)
    throughputs: list[float] = field(default_factory=list)

    @property
    def lost(self) -> int:
        return self.sent - len(self.rtts)

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.rtts, n=100)[percent - 1]


def measure(backend: str, profile: str, seed: int, seen: Seen) -> None:
    os.environ["MESHBENCH_LAB_BACKEND"] = backend
    with Lab(["near", "far"]) as lab:
        near, far = lab.hosts
        near.succeed(["ping", "-c", "1", far.address])
        lab.apply(Impair(parse_netem(profile), "packets", seed))
        pings = near.succeed(["ping", "-n", "-c", str(_PINGS), "-i", "0.01", far.address])
        seen.sent += _PINGS
        seen.rtts += map(float, re.findall(r"time=([\d.]+) ms", pings))

        server = far.start(["iperf3", "--server", "--one-off"], deadline=120)
        wait_until(lambda: far.succeed(["ss", "-Hltn", "sport = :5201"]), 60)
        client = ["iperf3", "--json", "--client", far.address, "--congestion", "cubic"]
        client += ["--parallel", str(_STREAMS), "--time", str(_TCP_SECONDS), "--omit", "3"]
        document = json.loads(near.succeed(client, timeout=120))
        server.stop()
        seen.throughputs.append(document["end"]["sum_received"]["bits_per_second"] / 1e6 / _STREAMS)
        if overflow := lab.impairment_counters().overflow_drops:
            sys.exit(f"{backend} dropped {overflow} packets beyond the profile")


def compare(netem: Seen, emulator: Seen) -> bool:
    def row(title: str, ours: float, theirs: float, agrees: bool) -> bool:
        verdict = "" if agrees else "  DISAGREE"
        print(f"{title:<24}{theirs:>9.2f}{ours:>10.2f}{ours / theirs:>7.2f}{verdict}")
        return agrees

    def within(title: str, ours: float, theirs: float, tolerance: float) -> bool:
        return row(title, ours, theirs, abs(ours / theirs - 1) <= tolerance)

    print(f"{'':<24}{'netem':>9}{'emulator':>10}{'ratio':>7}")
    verdicts = [
        within(f"RTT p{p}, ms", emulator.percentile(p), netem.percentile(p), _DELAY_TOLERANCE)
        for p in _PERCENTILES
    ]
    pair = (emulator, netem)
    # With equal loss, each lost ping is as likely to be one back end's as the other's.
    deviations = abs(emulator.lost - netem.lost) / math.sqrt(emulator.lost + netem.lost)
    chance = 2 * statistics.NormalDist().cdf(-deviations)
    losses = [100 * each.lost / each.sent for each in pair]
    verdicts.append(row(f"Loss, % (p = {chance:.2f})", *losses, chance > _SIGNIFICANCE))
    rates = [statistics.median(each.throughputs) for each in pair]
    verdicts.append(within("TCP, Mbit/s a stream", *rates, _TCP_TOLERANCE))
    for name, each in zip(_BACKENDS, (netem, emulator), strict=True):
        print(f"TCP by round, {name}:", *(f"{rate:.2f}" for rate in each.throughputs))
    return all(verdicts)


def in_a_guest(arguments: list[str]) -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from qemu.guests import Guests, why_not

    if reason := why_not():
        sys.exit(reason)
    with tempfile.TemporaryDirectory() as folder, Guests(Path(folder), ["lom"], cores=2) as guests:
        command = [sys.executable, str(Path(__file__).resolve()), *arguments]
        done = guests.all[0].run(shlex.join(command), timeout=3600)
    print(done.stdout + done.stderr, end="")
    return int(done.returncode)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="delay 50ms 10ms loss 1%", help="with delay and loss")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--guest", action="store_true")
    options = parser.parse_args()
    if options.guest:
        return in_a_guest([f"--profile={options.profile}", f"--rounds={options.rounds}"])
    seen = {backend: Seen() for backend in _BACKENDS}
    for number in range(options.rounds):
        for backend in _BACKENDS[:: -1 if number % 2 else 1]:
            measure(backend, options.profile, number, seen[backend])
    print(f"{options.profile}, {options.rounds} rounds on Linux {os.uname().release}")
    return 0 if compare(seen["netem"], seen["emulator"]) else 1


if __name__ == "__main__":
    sys.exit(main())
