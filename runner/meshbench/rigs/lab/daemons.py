"""Runs a VPN's services in the lab, as systemd would on a real host."""

import shlex
import signal
from pathlib import Path

from meshbench.catalog.declarations import Service
from meshbench.model.errors import HostError
from meshbench.rigs.daemons import Daemons, Deployment
from meshbench.rigs.lab.namespaces import Namespace
from meshbench.system.host import Job, last_lines, shell
from meshbench.system.processes import descendants

_STEP_SECONDS = 90
_AWAIT_END = 'for pid; do while [ -e "/proc/$pid" ]; do sleep 0.01; done; done'


class LabDaemons(Daemons):
    def __init__(self, host: Namespace, deployment: Deployment) -> None:
        self.node = deployment.node
        self._host = host
        self._bin_folder = deployment.bin_folder
        self._prefix = f"/run/meshbench-{deployment.module.name}"
        self._started: list[Service] = []
        self._jobs: dict[str, Job] = {}

    def start(self) -> None:
        self._host.succeed(shell(': > "$1"', f"{self._prefix}.log"))
        for service in self.node.services:
            self._started.append(service)
            self._step(service, "pre", service.pre)
            if service.run is not None:
                script = f"echo $$ > {self._pid_file(service.name)}\n{service.run}"
                self._jobs[service.name] = self._host.start(self._logged(script), deadline=None)
            self._step(service, "post", service.post)

    def stop(self, *, kill: bool = False) -> None:
        killed = self.pids() if kill else []
        while self._started:
            service = self._started.pop()
            if job := self._jobs.pop(service.name, None):
                job.stop("KILL" if kill else "TERM")
            if service.cleanup is not None:
                # What a failed cleanup leaves behind is found by looking at the host.
                self._host.start(self._logged(service.cleanup), deadline=_STEP_SECONDS).finish()
        if killed:  # on a busy machine they may still hold their ports
            self._host.succeed(shell(_AWAIT_END, *map(str, killed)))

    def failure(self) -> str:
        for name, job in self._jobs.items():
            if not job.running:
                status = job.finish().exit_status
                is_signal = 128 < status < 128 + signal.NSIG
                how = f"was killed by signal {status - 128}" if is_signal else f"exited {status}"
                return f"{name} on {self._host.name} {how}"
        return ""

    def pids(self) -> list[int]:
        root = self._host.root
        try:
            texts = [Path(root + self._pid_file(name)).read_text() for name in self._jobs]
            return descendants([int(text) for text in texts if text.strip()], f"{root}/proc")
        except OSError as error:
            raise HostError(f"{self._host.name}: cannot list the VPN's processes") from error

    def command(self, script: str, **variables: str) -> list[str]:
        lines = [f"log() {{ cat {self._prefix}.log; }}"]
        lines += [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        if self._bin_folder:
            lines.append(f"PATH={shlex.quote(self._bin_folder)}:$PATH")
        return shell("\n".join([*lines, script]))

    def _step(self, service: Service, step: str, script: str | None) -> None:
        if script is None:
            return
        job = self._host.start(self._logged(script), deadline=_STEP_SECONDS)
        while not job.ends_within(0.1):
            if failure := self.failure():
                job.stop("KILL")
                raise HostError(failure)
        done = job.finish()
        if done.exit_status != 0:
            said = f": {last_lines(done.stderr)}" if done.stderr else ""
            raise HostError(
                f"the {step} step of {service.name} on {self._host.name} "
                f"exited {done.exit_status}{said}"
            )

    def _logged(self, script: str) -> list[str]:
        return self.command(f"exec >> {self._prefix}.log 2>&1\n{script}")

    def _pid_file(self, service: str) -> str:
        return f"{self._prefix}-{service}.pid"
