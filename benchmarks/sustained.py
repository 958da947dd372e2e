"""Holds default TCP against long transfers, and against real hosts. Needs an idle machine.

python benchmarks/sustained.py [--out DIR] [--profile NAME]... [profiles] [thesis]
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from meshbench.catalog.loading import load_catalog
from meshbench.model.intervals import median_with_interval
from meshbench.results.run import Run, TrialResult

# The thesis's figures on bare metal, in Mbit/s.
THESIS = {
    "nebula": {"low": 49.8, "medium": 7.82, "high": 2.60},
    "wireguard": {"low": 54.7, "medium": 8.77, "high": 2.63},
}
LONG_TRANSFERS = 3
FILLED = ["baseline", "satellite-leo"]  # TCP fills these, so one long transfer is as good as three

Cells = dict[tuple[str, str], list[TrialResult]]  # by VPN and profile


def measure(folder: Path, *options: str) -> Cells:
    command = [sys.executable, "-m", "meshbench", "run", "--links=1", *options, "--out", folder]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode > 1:
        sys.exit(done.stderr)
    cells: Cells = defaultdict(list)
    for result in Run(folder).results():
        cells[result.trial.vpn, result.trial.profile].append(result)
    return cells


def rates(results: list[TrialResult]) -> list[float]:
    """A trial without a value is left out, and `described` says so."""
    return [rate for e in results if e.reading and (rate := e.reading.metrics.get("throughput"))]


def described(results: list[TrialResult]) -> str:
    values = rates(results)
    lacking = f", {len(results) - len(values)} without a value" * (len(values) < len(results))
    spread = "{:.3g} ({:.3g} to {:.3g})".format(*median_with_interval(values)) if values else "none"
    return spread + lacking


def profiles(folder: Path, names: list[str]) -> None:
    usual = measure(folder / "default", "--vpn=internal", "--workload=tcp", *as_options(names))
    long: Cells = {}
    for repeats in (LONG_TRANSFERS, 1):
        if not (own := [name for name in names if (name in FILLED) == (repeats == 1)]):
            continue
        options = ["--vpn=internal", "--workload=tcp:warmup=30,duration=60", f"--repeats={repeats}"]
        long |= measure(folder / f"long-{repeats}", *options, *as_options(own))
    for cell, results in sorted(usual.items()):
        settings, verdict = results[0].planned.cell.case.settings, "MISSED"
        if (values := rates(results)) and (references := rates(long[cell])):
            (median, low, high), sustained = median_with_interval(values), fmean(references)
            holds = abs(median / sustained - 1) <= 0.05 or low <= sustained <= high
            verdict = (
                f"{sustained:.3g}, {median / sustained - 1:+.1%} {'ok' if holds else 'MISSED'}"
            )
        print(
            f"{cell[1]:<14} {settings['warmup']:>2} + {settings['duration']:>2.0f} s  "
            f"{described(results):<26} last minute of 90 s: {described(long[cell])}; {verdict}",
            flush=True,
        )


def thesis(folder: Path, wanted: list[str]) -> None:
    if not (names := [name for name in wanted if name in THESIS["nebula"]]):
        return
    cells = measure(
        folder / "thesis", f"--vpn={','.join(THESIS)}", "--workload=tcp", *as_options(names)
    )
    for name in names:
        bare = median_with_interval(rates(cells["internal", name]))
        print(f"{name:<7} bare link  {described(cells['internal', name])}")
        for vpn, published in THESIS.items():
            median, low, _ = median_with_interval(rates(cells[vpn, name]))
            gap = median / published[name] - 1
            verdict = "ok" if abs(gap) <= 0.2 and low <= bare[2] else "MISSED"
            figure = described(cells[vpn, name])
            print(f"{name:<7} {vpn:<10} {figure:<24} {gap:+.0%} of the thesis {verdict}")


def as_options(names: list[str]) -> list[str]:
    return [f"--profile={name}" for name in names]


def main() -> None:
    parts = {part.__name__: part for part in (profiles, thesis)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--out", type=Path, help="Keep the runs in this folder.")
    parser.add_argument("--profile", action="append", help="In place of all that are shipped.")
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](
                options.out or Path(folder), options.profile or list(load_catalog().profiles)
            )


if __name__ == "__main__":
    main()
