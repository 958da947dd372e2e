"""`meshbench gate`: a run of two builds, which ends once each cell is decided."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from meshbench.catalog.choice import VpnChoice
from meshbench.cli.progress import RunProgress
from meshbench.cli.running import announce_run, new_progress, run_folder, show_plan
from meshbench.execute.launch import launch
from meshbench.judge.checks import AttemptResult
from meshbench.model.errors import INTERRUPTED, BadInputError, HostError, MissingRequirementError
from meshbench.model.plan import PlannedTrial
from meshbench.model.records import MeshRecord
from meshbench.model.settings import spell_settings
from meshbench.model.trial import CellKey
from meshbench.plan.availability import survey
from meshbench.plan.expectations import Expected, load_expectations
from meshbench.plan.options import RunOptions, parse_duration, parse_percentage
from meshbench.plan.request import Request, resolve
from meshbench.results.manifest import Manifest
from meshbench.results.run import Run
from meshbench_analysis.commands.gate.formats import write_gate
from meshbench_analysis.commands.gate.gate import Check, Expectation, Gate
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.judged import resolve_metrics
from meshbench_analysis.readers.runs import vpns_of
from meshbench_analysis.readers.trials import TrialReader
from meshbench_analysis.stats.gate import GateAnswer

UNDECIDED, CANNOT_BE_TESTED = 4, 125


@dataclass(frozen=True)
class GateOptions:
    old: str
    new: str
    threshold: str
    budget: str
    expect: Path | None
    bisect: bool
    metrics: Sequence[str]


class _Following(RunProgress):
    """Gives the gate each trial from the run folder, as the other commands would read it."""

    def follow(self, gate: Gate, run: Run, budget: float) -> None:
        self.gate, self._reader, self._gate_lock = gate, TrialReader(run), threading.Lock()
        self._cells = {planned.trial.cell: _cell(planned) for planned in run.manifest.plan.trials}
        self._deadline = time.monotonic() + budget

    def has_enough(self, cell: CellKey) -> bool:
        with self._gate_lock:
            return time.monotonic() > self._deadline or not self.gate.wants(self._cells[cell])

    def started(self, planned: PlannedTrial, record: MeshRecord) -> None:
        if record.error:
            self._reader.failed_starts.append(record)

    def finished(self, planned: PlannedTrial, judged: AttemptResult) -> None:
        super().finished(planned, judged)
        trial = self._reader.observation(self._reader.run.result(planned))
        with self._gate_lock:
            self.gate.add(trial)


def run_gate(asked: RunOptions, own: GateOptions, out: Path | None, dry_run: bool) -> int:
    threshold = parse_percentage("--threshold", own.threshold)
    budget = parse_duration("--budget", own.budget)
    metrics, compared = resolve_metrics(own.metrics), resolve(asked)
    vpn, old, new = _builds(compared, own)
    expected = load_expectations(own.expect, asked) if own.expect else []
    request = reduce(Request.along_with, (each.request for each in expected), compared)
    request = replace(request, vpns=[old, new], precision=None, budget=budget)
    if dry_run:
        return show_plan(request, out)
    progress = _Following(new_progress().console)
    lacking = survey(request.rig.local_machines, [old, new], []).missing_vpns if own.bisect else {}
    if new.name in lacking:
        progress.say(f"This commit is skipped, since it has no build: {lacking[new.name]}")
        return CANNOT_BE_TESTED

    with run_folder(out) as folder:

        def begin(manifest: Manifest) -> RunProgress:
            trials = manifest.plan.trials
            checks = list(_checks(trials, compared, expected))
            planned = [(_cell(trial), trial.trial.repeat) for trial in trials]
            progress.follow(
                Gate((old.name, new.name), checks, planned, threshold, metrics), Run(folder), budget
            )
            return announce_run(progress, request, folder, manifest)

        def conclude() -> int:
            builds = vpns_of(Run(folder))
            text = write_gate(
                progress.gate, vpn.name, (builds[old.name], builds[new.name]), folder / "gate"
            )
            for line in f"\n{text}\nMarkdown, JUnit and JSON: {folder / 'gate'}".splitlines():
                progress.say(line)
            undecided = CANNOT_BE_TESTED if own.bisect else UNDECIDED
            return {GateAnswer.PASS: 0, GateAnswer.FAIL: 1}.get(progress.gate.answer, undecided)

        try:
            launch(request, folder, begin, progress.has_enough)
        except KeyboardInterrupt:
            return INTERRUPTED
        except (OSError, HostError) as error:
            raise MissingRequirementError(f"The gate cannot go on: {error}.") from error
        finally:
            progress.end()
        return conclude()


def _builds(request: Request, own: GateOptions) -> tuple[VpnChoice, VpnChoice, VpnChoice]:
    vpns = [vpn for vpn in request.vpns if vpn.module]
    if len(vpns) != 1 or vpns[0].bin_folder:
        raise BadInputError("--vpn: name one VPN, without bin=. --old and --new give its builds.")
    old, new = vpns[0].built_in("--old", own.old), vpns[0].built_in("--new", own.new)
    if Path(old.bin_folder or "").resolve() == Path(new.bin_folder or "").resolve():
        raise BadInputError(f"--old and --new are both {old.bin_folder}. Give each its own folder.")
    return vpns[0], old, new


def _covers(request: Request, planned: PlannedTrial) -> bool:
    cell = planned.cell
    if cell.network.accesses and not request.rig.makes_nat:  # as real hosts turned out to be
        request = request.behind(cell.network.accesses)
    key = (cell.case.workload, spell_settings(cell.case.unusual))
    return any(
        each.with_congestion_control(cell.tuning.congestion_control).key == key
        for part in request.parts
        for each in part.get(cell.network, [])
    )


def _cell(planned: PlannedTrial) -> Cell:
    return Cell.of(planned.trial, planned.cell.unusual)


def _checks(
    trials: Sequence[PlannedTrial], compared: Request, expected: Sequence[Expected]
) -> Iterator[Check]:
    cells = {_cell(planned).without("vpn"): planned for planned in trials}
    for cell in sorted(cells):
        if _covers(compared, cells[cell]):
            yield Check(cell)
        for one in (one for one in expected if _covers(one.request, cells[cell])):
            least = -math.inf if one.at_least is None else one.at_least
            most = math.inf if one.at_most is None else one.at_most
            yield Check(cell, Expectation(one.name, one.metric, (least, most)))
