"""One attempt at a trial: runs a workload's commands, keeps their output, and cleans up."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from meshbench.model.errors import HostError
from meshbench.model.reading import TrialError
from meshbench.model.records import Command
from meshbench.model.settings import Setting
from meshbench.model.trial import ALL_HOSTS, Cause, Status, Trial
from meshbench.network.path import Path
from meshbench.system.host import Job, in_parallel, last_lines, shell, wait_until
from meshbench.vpn.contact import Endpoint
from meshbench.vpn.mesh import Mesh
from meshbench.vpn.overlay import Overlay
from meshbench.workloads.support.stagger import Stagger, unstaggered
from meshbench.workloads.support.work_folder import WORK, WorkFolder

# How long a tool may take to connect, or to end after its time, before it counts as hung.
_PATIENCE_SECONDS = 15
_PATIENCE_ROUND_TRIPS = 30
_HEALTH_SECONDS = 1.0
_PREPARATION_SECONDS = 1800
_SAMPLER = "resources"


class TrialScope:
    def __init__(
        self,
        overlay: Overlay,
        work_folder: WorkFolder,
        trial: Trial,
        attempt: int,
        path: Path,
        rtt_ms: float,
        seed: int = 0,
        staggered: Stagger = unstaggered,
        mesh: Mesh | None = None,
    ) -> None:
        """`rtt_ms` is the longest round trip that the network should give."""
        self.overlay = overlay
        self._mesh = mesh
        self.work_folder = work_folder
        self.trial = trial
        self.attempt = attempt  # counted from 1
        self.chance = random.Random(f"{seed} {trial.cell[1:]} {trial.repeat}")  # alike for all VPNs
        self.path = path
        self.staggered = staggered  # for a restart that is timed
        self.rtt_seconds = rtt_ms / 1e3
        self.patience = _PATIENCE_SECONDS + _PATIENCE_ROUND_TRIPS * self.rtt_seconds
        self.facts: dict[str, Setting] = {}
        self.kept: list[Command] = []  # commands from before the attempt that belong to it
        self._jobs: list[Job] = []
        self._cleanups: list[Callable[[], object]] = []

    @property
    def mesh(self) -> Mesh:
        """For a workload that needs more than the overlay."""
        if self._mesh is None:
            raise TrialError(Status.UNSUPPORTED, "this needs a VPN that meshbench started itself")
        return self._mesh

    @property
    def source(self) -> Endpoint:
        return self.overlay.ends[self.trial.source]

    @property
    def target(self) -> Endpoint:
        return self.overlay.ends[self.trial.target]

    @property
    def end_names(self) -> list[str]:
        link = [self.trial.source, self.trial.target]
        return self.overlay.measured_hosts if self.trial.source == ALL_HOSTS else link

    @property
    def ends(self) -> list[Endpoint]:
        return [self.overlay.ends[name] for name in self.end_names]

    @property
    def overran(self) -> bool:
        return any(not job.running and job.finish().ending == "deadline" for job in self._jobs)

    @cached_property
    def scratch(self) -> str:
        """An empty folder on each of the trial's hosts, removed afterwards."""
        folder = f"{WORK}/trial"
        for end in self.ends:
            end.host.succeed(shell('rm -rf "$1" && mkdir -p "$1"', folder))
            self.afterwards(end, ["rm", "-rf", folder])
        return folder

    def start(self, end: Endpoint, role: str, argv: Sequence[str], deadline: float) -> Job:
        return self.adopt(end.host.start(argv, deadline=deadline, role=role))

    def adopt(self, job: Job) -> Job:
        self._jobs.append(job)
        return job

    def finish(self, job: Job) -> Command:
        """Wait for the job, but no longer than the VPN lives."""
        while not job.ends_within(_HEALTH_SECONDS) and not job.overdue:
            self.overlay.require_alive()
        return job.finish()

    def run(self, end: Endpoint, role: str, argv: Sequence[str], deadline: float) -> Command:
        return self.finish(self.start(end, role, argv, deadline))

    def serve(
        self,
        end: Endpoint,
        role: str,
        argv: Sequence[str],
        socket: tuple[Literal["tcp", "udp"], int],
        seconds: float,
    ) -> Job:
        """Start a server for a client that needs `seconds`, and wait until it listens."""
        job = self.start(end, role, argv, seconds + 4 * self.patience)
        self.await_ready(job, role, lambda: end.host.is_listening(*socket))
        return job

    def await_ready(self, job: Job, role: str, ready: Callable[[], object]) -> None:
        where = f"the {role} on {job.host.name}"
        if not wait_until(lambda: not job.running or ready(), self.patience, interval=0.005):
            raise TrialError(Status.TIMEOUT, f"{where} was not ready in {self.patience:.0f} s")
        if not job.running:
            said = last_lines(job.output(), count=5)
            raise TrialError(Status.FAILED, f"{where} ended as it started: {said}", Cause.SETUP)

    def prepare(self, end: Endpoint, what: str, argv: Sequence[str]) -> str:
        """Slow set-up before the measurement, such as making a video."""
        done = end.host.start(argv, deadline=_PREPARATION_SECONDS).finish()
        if done.exit_status != 0:
            said = last_lines(done.stderr)
            raise TrialError(Status.FAILED, f"{end.name} could not make {what}: {said}")
        return done.stdout

    def probe(self, end: Endpoint, name: str, *arguments: object) -> list[str]:
        return self.work_folder.probe(end.host, name, *arguments)

    def afterwards(self, end: Endpoint, argv: Sequence[str]) -> None:
        self.on_close(lambda: end.host.run(argv))

    def on_close(self, action: Callable[[], object]) -> None:
        self._cleanups.append(action)

    @contextlib.contextmanager
    def sampling(self, seconds: float, only: Endpoint | None = None) -> Iterator[None]:
        """Sample CPU, memory and the wire while the traffic flows, which takes `seconds` at most.

        With `only`, the other ends give just their wire.
        """
        relay = self.overlay.relay

        def start(end: Endpoint) -> Job:
            role = f"relay {_SAMPLER}" if end.host is relay else _SAMPLER
            if only and end != only and end.host is not relay:
                role = "wire"
            pids = [] if role == "wire" else self.overlay.pids(end.name)
            argv = self.probe(end, _SAMPLER, f"device={end.host.interface}", *pids)
            return self.start(end, role, argv, seconds + 4 * self.patience)

        ends = self.ends
        if (centre := self.overlay.centre) and not only and centre.name not in self.end_names:
            ends.append(self.overlay.ends[centre.name])  # its work is part of what a star costs
        samplers = in_parallel(start, [*ends, self.overlay.ends[relay.name]] if relay else ends)
        for sampler in samplers:
            self.await_ready(sampler, "resource sampler", sampler.output)
        yield
        in_parallel(lambda job: job.stop(), samplers)

    def close(self) -> list[Command]:
        """Stop what still runs, undo what was set up, and return every command."""
        commands = in_parallel(lambda job: job.stop(), self._jobs)
        while self._cleanups:
            with contextlib.suppress(HostError):  # a lost host cleans up by itself
                self._cleanups.pop()()
        return self.kept + commands
