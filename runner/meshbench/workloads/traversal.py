"""Whether two members behind NAT find each other from a cold start, by which path and how soon."""

from typing import Literal

from meshbench.model.access import HOME
from meshbench.model.demand import WAITING, Demand
from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import DIRECT, Status
from meshbench.network.path import Path
from meshbench.system.tools import PYTHON
from meshbench.workloads.base import Needs, Options, Seconds, Workload
from meshbench.workloads.support.output import command_of, failure, number_fact
from meshbench.workloads.support.path_meter import METER, Metered
from meshbench.workloads.support.scope import TrialScope

_LONGEST_SILENCE = 10


class TraversalOptions(Options):
    limit: Seconds | Literal["declared"] = "declared"


class NatTraversal(Workload[TraversalOptions]):
    name = "traversal"
    title = "NAT traversal"
    description = "From a cold start behind NAT: whether it connects, directly, and how soon"
    options = TraversalOptions
    headline = "direct"
    needs = Needs.COLD_START
    toolsets = ((PYTHON,),)
    links = "either-way"
    only_when_named = True
    when_unreachable = {"connected": 0, "direct": 0}

    def nat(self, options: TraversalOptions) -> str:
        return HOME

    def start_limit(self, options: TraversalOptions) -> float | None:
        return None if options.limit == "declared" else options.limit

    def estimate(self, options: TraversalOptions) -> float:
        return 0.0

    def demand(self, options: TraversalOptions, path: Path) -> Demand:
        return WAITING

    def run(self, scope: TrialScope, options: TraversalOptions) -> None:
        start = scope.mesh.cold_start
        if start is None or start.meter is None:
            reason = "these hosts are behind no NAT. Use the lab, or time a start with `reconnect`"
            raise TrialError(Status.UNSUPPORTED, reason)
        scope.kept.append(start.meter)
        scope.facts["meter_offset"] = round(start.offset, 4)

    def parse(self, attempt: Attempt, options: TraversalOptions) -> Reading:
        meter, offset = command_of(attempt, METER), number_fact(attempt, "meter_offset")
        seen = Metered.parse(meter.stdout)
        if seen.first_reply is None:
            raise failure(meter, f"the {METER}", "shows no reply")
        if seen.until - seen.answered[-1].last > _LONGEST_SILENCE:
            raise TrialError(Status.STALLED, "the members answered each other, and then no more")
        reading = Reading({"connected": 1, "direct": 0, "connect_time": offset + seen.first_reply})
        if (since := seen.direct_since) is None:
            reading.path = seen.path_at(seen.until)
            reading.unavailable["direct_time"] = "the traffic did not leave the relay"
        else:
            reading.path = DIRECT
            reading.metrics |= {"direct": 1, "direct_time": offset + since}
        if attempt.sharing and attempt.sharing.beside and not attempt.sharing.declared:
            for name in sorted(reading.metrics.keys() & {"connect_time", "direct_time"}):
                del reading.metrics[name]
                reading.unavailable[name] = (
                    "other labs started at the same time, which lengthens it"
                )
        return reading
