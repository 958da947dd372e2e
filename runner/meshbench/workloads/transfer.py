"""The time to fetch a file on a fresh connection: the start of TCP, which `tcp` leaves out."""

from typing import Annotated

from pydantic import Field

from meshbench.model.demand import Demand
from meshbench.model.reading import Flow, Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.model.trial import Status
from meshbench.network.path import Path
from meshbench.system.tools import PYTHON
from meshbench.workloads.base import MAX_SECONDS, CongestionControl, Options, Seconds, Workload
from meshbench.workloads.support.network import set_congestion_control
from meshbench.workloads.support.output import (
    Count,
    Printed,
    Span,
    command_of,
    failure,
    last_json_line,
    require_possible_time,
    require_success,
)
from meshbench.workloads.support.scope import TrialScope

_ROLE = "download"
_PATIENCE = 4  # times what the profile predicts


class TransferOptions(Options):
    megabytes: Annotated[float, Field(ge=0.001, le=4000)] = 1
    cc: CongestionControl = "cubic"
    limit: Seconds = 120

    @property
    def size(self) -> int:
        return round(self.megabytes * 1e6)


class _Fetched(Printed):
    seconds: Span
    bytes: Count


class FreshDownload(Workload[TransferOptions]):
    name = "transfer"
    title = "Download"
    short_title = "Fetch"
    description = "Time to fetch 100 kB, 1 MB and 10 MB on a fresh TCP connection"
    options = TransferOptions
    headline = "download_time"
    toolsets = ((PYTHON,),)
    cases = ({"megabytes": 0.1}, {"megabytes": 1}, {"megabytes": 10})
    quick_case = 1

    def estimate(self, options: TransferOptions) -> float:
        return 0.2

    def moved_megabytes(self, options: TransferOptions) -> float:
        return options.megabytes

    def fitted(self, options: TransferOptions, path: Path) -> Settings:
        needed = round(_PATIENCE * path.transfer_seconds(options.megabytes))
        return {"limit": min(max(options.limit, needed), MAX_SECONDS)}

    def demand(self, options: TransferOptions, path: Path) -> Demand:
        return path.streams_demand(algorithm=options.cc, is_timed=True)

    def run(self, scope: TrialScope, options: TransferOptions) -> None:
        source, target, port = scope.source, scope.target, scope.work_folder.port()
        set_congestion_control(scope, options.cc)
        what = (target.address, port, options.size)
        server = scope.probe(target, "fetch", "serve", *what)
        scope.serve(target, "server", server, ("tcp", port), options.limit)
        with scope.sampling(options.limit):
            scope.run(source, _ROLE, scope.probe(source, "fetch", "get", *what), options.limit)

    def parse(self, attempt: Attempt, options: TransferOptions) -> Reading:
        command = command_of(attempt, _ROLE)
        if command.ending == "deadline":
            reason = f"the download had not ended at its limit of {options.limit:g} s"
            raise TrialError(Status.TIMEOUT, f"{reason}; raise it with transfer:limit=SECONDS")
        require_success(command, "the download")
        fetched = last_json_line(command, "the download", _Fetched)
        if fetched.bytes != options.size:
            raise failure(
                command, "the download", f"got {fetched.bytes:,} of {options.size:,} bytes"
            )
        require_possible_time(command, "the download", fetched.seconds)
        flow = Flow(attempt.trial.target, attempt.trial.source, fetched.bytes)
        return Reading({"download_time": fetched.seconds}, flows=[flow])
