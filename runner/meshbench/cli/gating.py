"""`meshbench gate`: a run of two builds, which a referee ends."""

import math
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

from meshbench.catalog.choice import VpnChoice
from meshbench.cli.progress import RunProgress
from meshbench.cli.running import announce_run, new_progress, run_folder, show_plan
from meshbench.execute.launch import launch
from meshbench.judge.checks import Ruling
from meshbench.model.errors import INTERRUPTED, BadInputError, HostError, MissingRequirementError
from meshbench.model.plan import PlannedTrial
from meshbench.model.records import MeshRecord
from meshbench.model.settings import spell_settings
from meshbench.plan.availability import survey
from meshbench.plan.expectations import Expected, load_expectations
from meshbench.plan.options import RunOptions, parse_duration, parse_percentage
from meshbench.plan.request import Request, resolve
from meshbench.results.manifest import Manifest
from meshbench.results.run import Run
from meshbench_analysis.gate.decisions import GateAnswer
from meshbench_analysis.gate.formats import write_gate
from meshbench_analysis.gate.referee import Bound, Referee

UNDECIDED, CANNOT_BE_TESTED = 4, 125


@dataclass(frozen=True)
class GateOptions:
    old: str
    new: str
    threshold: str
    budget: str
    expect: Path | None
    bisect: bool


class _Following(RunProgress):
    referee: Referee

    def started(self, planned: PlannedTrial, record: MeshRecord) -> None:
        self.referee.started(planned, record)

    def finished(self, planned: PlannedTrial, ruling: Ruling) -> None:
        super().finished(planned, ruling)
        self.referee.finished(planned, ruling)


def run_gate(asked: RunOptions, own: GateOptions, out: Path | None, dry_run: bool) -> int:
    threshold = parse_percentage("--threshold", own.threshold)
    budget = parse_duration("--budget", own.budget)
    compared = resolve(asked)
    vpn, old, new = _builds(compared, own)
    expected = load_expectations(own.expect, asked) if own.expect else []
    request = reduce(Request.along_with, (each.request for each in expected), compared)
    request = replace(request, vpns=[old, new], precision=None, budget=budget)
    if dry_run:
        return show_plan(request, out)
    progress = _Following(new_progress().console)
    if own.bisect and (lack := survey(request.rig.local_machines, [new], []).missing_vpns):
        progress.say(f"This commit is skipped, since it has no build: {lack[new.name]}")
        return CANNOT_BE_TESTED
    bounds = list(map(_bound, expected))
    referee = Referee((old.name, new.name), partial(_covers, compared), bounds, threshold, budget)
    progress.referee = referee

    with run_folder(out) as folder:

        def begin(manifest: Manifest) -> RunProgress:
            referee.begin(manifest.plan)
            return announce_run(progress, request, folder, manifest)

        def conclude() -> int:
            known = {each.vpn: each.version for each in Run(folder).meshes if each.version}
            versions = [known.get(each.name, "it never started") for each in (old, new)]
            text = write_gate(referee, vpn.name, versions, folder / "gate")
            for line in [
                "",
                *text.splitlines(),
                "",
                f"Markdown, JUnit and JSON: {folder / 'gate'}",
            ]:
                progress.say(line)
            undecided = CANNOT_BE_TESTED if own.bisect else UNDECIDED
            return {GateAnswer.PASS: 0, GateAnswer.FAIL: 1}.get(referee.answer, undecided)

        try:
            launch(request, folder, begin, referee.has_enough)
        except KeyboardInterrupt:
            return INTERRUPTED
        except (OSError, HostError) as error:
            raise MissingRequirementError(f"The gate cannot go on: {error}.") from error
        finally:
            progress.end()
        return conclude()


def _builds(request: Request, own: GateOptions) -> tuple[VpnChoice, VpnChoice, VpnChoice]:
    vpns = [each for each in request.vpns if each.module]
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


def _bound(expected: Expected) -> Bound:
    least = -math.inf if expected.at_least is None else expected.at_least
    most = math.inf if expected.at_most is None else expected.at_most
    return Bound(expected.name, partial(_covers, expected.request), expected.metric, (least, most))
