"""A real reboot, as a neighbour sees it: the host's own silence, and then the VPN's."""

import re
from itertools import pairwise

from meshbench.model.events import RebootHost
from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Status
from meshbench.system.host import Job, wait_until
from meshbench.system.tools import PING
from meshbench.workloads.base import Needs, Options, Seconds, Workload
from meshbench.workloads.support.output import command_of, failure
from meshbench.workloads.support.pings import clock_stepped, stepped_clock_error
from meshbench.workloads.support.scope import TrialScope

_BARE, _TUNNEL = "bare-link-ping", "tunnel-ping"
_INTERVAL_SECONDS = 0.1
_SHORTEST_BOOT_SECONDS = 1.0


class RebootOptions(Options):
    boot_limit: Seconds = 600
    limit: Seconds = 120


class Reboot(Workload[RebootOptions]):
    name = "reboot"
    title = "Reboot"
    description = "Reboots a real host, and times its boot apart from the VPN's reconnection"
    options = RebootOptions
    headline = "reconnect_time"
    needs = Needs.RESTART
    toolsets = ((PING,),)
    only_when_named = True
    events = (RebootHost,)

    def estimate(self, options: RebootOptions) -> float:
        return 90

    def run(self, scope: TrialScope, options: RebootOptions) -> None:
        source, target = scope.source, scope.target
        deadline = options.boot_limit + options.limit + 4 * scope.patience

        def keep_pinging(role: str, interface: str, address: str) -> Job:
            argv = ["ping", "-n", "-D", "-i", str(_INTERVAL_SECONDS), "-I", interface, address]
            job = scope.start(source, role, argv, deadline)
            scope.await_ready(job, role, lambda: _answer_times(job.output()))
            return job

        bare = keep_pinging(_BARE, source.host.interface, target.host.address)
        tunnel = keep_pinging(_TUNNEL, source.interface, target.address)
        scope.mesh.disturbed = True
        scope.overlay.testbed.apply(RebootHost(target.name, options.boot_limit))

        def is_back() -> bool:
            scope.overlay.require_alive()
            silence = _longest_silence(_answer_times(bare.output()))
            return bool(silence and _answers_after(silence, tunnel.output()))

        wait_until(is_back, options.limit, interval=1)

    def parse(self, attempt: Attempt, options: RebootOptions) -> Reading:
        trial, bare, tunnel = attempt.trial, *(command_of(attempt, r) for r in (_BARE, _TUNNEL))
        for ping in (bare, tunnel):
            if ping.ending == "exited":
                raise failure(ping, "ping", f"exited {ping.exit_status} before its time")
            if clock_stepped(ping, _answer_times(ping.stdout)):
                raise stepped_clock_error(ping.host)
        silence = _longest_silence(_answer_times(bare.stdout))
        if silence is None:
            reason = f"{trial.source} did not see {trial.target} fall silent and return"
            raise TrialError(Status.INVALID, reason)
        answers = _answers_after(silence, tunnel.stdout)
        if not answers:
            raise TrialError(
                Status.TIMEOUT,
                f"{trial.target} gave no answer through the VPN {options.limit:g} s after its boot",
            )
        # With loss, the tunnel's answer may be the first sign of life.
        down, up = silence[0], min(silence[1], answers[0])
        return Reading({"boot_time": up - down, "reconnect_time": answers[0] - up})


def _answer_times(output: str) -> list[float]:
    """All on the clock of the host that stays up."""
    found = re.findall(r"^\[(\d{1,12}\.\d+)\] \d+ bytes from", output, re.MULTILINE)
    return [float(time) for time in found]


def _longest_silence(times: list[float]) -> tuple[float, float] | None:
    gaps = [gap for gap in pairwise(times) if gap[1] - gap[0] >= _SHORTEST_BOOT_SECONDS]
    return max(gaps, key=lambda gap: gap[1] - gap[0], default=None)


def _answers_after(silence: tuple[float, float], output: str) -> list[float]:
    middle = sum(silence) / 2
    return [time for time in _answer_times(output) if time > middle]
