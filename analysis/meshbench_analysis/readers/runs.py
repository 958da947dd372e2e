"""Reads a run folder that meshbench wrote."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from meshbench.judge.checks import judge
from meshbench.judge.spoiling import crowding
from meshbench.model.plan import Case, Plan
from meshbench.model.records import HostInfo, MeshRecord
from meshbench.model.settings import Setting, spell_settings, spell_value
from meshbench.model.subject import IMPLEMENTATION_SETTING, Subject
from meshbench.model.trial import DIRECT, Cause, Status
from meshbench.results.run import Run, TrialResult
from meshbench.workloads.base import BulkOptions
from meshbench.workloads.registry import WORKLOADS
from meshbench_analysis.campaign import (
    MEASURING,
    RTP_HEADER,
    SETTING_UP,
    WAITING,
    Campaign,
    Curve,
    Observation,
    VpnInfo,
)
from meshbench_analysis.readers.iperf3_cpu import tool_cpu
from meshbench_analysis.text import distinct, listed, one_line

_IMPAIRING = {
    "packets": "each wire packet is impaired separately",
    "batches": "whole offload batches are impaired, which favours whatever sends them",
}

is_at = Run.is_at


def read(path: Path, name: str) -> Campaign:
    run = Run(path)
    manifest = run.manifest
    accesses = [each for network in manifest.plan.networks for each in network.accesses]
    campaign = Campaign(
        name=name,
        path=path,
        native=True,
        description=manifest.rig.description,
        observations=[],
        vpns=_vpns(run),
        profiles={profile.name: profile for profile in manifest.plan.profiles},
        hosts={host.name: _host(host) for host in manifest.hosts},
        method=_method(run),
        impairs_batches="batches" in manifest.plan.modes,
        shared_cores=manifest.rig.shared_cores,
        wires=_wires(manifest.plan),
        profile_checks=run.profile_checks,
        nat_checks=run.nat_checks,
        accesses={each.name: each for each in sorted(accesses, key=lambda each: each.hardness)},
        warnings=_warnings(run),
        question=manifest.plan.question,
        arguments=manifest.command[1:],
    )
    for result in run.results():
        trial = result.trial
        campaign.observations.append(_observation(result, run, campaign.vpns[trial.vpn]))
        for attempt in result.attempts:
            phase = MEASURING if attempt is result.attempts[-1] else WAITING
            campaign.spend(trial.vpn, trial.profile, phase, attempt.elapsed)
    for mesh in run.meshes:
        campaign.spend(mesh.vpn, mesh.profile, SETTING_UP, mesh.setup_seconds)
    return campaign


def _observation(result: TrialResult, run: Run, vpn: VpnInfo) -> Observation:
    files = [file.relative_to(run.path).as_posix() for file in result.files]
    each = Observation(result.trial, result.outcome, files, attempts=len(files))
    cell, each.start = result.planned.cell, result.planned.block.number
    each.parameters, each.unusual = _spelled(cell.parameters), _spelled(cell.unusual)
    each.includes_ramp = _includes_ramp(cell.case)
    is_wireless = run.manifest.rig.shared_cores and not cell.network.wire_ms
    each.lacks_wire = is_wireless and cell.network.impairment.needs_wire
    # An attempt that the machine spoiled is no earlier failure of the VPN's.
    each.earlier = [judge(attempt).outcome for attempt in result.attempts[:-1]]
    each.attempts -= sum(outcome.cause is Cause.MACHINE for outcome in each.earlier)
    each.recorded = bool(result.attempts) and result.attempts[-1].number == result.last_number
    if result.attempts:
        last = result.attempts[-1]
        each.facts = _spelled(last.settings | last.facts)
        each.crowded_by = crowding(last)
        waited = last.facts.get("waited")
        each.time_waited = waited if isinstance(waited, int | float) else None
        payload = last.facts.get("payload_bytes")
        if result.trial.workload == "rist" and isinstance(payload, int):
            each.mtu, each.mtu_needed = vpn.mtu, vpn.packet_size(payload + RTP_HEADER)
    if reading := result.reading:
        each.metrics = dict(reading.metrics)
        each.unavailable = dict(reading.unavailable)
        each.exceeded = dict(reading.exceeded)
        each.below = dict(reading.below)
        each.notes = list(reading.notes)
        each.curves = [
            Curve(series.metric, series.label, np.array(series.points, dtype=np.float64))
            for series in reading.series
            if series.points
        ]
        each.as_recorded = {**reading.metrics, **tool_cpu(result.attempts[-1])}
        if "throughput" in reading.metrics:
            each.as_recorded.setdefault("throughput_forward", reading.metrics["throughput"])
        each.path = reading.path or each.parameters["path"]
    if each.nat:
        _sort_by_path(each)
    return each


def _includes_ramp(case: Case) -> bool:
    workload = WORKLOADS.get(case.workload)
    is_bulk = workload and issubclass(workload.options, BulkOptions)
    return bool(is_bulk) and not case.settings.get("warmup") and case.settings.get("load") != "idle"


def _sort_by_path(each: Observation) -> None:
    """Behind NAT the path is a finding, and each one makes a cell of its own."""
    workload = WORKLOADS.get(each.trial.workload)
    if workload and each.outcome.status is Status.UNREACHABLE:
        each.metrics = dict(workload.when_unreachable)
    # A trial that failed belongs with those that took the path of its start.
    path = each.path or each.facts.get("path_at_start") or DIRECT
    if path != DIRECT and not (workload and workload.times_the_start):
        each.parameters["path"] = each.unusual["path"] = path
        each.trial = each.trial.model_copy(update={"variant": spell_settings(each.unusual)})


def _spelled(settings: dict[str, Setting]) -> dict[str, str]:
    return {name: one_line(spell_value(settings[name])) for name in sorted(settings)}


def _vpns(run: Run) -> dict[str, VpnInfo]:
    """A title that names the implementation spells that setting only to differ from another."""
    subjects = run.manifest.plan.subjects
    brief = {each.name: _vpn(each, run.meshes, [IMPLEMENTATION_SETTING]) for each in subjects}
    if len({each.title for each in brief.values()}) == len(brief):
        return brief
    return {each.name: _vpn(each, run.meshes, []) for each in subjects}


def _vpn(subject: Subject, meshes: list[MeshRecord], implied: list[str]) -> VpnInfo:
    starts = [mesh for mesh in meshes if mesh.vpn == subject.name]
    mesh = next((each for each in starts if not each.error), starts[0] if starts else None)
    title = one_line(mesh.title if mesh else subject.title)
    is_marked = title != subject.title
    spelled = {k: v for k, v in subject.overrides.items() if not (is_marked and k in implied)}
    if (overrides := spell_settings(spelled)) not in title:
        title = f"{title} {overrides}"
    info = VpnInfo(
        title,
        settings=_spelled(subject.settings),
        module=subject.module,
        overrides=_spelled(subject.overrides),
    )
    if not mesh:
        return info
    sound = sorted((each for each in starts if not each.error), key=lambda each: each.started)
    builds: dict[str, dict[str, str]] = {}
    for each in sound or [mesh]:
        if each.binaries and each.binaries not in builds.values():
            builds[each.started] = each.binaries
    version = ", then ".join(distinct(each.version for each in sound or [mesh]))
    measured = mesh.model_dump(include={"data_plane", "mtu", "family"})
    return replace(info, version=version, builds=builds, **measured)


def _host(host: HostInfo) -> dict[str, str]:
    return {
        "Kernel": host.kernel,
        "CPU": host.cpu,
        "Cores": str(host.cores),
        "Memory": f"{host.memory_mib / 1024:.3g} GiB",
        "Governor": host.governor,
        "Turbo": host.turbo,
        "SMT": host.smt,
        "Tools": ", ".join(f"{tool} {version}" for tool, version in sorted(host.tools.items())),
    }


def _method(run: Run) -> dict[str, str]:
    manifest = run.manifest
    plan, rig = manifest.plan, manifest.rig
    method = {
        "Study": plan.study,
        "Measured": manifest.created,
        "Command": shlex.join(manifest.command),
        "meshbench": manifest.meshbench,
        "Testbed": rig.description,
        "Links": f"{rig.link_mbit:g} Mbit/s" if rig.link_mbit else "not limited by meshbench",
        "Impairment": f"{rig.backend}; {'; or '.join(_IMPAIRING[m] for m in manifest.plan.modes)}",
        "Wire": _wire(plan),
        "Preset": plan.preset,
        "Seed of the order": str(plan.seed),
        "Precision": f"cells end at ±{plan.precision * 100:g}%" if plan.precision else "",
        "Resumed": ", ".join(each.started for each in run.resumptions),
    }
    for tuning in plan.tunings:
        settings = {
            **tuning.sysctls,
            "congestion control": tuning.congestion_control,
            "qdisc": tuning.qdisc,
        }
        spelled = (f"{name}={value}" for name, value in settings.items() if value)
        method[f"Tuning {tuning.name}"] = ", ".join(spelled)
    return {name: value for name, value in method.items() if value}


def _wires(plan: Plan) -> dict[str, float]:
    return {each.profile.name: each.wire_ms for each in plan.networks if each.wire_ms}


def _wire(plan: Plan) -> str:
    wired = _wires(plan)
    return f"{max(wired.values()):g} ms each way, under {listed([*wired])}" if wired else ""


def _warnings(run: Run) -> list[str]:
    return distinct(
        [
            *run.manifest.warnings,
            *run.manifest.plan.notices,
            *run.damaged,
            *(notice for mesh in run.meshes for notice in mesh.notices),
            *(check.problem for check in run.profile_checks),
            *(check.problem for check in run.nat_checks),
            *(
                f"When the run was resumed at {each.started}, {change}."
                for each in run.resumptions
                for change in each.changes
            ),
            _imprecision(run),
        ]
    )


def _imprecision(run: Run) -> str:
    plan = run.manifest.plan
    reached = {each.cell for each in run.settled if each.precision is not None}
    cells = {planned.trial.cell for planned in plan.trials}
    if not plan.precision or cells <= reached:
        return ""
    return (
        f"{len(cells - reached)} of {len(cells)} cells did not reach the precision of "
        f"{plan.precision * 100:g}% that was asked for."
    )
