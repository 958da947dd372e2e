"""Finds out what a VPN tries to reach besides the other hosts. In the lab, none of it arrives."""

import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from meshbench.doctor.conformance import watcher
from meshbench.model.errors import HostError
from meshbench.system.host import Host, Job, last_lines, shell, wait_until

_GATEWAY = "gateway"

# Without a route, an attempt over IPv6 would fail before there was a packet to see.
_IPV6_DEAD_END = """
ip -6 neighbour replace fe80::1 lladdr 02:00:00:00:00:00 dev "$1" nud permanent
ip -6 route replace default via fe80::1 dev "$1"
"""


class ContactWatch:
    """Watches from its creation until `finish`, or the end of the lab."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self._hosts = hosts
        self._gateways = {
            host.succeed(["ip", "-4", "route", "show", "default"]).split()[2] for host in hosts
        }
        self._jobs = []
        for host in hosts:
            host.run(shell(_IPV6_DEAD_END, host.interface))  # fails where IPv6 is off
            command = [sys.executable, "-I", watcher.__file__, host.interface]
            self._jobs.append(host.start(command, deadline=None))
        for job in self._jobs:
            _wait_until_watching(job)

    def finish(self) -> set[str]:
        seen: set[str] = set()
        for job in self._jobs:
            done = job.stop()
            if done.ending != "stopped":
                raise HostError(f"{done.host}: the watcher ended early: {last_lines(done.stderr)}")
            seen.update(done.stdout.splitlines()[1:])
        seen -= {host.address for host in self._hosts}
        return {_GATEWAY if contact in self._gateways else contact for contact in seen}


def undeclared(seen: Iterable[str], declared: Sequence[str]) -> list[str]:
    return sorted(
        contact
        for contact in seen
        if not any(fnmatchcase(contact, pattern) for pattern in declared)
    )


def _wait_until_watching(job: Job) -> None:
    wait_until(lambda: job.output() or not job.running, 30)
    if not job.output().startswith(watcher.READY):
        raise HostError(f"{job.host.name}: cannot watch the link: {last_lines(job.output())}")
