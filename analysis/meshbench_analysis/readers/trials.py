"""Turns the result of one of meshbench's trials into what the analysis knows of it."""

import numpy as np

from meshbench.judge.checks import judge
from meshbench.judge.spoiling import crowding
from meshbench.model.plan import Case
from meshbench.model.records import MeshRecord
from meshbench.model.trial import Cause, Status
from meshbench.results.run import Run, TrialResult
from meshbench.workloads.base import BulkOptions
from meshbench.workloads.registry import WORKLOADS
from meshbench_analysis.data.campaign import VpnInfo
from meshbench_analysis.data.cell import spelled
from meshbench_analysis.data.trials import Curve, Observation
from meshbench_analysis.readers.iperf3_cpu import tool_cpu

_RTP_HEADER = 12


class TrialReader:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.failed_starts: list[MeshRecord] = [mesh for mesh in run.meshes if mesh.error]

    def observation(self, result: TrialResult, vpn: VpnInfo | None = None) -> Observation:
        files = [file.relative_to(self.run.path).as_posix() for file in result.files]
        found = Observation(result.trial, result.outcome, files, attempts=len(files))
        cell, found.start = result.planned.cell, result.planned.block.number
        found.parameters, found.unusual = spelled(cell.parameters), spelled(cell.unusual)
        found.includes_ramp = _includes_ramp(cell.case)
        is_wireless = self.run.manifest.rig.shared_cores and not cell.network.wire_ms
        found.lacks_wire = is_wireless and cell.network.impairment.needs_wire
        # An attempt that the machine spoiled is no earlier failure of the VPN's.
        found.earlier = [judge(attempt).outcome for attempt in result.attempts[:-1]]
        found.attempts -= sum(outcome.cause is Cause.MACHINE for outcome in found.earlier)
        found.recorded = bool(result.attempts) and result.attempts[-1].number == result.last_number
        if result.attempts:
            last = result.attempts[-1]
            found.facts = spelled(last.settings | last.facts)
            found.crowded_by = crowding(last)
            found.failed_starts = self._failed_starts(result)
            waited, payload = last.facts.get("waited"), last.facts.get("payload_bytes")
            found.time_waited = waited if isinstance(waited, int | float) else None
            if vpn and result.trial.workload == "rist" and isinstance(payload, int):
                found.mtu, found.mtu_needed = vpn.mtu, vpn.packet_size(payload + _RTP_HEADER)
        if reading := result.reading:
            found.metrics, found.unavailable = reading.metrics, reading.unavailable
            found.exceeded, found.below, found.notes = (
                reading.exceeded,
                reading.below,
                reading.notes,
            )
            found.curves = [
                Curve(series.metric, series.label, np.array(series.points, dtype=np.float64))
                for series in reading.series
                if series.points
            ]
            found.as_recorded = {**reading.metrics, **tool_cpu(result.attempts[-1])}
            if "throughput" in reading.metrics:
                found.as_recorded.setdefault("throughput_forward", reading.metrics["throughput"])
            found.path = reading.path or found.parameters["path"]
        elif result.outcome.status is Status.UNREACHABLE and result.trial.workload in WORKLOADS:
            found.metrics = dict(WORKLOADS[result.trial.workload].when_unreachable)
        return found

    def _failed_starts(self, result: TrialResult) -> list[str]:
        """Before format 4, a start names no block. It is then of the first trial after it."""
        trial, block = result.trial, result.planned.block.number
        for index, start in enumerate(self.failed_starts):
            is_alike = (start.vpn, start.profile, start.repeat) == (
                trial.vpn,
                trial.profile,
                trial.repeat,
            )
            if start.block is None and is_alike and start.started <= result.attempts[-1].started:
                self.failed_starts[index] = start.model_copy(update={"block": block})
        return [start.error for start in self.failed_starts if start.block == block]


def _includes_ramp(case: Case) -> bool:
    workload = WORKLOADS.get(case.workload)
    is_bulk = workload and issubclass(workload.options, BulkOptions)
    return bool(is_bulk) and not case.settings.get("warmup") and case.settings.get("load") != "idle"
