"""Judges an attempt from its record alone, so that a run and its readers always agree."""

import math
from collections import Counter
from dataclasses import dataclass

from meshbench.judge.flood import withdraw_capped
from meshbench.judge.levelling import withdraw_unlevelled
from meshbench.judge.resources import add_resources
from meshbench.judge.spoiling import SpoiledError, add_other_load, check_stalls, require_undisturbed
from meshbench.model.reading import Flow, Reading, TrialError
from meshbench.model.records import Attempt, Evidence
from meshbench.model.trial import ALL_HOSTS, DIRECT, MIXED, RELAYED, Cause, Outcome, Status
from meshbench.network.lateness import late_ms_per_packet, machine_was_paused
from meshbench.workloads.registry import WORKLOADS
from meshbench.workloads.support.proof import proven_flows

_TUNNEL_SHARE = 0.9
# Below this share of the payload, not even compression explains an underlay counter.
_DIRECT_SHARE = 0.5
# With all links loaded no host is a bystander, so each link must account for its own payload.
_DIRECT_SHARE_ALL_LINKS = 0.9
_DETOUR_SHARE = 0.05
_CONTROL_BYTES_PER_SECOND = 16_000  # keep-alives, path probes, routing
_IDLE_BYTES_PER_SECOND = 2_000  # the same, on a path that is not in use
_LATE_MS, _LATE_SHARE = 1.0, 0.1


@dataclass(frozen=True)
class AttemptResult:
    outcome: Outcome
    reading: Reading | None = None  # present exactly when the status is ok


def judge(attempt: Attempt) -> AttemptResult:
    try:
        require_undisturbed(attempt)
        if attempt.fault:
            return AttemptResult(attempt.fault)
        reading = _read(attempt)
        if attempt.evidence is None:
            raise _invalid("no counters were recorded to prove it")
        flows = reading.flows or proven_flows(attempt)
        _check_alone(attempt.evidence)
        _check_tunnel(attempt.evidence, flows)
        if attempt.evidence.relay:
            _check_relay(attempt.evidence, flows)
            reading.path = RELAYED
        elif attempt.evidence.hub:
            reading.path = reading.path or _found_path(attempt, attempt.evidence, flows)
        else:
            _check_path(attempt, attempt.evidence, flows)
        check_stalls(attempt, reading)
        _check_impairment(attempt, attempt.evidence)
        add_resources(attempt, attempt.evidence, reading)
        add_other_load(attempt, reading)
        withdraw_capped(attempt, attempt.evidence, reading)
        withdraw_unlevelled(attempt, attempt.evidence, reading)
        _check_finite(reading)
    except TrialError as error:
        return AttemptResult(error.outcome)
    return AttemptResult(Outcome(status=Status.OK), reading)


def _read(attempt: Attempt) -> Reading:
    workload = WORKLOADS.get(attempt.trial.workload)
    if workload is None:
        reason = f"no workload {attempt.trial.workload!r} is installed; add its package, or upgrade"
        raise TrialError(Status.FAILED, reason)
    return workload.read(attempt)


def _check_alone(evidence: Evidence) -> None:
    if evidence.other_vpns:
        raise _invalid(f"another VPN, or its remains, was there: {'; '.join(evidence.other_vpns)}")


def _check_tunnel(evidence: Evidence, flows: list[Flow]) -> None:
    sent, received = Counter[str](), Counter[str]()
    for flow in flows:
        sent[flow.source] += flow.bytes
        received[flow.target] += flow.bytes
    for host in sorted({*sent, *received}):
        counters = evidence.tunnel.get(host)
        if counters is None:
            raise _invalid(f"the interface under test was gone from {host}")
        for verb, payload, counted in (
            ("sent", sent[host], counters.tx_bytes),
            ("received", received[host], counters.rx_bytes),
        ):
            if payload and counted < _TUNNEL_SHARE * payload:
                raise _invalid(
                    f"the traffic bypassed the interface under test: {host} {verb} {payload:,} "
                    f"bytes, and the interface counted {counted:,}"
                )


def _check_path(attempt: Attempt, evidence: Evidence, flows: list[Flow]) -> None:
    carried = Counter({(pair.source, pair.target): pair.bytes for pair in evidence.underlay})
    all_links = attempt.trial.source == ALL_HOSTS
    for flow in flows:
        direct = carried[flow.source, flow.target]
        others = {source for source, _ in carried} - {flow.source, flow.target}
        for other in [] if all_links else sorted(others):
            detour = min(carried[flow.source, other], carried[other, flow.target])
            control = _CONTROL_BYTES_PER_SECOND * attempt.elapsed if direct >= flow.bytes else 0
            if detour > _DETOUR_SHARE * flow.bytes + control:
                raise _detour(
                    f"the path was not direct: {detour:,} bytes from {flow.source} to "
                    f"{flow.target} were relayed through {other}, and {direct:,} went straight"
                )
        if direct < flow.bytes * (_DIRECT_SHARE_ALL_LINKS if all_links else _DIRECT_SHARE):
            raise _detour(
                f"the path was not direct: {flow.target} got {flow.bytes:,} bytes from "
                f"{flow.source}, and only {direct:,} went straight there"
            )
    if flows and evidence.relayed:
        raise _detour(f"the path was not direct, says the VPN, on {', '.join(evidence.relayed)}")


def _check_relay(evidence: Evidence, flows: list[Flow]) -> None:
    carried = Counter({(pair.source, pair.target): pair.bytes for pair in evidence.underlay})
    relay = evidence.relay
    for flow in flows:
        direct = carried[flow.source, flow.target]
        relayed = min(carried[flow.source, relay], carried[relay, flow.target])
        if relay in (flow.source, flow.target):  # a star's hub is also one of its members
            direct, relayed = 0, direct
        if direct > _DETOUR_SHARE * flow.bytes or relayed < _DIRECT_SHARE * flow.bytes:
            raise _invalid(
                f"the path was not through {relay}: {flow.target} got {flow.bytes:,} bytes from "
                f"{flow.source}; {relayed:,} crossed {relay} and {direct:,} went straight"
            )


def _found_path(attempt: Attempt, evidence: Evidence, flows: list[Flow]) -> str:
    """Behind NAT any path counts, as long as the underlay accounts for the traffic."""
    carried = Counter({(pair.source, pair.target): pair.bytes for pair in evidence.underlay})
    paths = set()
    for flow in flows:
        direct, relayed = carried[flow.source, flow.target], carried[evidence.hub, flow.target]
        if direct + relayed < _DIRECT_SHARE * flow.bytes:
            raise _invalid(
                f"the path is unknown: {flow.target} got {flow.bytes:,} bytes from {flow.source}; "
                f"{direct:,} came straight and {relayed:,} through {evidence.hub}"
            )
        minor, major = sorted((direct, relayed))
        is_clear = minor <= _DETOUR_SHARE * major + _IDLE_BYTES_PER_SECOND * attempt.elapsed
        paths.add((DIRECT if direct > relayed else RELAYED) if is_clear else MIXED)
    return (
        MIXED if len(paths) > 1 else next(iter(paths), str(attempt.facts.get("path_at_start", "")))
    )


def _check_impairment(attempt: Attempt, evidence: Evidence) -> None:
    counters = evidence.impairment
    remedy = "lower the profile's rate, or free the machine's cores"
    if counters.overflow_drops:
        raise _invalid(
            f"the impairment overflowed and dropped {counters.overflow_drops:,} packets "
            f"beyond the profile; {remedy}"
        )
    late_ms = late_ms_per_packet(counters)
    if late_ms <= max(_LATE_MS, _LATE_SHARE * evidence.profile_delay_ms):
        return
    behind = f"the emulator fell behind by {late_ms:.1f} ms a packet"
    if attempt.ran_concurrently:
        raise SpoiledError(f"{behind} beside the run's other labs; it is measured again")
    if machine_was_paused(counters, attempt.elapsed):
        raise SpoiledError(
            f"{behind} while the hypervisor withheld the cores for {counters.stolen_ms:,.0f} ms; "
            "use a quieter machine, or lower the profile's rate",
        )
    if 0 < counters.stalled_ms < attempt.elapsed * 1e3 / 2:  # for a moment, and not throughout
        raise SpoiledError(f"{behind} in a stall of {counters.stalled_ms:,.0f} ms; {remedy}")
    raise _invalid(f"{behind}; {remedy}")


def _check_finite(reading: Reading) -> None:
    for metric, value in reading.metrics.items():
        if not math.isfinite(value) or value < 0:
            raise TrialError(Status.FAILED, f"the tool's output gives {value} for {metric}")


def _invalid(reason: str) -> TrialError:
    return TrialError(Status.INVALID, reason)


def _detour(reason: str) -> TrialError:
    return TrialError(Status.INVALID, reason, Cause.DETOUR)
