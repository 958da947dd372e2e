"""Traffic for the checks to follow, after a workload that restarts its VPN and moves none."""

from collections.abc import Sequence

from meshbench.model.network import Link
from meshbench.model.reading import Flow, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Status
from meshbench.system.host import in_parallel
from meshbench.workloads.support.pings import parse_pings, ping_command
from meshbench.workloads.support.scope import TrialScope

_ROLE = "proof to "
_PINGS, _INTERVAL_SECONDS, _BYTES = 20, 0.005, 500


def send_proof(scope: TrialScope, links: Sequence[Link]) -> None:
    def ping(link: Link) -> None:
        source, target = (scope.overlay.ends[name] for name in link)
        interval = scope.path.unqueued_interval(_INTERVAL_SECONDS, _BYTES)
        argv = ping_command(target.address, _PINGS, interval, scope.rtt_seconds, _BYTES)
        scope.run(source, _ROLE + target.name, argv, scope.patience)

    in_parallel(ping, links)


def proven_flows(attempt: Attempt) -> list[Flow]:
    flows = []
    for command in (command for command in attempt.commands if command.role.startswith(_ROLE)):
        source, target = command.host, command.role.removeprefix(_ROLE)
        if not (size := sum(reply.bytes for reply in parse_pings(command).replies)):
            raise TrialError(Status.STALLED, f"{target} answered {source} once, and then no more")
        flows += [Flow(source, target, size), Flow(target, source, size)]
    return flows
