"""A host runs commands as root. How it is reached is the rig's business."""

import contextlib
import os
import select
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Literal, TypeVar

from meshbench.model.errors import HostError
from meshbench.model.records import Command, Ending

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MOST_AT_ONCE = 8
UPTIME = 'read -r up _ < /proc/uptime; echo "uptime $up"'  # a steady clock, but a coarse one

_MAX_OUTPUT_BYTES = 64 * 2**20
_KILL_AFTER_SECONDS = 2
_TIMED_OUT = 124
_KILLED = 128 + 9

# The deadline is enforced on the host itself. A line on the input names a signal for the job;
# the end of the input means that the runner is gone, and kills the job's process group.
_JOB_SCRIPT = f"""
deadline=$1; shift
exec 3<&0
timeout -k {_KILL_AFTER_SECONDS} "$deadline" "$@" </dev/null 3<&- &
job=$!
{{ while read -r signal; do kill -s "$signal" $job; done; kill -s KILL -- -$job $job; }} \
  <&3 >/dev/null 2>&1 &
relay=$!
wait $job 2>/dev/null
status=$?
kill -s KILL -- $relay -$job 2>/dev/null
wait $relay 2>/dev/null
exit $status
"""


@dataclass(frozen=True)
class Placement:
    """Where a host stands in its network."""

    listen: str  # the address that a VPN binds to
    reached_at: tuple[str, ...]  # by the others: at most one of each IP version, none behind NAT
    families: tuple[int, ...]  # the IP versions that it can send
    sends_from: tuple[str, ...]  # addresses or prefixes, as the others see its packets
    shares_lan: bool = False  # with another member, and with no stranger


class Host(ABC):
    python = "python3"
    is_remote = False
    _placement: Placement | None = None

    def __init__(self, name: str, index: int, address: str, interface: str) -> None:
        self.name = name
        self.index = index
        self.address = address  # on the underlay
        self.interface = interface

    @property
    def placement(self) -> Placement:
        """On the flat network, its one address serves for everything."""
        own = (self.address,)
        return self._placement or Placement(self.address, own, (4,), own)

    def place(self, placement: Placement) -> None:
        self._placement = placement

    @abstractmethod
    def local_command(self, argv: Sequence[str]) -> list[str]:
        """The command here that runs `argv` there, with LC_ALL=C."""

    def require_present(self) -> None:  # noqa: B027
        """Raise HostError if the host is known to be away. Asks it nothing."""

    def local_environment(self) -> Mapping[str, str] | None:
        return None

    def run(
        self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float = 60
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a short command. Anything that may hang is a job: see `start`."""
        try:
            return subprocess.run(
                self.local_command(argv),
                env=self.local_environment(),
                input=stdin,
                capture_output=True,
                timeout=timeout,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired as error:
            raise HostError(f"{self.name}: no answer from {argv[0]} in {timeout:g} s") from error

    def succeed(self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float = 60) -> str:
        done = self.run(argv, stdin=stdin, timeout=timeout)
        if done.returncode != 0:
            said = last_lines(done.stderr.decode(errors="replace"))
            raise HostError(f"{self.name}: {argv[0]} exited with {done.returncode}: {said}")
        return done.stdout.decode(errors="replace")

    def is_listening(self, protocol: Literal["tcp", "udp"], port: int) -> bool:
        return bool(self.succeed(["ss", "-Hln", f"--{protocol}", f"sport = :{port}"]))

    def start(self, argv: Sequence[str], *, deadline: float | None, role: str = "") -> "Job":
        return Job(self, argv, deadline, role)


class Job:
    """A command in the background, which ends by its deadline or with the runner."""

    def __init__(self, host: Host, argv: Sequence[str], deadline: float | None, role: str) -> None:
        self.host = host
        self._argv = list(argv)
        self._deadline = deadline
        self._role = role
        self._stopped = False
        self._record: Command | None = None
        self._files = contextlib.ExitStack()
        self._stdout = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._stderr = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._started = time.monotonic()
        self._ended: float | None = None
        self._process = subprocess.Popen(
            host.local_command(shell(_JOB_SCRIPT, f"{deadline or 0:.3f}", *argv)),
            env=host.local_environment(),
            stdin=subprocess.PIPE,
            stdout=self._stdout,
            stderr=self._stderr,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the runner, which stops things in order
        )

    @property
    def running(self) -> bool:
        if self._ended is None and self._process.poll() is not None:
            self._ended = time.monotonic()
        return self._ended is None

    @property
    def overdue(self) -> bool:
        """The host should have ended it by now, so the host is not answering."""
        elapsed = time.monotonic() - self._started
        return self._deadline is not None and elapsed > self._deadline + _KILL_AFTER_SECONDS + 10

    def output(self) -> str:
        """Both streams so far."""
        if self._record:
            return self._record.stdout + self._record.stderr
        return _contents(self._stdout) + _contents(self._stderr)

    def ends_within(self, seconds: float) -> bool:
        """Sleeps throughout: polling takes CPU from a VPN that shares these cores."""
        if not self.running:
            return True
        try:
            process = os.pidfd_open(self._process.pid)
        except (OSError, AttributeError):  # before Linux 5.3, or a Python built without it
            return wait_until(lambda: not self.running, seconds, interval=0.004)
        try:
            watcher = select.poll()
            watcher.register(process, select.POLLIN)
            watcher.poll(1e3 * max(0, seconds))
        finally:
            os.close(process)
        return not self.running

    def finish(self) -> Command:
        """Wait for the job's own end, or its deadline."""
        while not self.ends_within(1) and not self.overdue:
            pass
        return self._collect()

    def stop(self, signal: Literal["INT", "TERM", "KILL"] = "TERM") -> Command:
        if self.running:
            self._stopped = True
            if signal != "KILL" and self._process.stdin:
                with contextlib.suppress(BrokenPipeError):
                    self._process.stdin.write(f"{signal}\n".encode())
                self.ends_within(_KILL_AFTER_SECONDS + 1)
        return self._collect()

    def _collect(self) -> Command:
        if self._record is None:
            if self._process.stdin:
                self._process.stdin.close()
            if not self.ends_within(5):
                self._process.kill()
            status = self._process.wait()
            elapsed = (self._ended or time.monotonic()) - self._started
            self._record = Command(
                role=self._role,
                host=self.host.name,
                argv=self._argv,
                began=round(self._started, 4),
                elapsed=elapsed,
                ending=self._ending(status, elapsed),
                exit_status=status,
                stdout=_contents(self._stdout),
                stderr=_contents(self._stderr),
            )
            self._files.close()
        return self._record

    def _ending(self, status: int, elapsed: float) -> Ending:
        if self._stopped:
            return "stopped"
        cut_short = status in (_TIMED_OUT, _KILLED) or status < 0
        late = self._deadline is not None and elapsed >= self._deadline
        return "deadline" if cut_short and late else "exited"


def shell(script: str, *arguments: str) -> list[str]:
    """Values go in as "$1", "$2", ..., never into the script's text."""
    return ["sh", "-c", script, "sh", *arguments]


def wait_until(condition: Callable[[], object], seconds: float, interval: float = 0.02) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True


def ring(hosts: Sequence[ItemT]) -> list[tuple[ItemT, ItemT]]:
    """Each host with the next."""
    return list(zip(hosts, [*hosts[1:], *hosts[:1]], strict=True))


def in_parallel(action: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> list[ResultT]:
    listed = list(items)
    if len(listed) < 2:
        return list(map(action, listed))
    with ThreadPoolExecutor(max_workers=MOST_AT_ONCE) as pool:
        return list(pool.map(action, listed))


def last_lines(text: str, count: int = 3) -> str:
    lines = [line.strip()[:300] for line in text.splitlines() if line.strip()]
    return " | ".join(lines[-count:]) or "no message"


def _contents(file: IO[bytes]) -> str:
    size = min(os.fstat(file.fileno()).st_size, _MAX_OUTPUT_BYTES)
    return os.pread(file.fileno(), size, 0).decode(errors="backslashreplace")
