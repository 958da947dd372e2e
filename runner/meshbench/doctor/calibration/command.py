"""`meshbench doctor --calibrate`."""

from collections.abc import Sequence

from meshbench.doctor.calibration.grid import GRID
from meshbench.doctor.calibration.suite import Calibrated, LinkGrid, calibrate
from meshbench.model.errors import BadInputError, MeshbenchError, MissingRequirementError
from meshbench.model.metrics import METRICS
from meshbench.model.names import parse_spec, resolve_name, split_list
from meshbench.plan.availability import survey
from meshbench.system.invocation import command_line
from meshbench.system.local import ThisMachine
from meshbench.workloads.registry import WORKLOADS

_ROW = "  {:<37}{:<14}{:>9} {:>8} {:>9}  {:<7}{}"


def run_calibration(names: Sequence[str]) -> None:
    """Print each value beside its truth, and raise if any misses."""
    points: list[Calibrated] = []
    grid = _chosen_grid(names)
    print(_ROW.format("workload", "metric", "computed", "within", "measured", "unit", "verdict"))
    for point in calibrate(grid):
        if not points or points[-1].profile != point.profile:
            print(point.profile)
        points.append(point)
        print(_row(point), flush=True)
    if missed := [point for point in points if not point.holds]:
        workloads = ", ".join(dict.fromkeys(_name(each.spec) for each in missed))
        raise MeshbenchError(
            f"{len(missed)} of {len(points)} values missed, in {workloads}. Calibrate again on an "
            "idle machine; if they still miss, do not trust those workloads with these tools."
        )
    print(f"All {len(points)} values hold.")


def _chosen_grid(names: Sequence[str]) -> LinkGrid:
    known = [name for name in WORKLOADS if any(name in map(_name, s) for s in GRID.values())]
    named = [resolve_name("workload", each, WORKLOADS) for each in split_list(names)]
    if unknown := [name for name in named if name not in known]:
        raise BadInputError(
            f"{unknown[0]} needs a VPN, so it has no known answer. Choose from {', '.join(known)}."
        )
    # One that was named must be there, as in a run.
    asked = [] if named else [WORKLOADS[name] for name in known]
    missing = survey([ThisMachine()], [], asked).missing_workloads
    for name, reason in missing.items():
        print(f"Skipping {name}: {reason}")
    if not (wanted := set(named or known) - set(missing)):
        raise MissingRequirementError(f"No workload has its tools. See `{command_line('doctor')}`.")
    grid = {link: [spec for spec in specs if _name(spec) in wanted] for link, specs in GRID.items()}
    return {link: specs for link, specs in grid.items() if specs}


def _name(spec: str) -> str:
    return parse_spec("--workload", spec).name


def _measured(point: Calibrated) -> str:
    return "none" if point.measured is None else f"{point.measured:.3f}"


def _row(point: Calibrated) -> str:
    verdict = "ok" if point.holds else f"MISS {point.reason}".strip()
    if first := point.first_try:
        verdict += f" (first try: {first.reason or _measured(first)})"
    truth = f"{point.truth.value:.3f}", f"{point.truth.tolerance:.3f}"
    return _ROW.format(
        point.spec, point.metric, *truth, _measured(point), METRICS[point.metric].unit, verdict
    )
