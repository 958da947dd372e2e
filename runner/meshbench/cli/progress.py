"""Shows a run as it goes: a live bar on a terminal, and plain lines anywhere else."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Column

from meshbench.judge.checks import AttemptResult
from meshbench.model.metrics import metric_info
from meshbench.model.plan import PlannedTrial
from meshbench.model.records import MeshRecord, ProfileCheck
from meshbench.model.trial import DEFAULT_TUNING, Status
from meshbench.plan.capacity import Capacity
from meshbench.plan.estimates import estimated_seconds
from meshbench.results.manifest import Manifest
from meshbench.system.invocation import without_paths
from meshbench.workloads.registry import headline_metric

_LONGEST_SILENCE = 8  # seconds


class RunProgress:
    def __init__(self, console: Console) -> None:
        self.statuses = Counter[Status]()
        self.console = console
        self.notices: set[str] = set()
        self._bar = Progress(
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}"),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            console=console,
            transient=True,
            refresh_per_second=2,
        )
        self._task = self._bar.add_task("", left="")
        self._lock = threading.Lock()  # several labs report
        self._verified: set[tuple[str, str, str]] = set()
        self._trials, self._budget = 0, math.inf
        self._planned_seconds = self._done_seconds = self._started = 0.0
        self._speed = 1.0  # seconds of trials in each second, as the plan expects
        self._activity = "starting"
        self._said_at = time.monotonic()
        self._running = contextlib.ExitStack()

    def begin(
        self,
        manifest: Manifest,
        trials: Sequence[PlannedTrial],
        capacity: Capacity,
        budget: float | None = None,
    ) -> None:
        self._budget = budget or math.inf
        self._trials, self._started = len(trials), time.monotonic()
        self._planned_seconds = sum(planned.estimated_seconds for planned in trials)
        self._speed = (
            self._planned_seconds / estimated_seconds(manifest.plan, capacity, trials) or 1
        )
        self._bar.update(self._task, total=len(trials), left=self._time_left())
        for warning in manifest.warnings:
            self.warn(warning)
        if self.console.is_terminal:
            self._running.enter_context(self._bar)
        else:
            self._running.enter_context(
                self._heartbeat(
                    lambda: f"{self._tally()} {self._activity} ... ({self._time_left()})"
                )
            )

    def end(self) -> None:
        self._running.close()

    def reporting(self) -> contextlib.AbstractContextManager[None]:
        return self._heartbeat(lambda: "Writing the report ...")

    @contextlib.contextmanager
    def _heartbeat(self, line: Callable[[], str]) -> Iterator[None]:
        """Says that line whenever nothing else has been said for a while."""
        done = threading.Event()

        def beat() -> None:
            while not done.wait(self._said_at + _LONGEST_SILENCE - time.monotonic()):
                if time.monotonic() >= self._said_at + _LONGEST_SILENCE:
                    self.say(line())

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def say(self, line: str, style: str = "") -> None:
        printable = "".join(each if each.isprintable() else " " for each in line)
        self._said_at = time.monotonic()
        self.console.print(printable, style=style, markup=False, soft_wrap=True)

    def doing(self, activity: str) -> None:
        self._activity = activity
        self._bar.update(self._task, description=activity, left=self._time_left())

    def warn(self, message: str) -> None:
        self.notice(message, "Warning: ", "yellow")

    def notice(self, message: str, prefix: str = "", style: str = "") -> None:
        if message not in self.notices:
            self.notices |= {message, without_paths(message)}  # as the run folder keeps it
            self.say(prefix + message, style)

    def checked(self, check: ProfileCheck) -> None:
        if (
            link := (check.profile, check.source, check.target)
        ) in self._verified and not check.problem:
            return  # the run folder has every check
        self._verified.add(link)
        added = "no reply" if check.measured_rtt_ms is None else f"{check.measured_rtt_ms:+.2f} ms"
        self.say(
            f"Profile {check.profile} on {check.source}>{check.target} ({check.backend}): "
            f"RTT {added} for {check.expected_rtt_ms:+.2f} expected, "
            f"loss {check.measured_loss_percent:.2f}% for {check.expected_loss_percent:.2f}%"
            + "".join(f"; {bottleneck}" for bottleneck in check.bottlenecks)
        )

    def started(self, planned: PlannedTrial, record: MeshRecord) -> None:
        """One that failed has had its warning."""

    def finished(self, planned: PlannedTrial, judged: AttemptResult) -> None:
        with self._lock:
            self._count(planned, judged)

    def _count(self, planned: PlannedTrial, judged: AttemptResult) -> None:
        status = judged.outcome.status
        self.statuses[status] += 1
        self._done_seconds += planned.estimated_seconds
        done, left = self.statuses.total(), self._time_left()
        self._bar.update(self._task, completed=done, left=left)
        line = f"{self._tally()} {planned.trial}: {_result(planned, judged)}"
        style = "red" if status.spoils_run else "" if status is Status.OK else "yellow"
        self.say(line if self.console.is_terminal else f"{line} ({left})", style)

    def dropped(self, trials: Sequence[PlannedTrial]) -> None:
        self._trials -= len(trials)
        self._planned_seconds -= sum(planned.estimated_seconds for planned in trials)
        self._bar.update(self._task, total=self._trials, left=self._time_left())
        for cell in dict.fromkeys(planned.trial.cell for planned in trials):
            self.say(f"Enough of {' '.join(p for p in cell if p not in ('', DEFAULT_TUNING))}")

    def _tally(self) -> str:
        return f"[{self.statuses.total():>{len(str(self._trials))}}/{self._trials}]"

    def _time_left(self) -> str:
        elapsed = time.monotonic() - self._started
        done = self._done_seconds / self._planned_seconds if self._planned_seconds > 0 else 1
        left = (1 - done) * max(self._planned_seconds / self._speed, elapsed)
        return f"{spell_duration(max(0, min(left, self._budget - elapsed)))} left"


def spell_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _result(planned: PlannedTrial, judged: AttemptResult) -> str:
    if judged.reading is None:
        return f"{judged.outcome.status}: {judged.outcome.reason}"
    values = judged.reading.metrics
    bounds = {"over": judged.reading.exceeded, "under": judged.reading.below}
    metric = headline_metric(planned.trial.workload, [*values, *bounds["over"], *bounds["under"]])
    for word, own in bounds.items():
        if metric in own:
            return f"{metric} {word} {own[metric]:g} {metric_info(metric).unit}"
    path = judged.reading.path
    if metric_info(metric).yes_or_no:
        seconds = [name for name in values if metric_info(name).unit == "s"]
        return ", ".join([path, *(f"{name} {values[name]:.3g} s" for name in seconds)])
    return f"{metric} {values[metric]:.4g} {metric_info(metric).unit}{f', {path}' if path else ''}"
