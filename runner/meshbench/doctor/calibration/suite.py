"""Measures a grid through an ordinary run, and sets each value beside its truth."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from meshbench.doctor.calibration.truth import KnownLink, Truth
from meshbench.execute.launch import launch
from meshbench.model.names import parse_spec
from meshbench.model.trial import BARE_LINK
from meshbench.network.path import path_of
from meshbench.plan.cases import choose_cases
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.results.run import Run

LinkGrid = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Calibrated:
    profile: str
    spec: str  # as after --workload
    metric: str
    truth: Truth
    measured: float | None
    reason: str = ""  # why nothing was measured
    first_try: "Calibrated | None" = None  # if that missed

    @property
    def holds(self) -> bool:
        return self.measured is not None and self.truth.admits(self.measured)


class _Unwatched:
    def _ignore(self, *_: object, **__: object) -> None:
        pass

    doing = started = checked = warn = finished = dropped = _ignore


def calibrate(grid: LinkGrid) -> Iterator[Calibrated]:
    """A miss is measured once more: a pause of the machine passes, and a fault comes back."""
    for profile, specs in grid.items():
        points = {(each.spec, each.metric): each for each in _measure(profile, specs)}
        missed = {key: each for key, each in points.items() if not each.holds}
        if missed:
            for each in _measure(profile, sorted({spec for spec, _ in missed})):
                if first := missed.get((each.spec, each.metric)):
                    points[each.spec, each.metric] = replace(each, first_try=first)
        yield from points.values()


def _measure(profile: str, specs: Sequence[str]) -> Iterator[Calibrated]:
    asked = RunOptions(vpns=[BARE_LINK], profiles=[profile], workloads=specs, links=1, repeats=1)
    with tempfile.TemporaryDirectory(prefix="meshbench-calibration-") as folder:
        launch(resolve(replace(asked, jobs="1")), Path(folder), lambda manifest: _Unwatched())
        results = list(Run(Path(folder)).results())
    network = results[0].planned.cell.network
    link = KnownLink(network.impairment)
    for spec in specs:
        choice = choose_cases(parse_spec("--workload", spec))[0].on(path_of(network))
        result = next(result for result in results if result.planned.cell.case == choice.case)
        truths = getattr(link, choice.workload.name.replace("-", "_"))(choice.options)
        for metric, truth in truths.items():
            if reading := result.reading:
                is_bound = metric in reading.exceeded | reading.below
                why = "it had not levelled off" if is_bound else reading.unavailable.get(metric, "")
                found = reading.metrics.get(metric), why
            else:
                found = None, f"{result.outcome.status}: {result.outcome.reason}"
            yield Calibrated(profile, spec, metric, truth, *found)
