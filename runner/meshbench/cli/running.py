"""`meshbench run` and `resume`: what they print, and their exit status."""

import contextlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from rich.console import Console

from meshbench.cli.progress import RunProgress, spell_duration
from meshbench.execute.launch import launch, plan_without_hosts
from meshbench.execute.resume import ResumeOptions, resume
from meshbench.model.errors import INTERRUPTED, BadInputError, HostError, MissingRequirementError
from meshbench.model.plan import Plan, PlannedTrial
from meshbench.model.tuning import Tuning
from meshbench.plan.capacity import Capacity
from meshbench.plan.estimates import estimated_seconds
from meshbench.plan.profiles import profile_warnings
from meshbench.plan.request import Request
from meshbench.results.folder import require_unused, resume_command
from meshbench.results.manifest import Manifest
from meshbench.results.run import Run


class _PatientConsole(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has gone, as after `| head`, must not end a night's run."""
        self.quiet = True


def show_plan(request: Request, out: Path | None) -> int:
    progress = new_progress()
    progress.say(f"Rig: {request.rig.describe(request.largest_network)}")
    if out:
        require_unused(out)
    plan = plan_without_hosts(request)
    if plan.study:
        progress.say(f"Study {plan.study}: {plan.question}")
    progress.say(f"VPNs: {', '.join(vpn.name for vpn in plan.subjects)}")
    for profile in plan.profiles:
        progress.say(f"Profile {profile.name}: {profile.netem or 'no impairment'}")
        for warning in profile_warnings(profile):
            progress.warn(warning)
    if plan.tunings != [Tuning()]:
        progress.say(f"Tunings: {', '.join(each.name for each in plan.tunings)}")
    trials, seconds = Counter[str](), dict[str, float]()
    for planned in plan.own_trials:
        name = f"{planned.trial.workload} {planned.trial.variant}".strip()
        trials[name] += 1
        seconds[name] = seconds.get(name, 0) + planned.estimated_seconds
    width = max(map(len, trials))
    for name, count in trials.items():
        length = spell_duration(seconds[name] / count)
        progress.say(f"  {name:<{width}}  {count:>5} trials of about {length}")
    _announce(progress, plan, request)
    return 0


def measure(request: Request, out: Path | None) -> int:
    progress = new_progress()
    with run_folder(out) as folder:
        begin = partial(announce_run, progress, request, folder)
        return _follow(lambda: launch(request, folder, begin), folder, progress)


def new_progress() -> RunProgress:
    return RunProgress(_PatientConsole(highlight=False, emoji=False))


@contextlib.contextmanager
def run_folder(out: Path | None) -> Iterator[Path]:
    if out:
        require_unused(out)
    folder = out or _new_folder()
    try:
        yield folder
    finally:
        if out is None:
            with contextlib.suppress(OSError):  # unless it is empty
                os.removedirs(folder)


def announce_run(
    progress: RunProgress, request: Request, folder: Path, manifest: Manifest
) -> RunProgress:
    # Only now, so that the remedy for a rig that does not open is the first line of all.
    progress.say(f"Rig: {manifest.rig.description}")
    _announce(progress, manifest.plan, request)
    progress.say(f"Results: {folder}")
    capacity = Capacity.of(request.rig, request.largest_network, request.jobs)
    progress.begin(manifest, manifest.plan.own_trials, capacity, request.budget)
    return progress


def measure_the_rest(folder: Path, options: ResumeOptions) -> int:
    progress = new_progress()

    def begin(manifest: Manifest, due: list[PlannedTrial], capacity: Capacity) -> RunProgress:
        left = spell_duration(estimated_seconds(manifest.plan, capacity, due) if due else 0)
        progress.say(f"Rig: {manifest.rig.description}")
        progress.say(
            f"Left to do: {len(due)} of {len(manifest.plan.own_trials)} trials, about {left}"
        )
        progress.begin(manifest, due, capacity)
        return progress

    return _follow(lambda: resume(folder, options, begin), folder, progress)


def _follow(work: Callable[[], None], folder: Path, progress: RunProgress) -> int:
    try:
        try:
            work()
        finally:
            progress.end()
        return _report(folder, progress)
    except KeyboardInterrupt:
        if Run.is_at(folder):
            progress.say(f"Interrupted. `{resume_command(folder)}` goes on from here.")
        return INTERRUPTED
    except (OSError, HostError) as error:  # a full /tmp, say, or a host lost between trials
        kept = (
            f" No trial is lost: `{resume_command(folder)}` goes on." if Run.is_at(folder) else ""
        )
        raise MissingRequirementError(f"The run cannot go on: {error}.{kept}") from error


def _announce(progress: RunProgress, plan: Plan, request: Request) -> None:
    capacity = Capacity.of(request.rig, request.largest_network, request.jobs)
    is_shared = capacity.labs > 1 and any(block.mode != "exclusive" for block in plan.blocks)
    labs = f" in up to {capacity.labs} labs" if is_shared else ""
    shard = f", shard {plan.shard}" if plan.shard else ""
    for notice in plan.notices:
        progress.notice(notice)
    at_most = "at most " if plan.precision or request.budget else ""
    seconds = min(estimated_seconds(plan, capacity), request.budget or math.inf)
    progress.say(
        f"Plan: {at_most}{len(plan.own_trials)} trials, "
        f"about {spell_duration(seconds)}{labs} "
        f"(preset {plan.preset}, impairing {' and '.join(plan.modes)}, seed {plan.seed}{shard})"
    )


def _report(folder: Path, progress: RunProgress) -> int:
    """Returns the exit status, by all of the run's trials."""
    # Only now: pandas and matplotlib would otherwise sit in memory all night.
    with progress.reporting():
        from meshbench_analysis.commands.closing import print_report
        from meshbench_analysis.commands.report import write_report

        report = write_report([folder], folder / "report")
    print_report(report, progress.console, progress.notices)
    if report.has_spoiled_trials:
        progress.say(f"`{resume_command(folder)} --retry-failed` tries the failed trials again.")
        return 1
    return 0


def _new_folder() -> Path:
    """Made at once, so that two runs that start in the same second get one each."""
    stamp = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    for number in itertools.count(1):
        path = Path("runs", stamp if number == 1 else f"{stamp}-{number}")
        try:
            path.mkdir(parents=True)
            break
        except OSError as error:
            if not path.exists():
                raise BadInputError(
                    f"Cannot create {path}: {error.strerror}. Name a folder with --out."
                ) from error
    return path
