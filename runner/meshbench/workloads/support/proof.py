"""Traffic for the checks to follow, after a workload that restarts its VPN and moves none."""

from collections.abc import Sequence

from meshbench.mesh import Link
from meshbench.results.reading import Flow, TrialError
from meshbench.results.records import Attempt
from meshbench.results.trial import Status
from meshbench.rigs.host import in_parallel
from meshbench.workloads.support.pings import parse_pings, ping_command
from meshbench.workloads.support.stage import Stage

_ROLE = "proof to "
_PINGS, _INTERVAL_SECONDS, _BYTES = 20, 0.005, 500


def send_proof(stage: Stage, links: Sequence[Link]) -> None:
    def ping(link: Link) -> None:
        source, target = (stage.mesh.ends[name] for name in link)
        argv = ping_command(target.address, _PINGS, _INTERVAL_SECONDS, stage.rtt_seconds, _BYTES)
        stage.run(source, _ROLE + target.name, argv, stage.patience)

    in_parallel(ping, links)


def proven_flows(attempt: Attempt) -> list[Flow]:
    flows = []
    for command in (each for each in attempt.commands if each.role.startswith(_ROLE)):
        source, target = command.host, command.role.removeprefix(_ROLE)
        if not (size := sum(reply.bytes for reply in parse_pings(command).replies)):
            raise TrialError(Status.STALLED, f"{target} answered {source} once, and then no more")
        flows += [Flow(source, target, size), Flow(target, source, size)]
    return flows
