"""Holds the lab's bare link against theory. Needs an idle machine.

python benchmarks/accuracy.py
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from meshbench.results.run import Run

SECONDS = 3
EXPECTED_RTT_MS = {"low": 4.7, "medium": 9.3, "high": 15.4}  # with the wire


def measured(metric: str, *options: str) -> list[float]:
    """One value for each link of the ring."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "meshbench", "run", "--vpn", "internal", *options]
        subprocess.run([*command, "--out", folder], check=True, stdout=subprocess.DEVNULL)
        readings = [result.reading for result in Run(Path(folder)).results()]
        return [reading.metrics[metric] for reading in readings if reading]


def tcp(*options: str) -> list[float]:
    return measured("throughput", "--workload", "tcp", "--duration", str(SECONDS), *options)


def main() -> None:
    for profile, expected in EXPECTED_RTT_MS.items():
        rtt = statistics.median(measured("rtt", "--workload", "ping", "--profile", profile))
        print(f"RTT at {profile}: {rtt:.2f} ms; target {expected} ms, within 1 ms")

    batches, packets = (
        statistics.median(tcp("--profile", "low", "--impair", mode))
        for mode in ("batches", "packets")
    )
    print(
        f"TCP at low: {batches:.0f} Mbit/s impairing batches, {packets:.0f} impairing packets: "
        f"{batches / packets:.1f} times; target several"
    )


if __name__ == "__main__":
    main()
