"""Time and memory of `meshbench report`, on a run and on one with ten times its starts.

python benchmarks/report.py [RUN]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from analysis import COPIES, measure
from meshbench.results.folder import RunWriter
from meshbench.results.run import Run


def multiply(run: Run, folder: Path) -> None:
    plan = run.manifest.plan
    repeats = max(each.trial.repeat for each in plan.trials)
    blocks = []
    for copy in range(COPIES):
        for block in plan.blocks:
            steps = [
                e.model_copy(update={"repeat": e.repeat + copy * repeats}) for e in block.steps
            ]
            blocks.append(block.model_copy(update={"number": len(blocks), "steps": steps}))
    larger = type(plan)(
        **{name: getattr(plan, name) for name in type(plan).model_fields} | {"blocks": blocks}
    )
    writer = RunWriter(folder, run.manifest.model_copy(update={"plan": larger}))
    results = list(run.results())
    for planned in larger.trials:
        for attempt in results[planned.position % len(results)].attempts:
            writer.add_attempt(
                planned.position, attempt.model_copy(update={"trial": planned.trial})
            )
    for mesh in run.meshes * COPIES:
        writer.add_mesh(mesh)
    for check in run.profile_checks * COPIES:
        writer.add_profile_check(check)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = Path(__file__).parents[1] / "examples/reference-run"
    parser.add_argument("run", type=Path, nargs="?", default=usual)
    parser.add_argument("--keep", type=Path, metavar="FILE", help="for the larger run's page")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        small, large, larger_run = (Path(name, each) for each in ("small", "large", "run"))
        multiply(Run(options.run), larger_run)
        once = measure("report", "report", options.run, "--out", small)
        tenfold = measure(
            f"report, {COPIES} times the starts", "report", larger_run, "--out", large
        )
        sizes = [(each / "index.html").stat().st_size / 1e6 for each in (small, large)]
        print(f"{COPIES} times the data takes {tenfold / once:.1f} times as long")
        print(f"The pages have {sizes[0]:.1f} and {sizes[1]:.1f} MB")
        if options.keep:
            shutil.copy(large / "index.html", options.keep)


if __name__ == "__main__":
    main()
