"""Confines a VPN's processes on one host to some of its cores."""

from meshbench.model.errors import HostError
from meshbench.rigs.daemons import Daemons
from meshbench.system.host import Host, shell

_ALLOWED = shell("sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status")
_CONFINE = 'set -e; cores=$1; shift; for pid; do taskset --all-tasks -pc "$cores" "$pid"; done'


def limit_cores(host: Host, daemons: Daemons, count: int) -> None:
    """To the last ones, since the first tends to take the interrupts."""
    spans = [span.split("-") for span in host.succeed(_ALLOWED).strip().split(",")]
    cores = [core for span in spans for core in range(int(span[0]), int(span[-1]) + 1)]
    if count > len(cores):
        raise HostError(f"{host.name} has {len(cores)} cores, and not {count}")
    host.succeed(shell(_CONFINE, ",".join(map(str, cores[-count:])), *map(str, daemons.pids())))
