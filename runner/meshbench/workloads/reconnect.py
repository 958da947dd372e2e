"""How long a host takes to connect, and to get back after its VPN is killed."""

import time

from meshbench.model.demand import WAITING, Demand
from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Status
from meshbench.network.path import Path
from meshbench.system.tools import PING
from meshbench.vpn.contact import seconds_to_answer
from meshbench.workloads.base import Needs, Options, Seconds, Workload
from meshbench.workloads.support.output import (
    command_of,
    commands_of,
    failure,
    require_steady_clock,
)
from meshbench.workloads.support.scope import TrialScope


class ReconnectOptions(Options):
    limit: Seconds = 120


class Reconnect(Workload[ReconnectOptions]):
    name = "reconnect"
    title = "Reconnect"
    short_title = "Rejoin"
    description = "Time to first connection, and to recover after the VPN is killed on one host"
    options = ReconnectOptions
    headline = "reconnect_time"
    needs = Needs.CRASH
    toolsets = ((PING,),)
    quick_link = 1  # an ordinary host: the first one is also the controller
    restarted_share = 0.3

    def estimate(self, options: ReconnectOptions) -> float:
        return 0.5

    def demand(self, options: ReconnectOptions, path: Path) -> Demand:
        return WAITING

    def run(self, scope: TrialScope, options: ReconnectOptions) -> None:
        mesh, link = scope.mesh, (scope.source.name, scope.target.name)
        if link in mesh.first_contacts:  # behind NAT, `traversal` times that
            scope.facts["first_contact_offset"], first_contact = mesh.first_contacts[link]
            scope.kept.append(first_contact)

        mesh.outlast_handshakes()
        mesh.disturbed = True
        with scope.staggered():
            mesh.daemons[scope.source.name].stop(kill=True)
            contact = mesh.contact(link, "contact", options.limit)
            scope.adopt(contact.job)
            if contact.job.ends_within(0.1 + scope.rtt_seconds):
                mesh.start_on(scope.source.name)
                raise TrialError(Status.INVALID, "the link still answered after its VPN was killed")
            scope.facts["contact_offset"] = contact.began - time.monotonic()
            mesh.start_on(scope.source.name)
            scope.finish(contact.job)

    def parse(self, attempt: Attempt, options: ReconnectOptions) -> Reading:
        trial, contact = attempt.trial, command_of(attempt, "contact")
        seconds = _seconds_since_start(attempt, "contact", "contact_offset")
        if seconds is None and contact.ending == "deadline":
            reason = f"{trial.source} had no answer from {trial.target} {options.limit:g} s after "
            raise TrialError(Status.TIMEOUT, f"{reason}its VPN was started again")
        if seconds is None:
            raise failure(contact, "ping", "got no answer")
        reading = Reading({"reconnect_time": seconds})
        first = _seconds_since_start(attempt, "first-contact", "first_contact_offset")
        if first is None:
            reading.unavailable["connect_time"] = "the first connection was not timed"
        else:
            reading.metrics["connect_time"] = first
        return reading


def _seconds_since_start(attempt: Attempt, role: str, fact: str) -> float | None:
    """The fact says how long after the VPN's start the contact began."""
    offset = attempt.facts.get(fact)
    for contact in commands_of(attempt, role):
        seconds = seconds_to_answer(contact)
        if seconds is not None and isinstance(offset, int | float):
            require_steady_clock(contact, "ping", seconds)
            return offset + seconds
    return None
