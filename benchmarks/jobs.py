"""What labs side by side gain, and whether they shift any value. Needs an idle machine.

python benchmarks/jobs.py [--out DIR] [PART...]

Each part runs one plan with --jobs 1, then with --jobs auto, and then with --jobs 1 again. The
middle run has more repeats, so that the labs are as full as in a real run. The parts are tcp,
ping, traversal, recovery and idle.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, variance

from scipy import special

from meshbench.results.run import Run

RISK, VISIBLE_BIAS = 0.05, 0.1
Cells = dict[tuple[str, ...], list[float]]  # the logarithms of each one's values


@dataclass(frozen=True)
class Part:
    options: list[str]
    metrics: tuple[str, ...]
    alone: int  # repeats, before and after
    together: int
    target: str
    by_vpn: bool = False


PARTS = {
    "tcp": Part(
        ["--vpn=wireguard", "--profile=medium,lossy,high", "--workload=tcp"],
        ("throughput", "retransmit_rate", "wire_ratio", "vpn_memory"),
        alone=1,
        together=14,
        target="7 measured seconds in each second",
    ),
    "ping": Part(
        ["--vpn=nebula,wireguard", "--profile=lossy", "--workload=ping"],
        ("rtt", "rtt_p99"),
        alone=3,
        together=10,
        target="none",
    ),
    "traversal": Part(
        ["--vpn=nebula,wireguard", "--workload=traversal"],
        ("connect_time", "direct_time"),
        alone=4,
        together=48,
        target="8 times",
        by_vpn=True,
    ),
    "recovery": Part(
        ["--vpn=wireguard", "--workload=recovery:event=roam,spread=10"],
        ("downtime",),
        alone=2,
        together=36,
        target="8 times",
    ),
    "idle": Part(
        ["--vpn=wireguard", "--workload=idle:settle=5,duration=50"],
        ("idle_traffic", "idle_packets", "vpn_memory"),
        alone=1,
        together=24,
        target="8 times",
    ),
}


@dataclass
class Side:
    trials: int = 0
    repeated: int = 0  # attempts
    measured_seconds: float = 0.0  # warm-ups included
    seconds: float = 0.0  # until the last trial: a report takes as long either way
    logs: dict[str, Cells] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))

    def measure(self, part: Part, jobs: str, repeats: int, folder: Path) -> None:
        options = [*part.options, "--links=1", f"--jobs={jobs}", f"--repeats={repeats}"]
        began, command = time.time(), [sys.executable, "-m", "meshbench", "run", *options]
        done = subprocess.run([*command, "--out", folder], capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr)
        results = list(Run(folder).results())
        self.seconds += max(file.stat().st_mtime for e in results for file in e.files) - began
        for result in results:
            self.trials += 1
            self.repeated += len(result.files) - 1
            if reading := result.reading:
                settings = result.planned.cell.case.settings
                self.measured_seconds += settings.get("warmup", 0) + settings.get("duration", 0)
                for metric in (each for each in part.metrics if reading.metrics.get(each)):
                    self.logs[metric][result.trial.cell].append(math.log(reading.metrics[metric]))

    def __str__(self) -> str:
        return f"{self.trials} trials in {self.seconds:.0f} s, {self.repeated} attempts repeated"


def ratio(alone: Cells, together: Cells) -> str:
    """The mean over the cells. Both sides of a cell share its variance."""
    cells = [(a, b) for key, a in alone.items() if len(b := together.get(key, [])) > 1]
    if not cells:
        return "no values"
    parts = []
    for a, b in cells:
        freedom = len(a) + len(b) - 2
        pooled = sum((len(side) - 1) * variance(side) for side in (a, b) if len(side) > 1) / freedom
        parts.append((pooled * (1 / len(a) + 1 / len(b)), freedom))
    total = sum(part for part, _ in parts) or 1e-12
    freedom = total**2 / (sum(part**2 / count for part, count in parts) or 1e-24)
    reach = float(special.stdtrit(freedom, 1 - RISK / 2)) * math.sqrt(total) / len(cells)
    mean = fmean(fmean(b) - fmean(a) for a, b in cells)
    middle, low, high = (math.exp(mean + side * reach) for side in (0, -1, 1))
    holds = low >= 1 - VISIBLE_BIAS and high <= 1 + VISIBLE_BIAS
    return f"{middle:.3f} ({low:.3f} to {high:.3f}) {'ok' if holds else 'MISSED'}"


def compare(name: str, part: Part, folder: Path) -> None:
    alone, together = Side(), Side()
    alone.measure(part, "1", part.alone, folder / f"{name}-before")
    together.measure(part, "auto", part.together, folder / f"{name}-together")
    alone.measure(part, "1", part.alone, folder / f"{name}-after")
    gain = together.trials / together.seconds / (alone.trials / alone.seconds)
    print(f"{name}: alone, {alone}; side by side, {together}")
    pace = f", {together.measured_seconds / together.seconds:.1f} measured seconds in each second"
    print(f"  {gain:.1f} times{pace if name == 'tcp' else ''} (target: {part.target})")
    for metric in part.metrics:
        cells = alone.logs[metric]
        print(f"  {metric:<18}{ratio(cells, together.logs[metric])}", flush=True)
        for cell in sorted(cells) if part.by_vpn and len(cells) > 1 else []:
            own = ratio({cell: cells[cell]}, together.logs[metric])
            print(f"    {cell[0]:<16}{own}, alone {math.exp(fmean(cells[cell])):.3g}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--out", type=Path, help="Keep the runs in this folder.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            compare(name, PARTS[name], options.out or Path(folder))


if __name__ == "__main__":
    main()
