"""What labs side by side gain, and whether they shift any value. Needs an idle machine.

python benchmarks/jobs.py [--rounds N] [--repeats N] [--jobs N] OPTION...

It runs the same plan with --jobs 1 and with several labs, in turn. OPTION... are those of
`meshbench run`; without any, it measures ping and TCP at medium and high.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, variance

from scipy import special

from meshbench.model.metrics import HEADLINE_METRICS
from meshbench.results.run import Run

USUAL = ["--vpn=nebula,wireguard", "--profile=medium,high", "--workload=ping,tcp", "--links=1"]
ALSO = ("rtt_p99", "vpn_cpu", "throughput_per_core", "vpn_memory", "connect_time", "direct_time")
RISK, VISIBLE_BIAS = 0.05, 0.1

Logs = dict[tuple[str, str], dict[tuple[str, ...], list[float]]]  # by workload and metric, and cell


def measure(options: list[str], logs: Logs) -> tuple[int, float]:
    """Returns its trials, and the seconds until the last: a report takes as long either way."""
    with tempfile.TemporaryDirectory() as folder:
        began, command = time.time(), [sys.executable, "-m", "meshbench", "run", *options]
        done = subprocess.run([*command, "--out", folder], capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr)
        results = list(Run(Path(folder)).results())
        ended = max(file.stat().st_mtime for each in results for file in each.files)
    for result in results:
        workload, metrics = result.trial.workload, result.reading.metrics if result.reading else {}
        for metric in {*HEADLINE_METRICS[workload], *ALSO} & metrics.keys() - {"direct"}:
            logs[workload, metric].setdefault(result.trial.cell, []).append(
                math.log(metrics[metric])
            )
    again = sum(len(each.files) - 1 for each in results)
    print(
        f"{options[0]}: {len(results)} trials in {ended - began:.0f} s, {again} attempts repeated"
    )
    return len(results), ended - began


def shift(
    alone: dict[tuple[str, ...], list[float]],
    shared: dict[tuple[str, ...], list[float]],
    risk: float,
) -> tuple[float, float] | None:
    """The mean over the cells of the logarithm's shift, and how far its interval reaches."""
    cells = [(a, b) for key, a in alone.items() if len(a) > 1 and len(b := shared.get(key, [])) > 1]
    if not cells:
        return None
    parts = [(variance(side) / len(side), len(side) - 1) for cell in cells for side in cell]
    total = sum(part for part, _ in parts)
    freedom = total**2 / sum(part**2 / count for part, count in parts)
    reach = float(special.stdtrit(freedom, 1 - risk / 2)) * math.sqrt(total) / len(cells)
    return fmean(fmean(b) - fmean(a) for a, b in cells), reach


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--repeats", default="10")
    parser.add_argument("--jobs", default="auto")
    own, options = parser.parse_known_args()
    sides = ("1", own.jobs)
    logs: dict[str, Logs] = {jobs: defaultdict(dict) for jobs in sides}
    paces: dict[str, list[tuple[int, float]]] = {jobs: [] for jobs in sides}
    for number in range(own.rounds):
        for jobs in sides[:: -1 if number % 2 else 1]:
            plan = [f"--jobs={jobs}", f"--repeats={own.repeats}", *(options or USUAL)]
            paces[jobs].append(measure(plan, logs[jobs]))
    one, many = (60 * sum(n for n, _ in each) / sum(s for _, s in each) for each in paces.values())
    print(f"Trials a minute: {one:.1f} alone and {many:.1f} side by side, {many / one:.1f} times")
    for key in sorted(logs["1"]):
        if found := shift(logs["1"][key], logs[own.jobs][key], RISK):
            mean, reach = found
            ratio, low, high = (math.exp(mean + side * reach) for side in (0, -1, 1))
            remarks = ["SHIFTED"] * (abs(mean) > reach) + ["too wide"] * (reach > VISIBLE_BIAS)
            print(f"{' '.join(key):<28}{ratio:.3f} ({low:.3f} to {high:.3f})", *remarks)


if __name__ == "__main__":
    main()
