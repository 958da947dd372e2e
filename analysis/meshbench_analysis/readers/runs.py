"""Reads a run folder that meshbench wrote."""

import shlex
from dataclasses import replace
from pathlib import Path

from meshbench.model.plan import Plan
from meshbench.model.records import HostInfo, MeshRecord
from meshbench.model.settings import spell_settings
from meshbench.model.subject import IMPLEMENTATION_SETTING, Subject
from meshbench.results.run import Run
from meshbench_analysis.data.campaign import MEASURING, SETTING_UP, WAITING, Campaign, VpnInfo
from meshbench_analysis.data.cell import spelled
from meshbench_analysis.data.text import distinct, listed, one_line
from meshbench_analysis.readers.trials import TrialReader

_IMPAIRING = {
    "packets": "each wire packet is impaired separately",
    "batches": "whole offload batches are impaired, which favours whatever sends them",
}


def read(path: Path, name: str) -> Campaign:
    run = Run(path)
    manifest = run.manifest
    accesses = [access for network in manifest.plan.networks for access in network.accesses]
    campaign = Campaign(
        name=name,
        path=path,
        native=True,
        description=manifest.rig.description,
        observations=[],
        vpns=vpns_of(run),
        profiles={profile.name: profile for profile in manifest.plan.profiles},
        hosts={host.name: _host(host) for host in manifest.hosts},
        method=_method(run),
        impairs_batches="batches" in manifest.plan.modes,
        shared_cores=manifest.rig.shared_cores,
        wires=_wires(manifest.plan),
        profile_checks=run.profile_checks,
        nat_checks=run.nat_checks,
        accesses={each.name: each for each in sorted(accesses, key=lambda access: access.hardness)},
        warnings=_warnings(run),
        question=manifest.plan.question,
        arguments=manifest.command[1:],
    )
    reader = TrialReader(run)
    for result in run.results():
        trial = result.trial
        campaign.observations.append(reader.observation(result, campaign.vpns[trial.vpn]))
        for attempt in result.attempts:
            phase = MEASURING if attempt is result.attempts[-1] else WAITING
            campaign.spend(trial.vpn, trial.profile, phase, attempt.elapsed)
    for mesh in run.meshes:
        campaign.spend(mesh.vpn, mesh.profile, SETTING_UP, mesh.setup_seconds)
    return campaign


def vpns_of(run: Run) -> dict[str, VpnInfo]:
    """A title that names the implementation spells that setting only to differ from another."""
    subjects = run.manifest.plan.subjects
    brief = {each.name: _vpn(each, run.meshes, [IMPLEMENTATION_SETTING]) for each in subjects}
    if len({each.title for each in brief.values()}) == len(brief):
        return brief
    return {subject.name: _vpn(subject, run.meshes, []) for subject in subjects}


def _vpn(subject: Subject, meshes: list[MeshRecord], implied: list[str]) -> VpnInfo:
    starts = [mesh for mesh in meshes if mesh.vpn == subject.name]
    mesh = next((start for start in starts if not start.error), starts[0] if starts else None)
    title = one_line(mesh.title if mesh else subject.title)
    is_marked = title != subject.title
    own = {k: v for k, v in subject.overrides.items() if not (is_marked and k in implied)}
    if (overrides := spell_settings(own)) not in title:
        title = f"{title} {overrides}"
    info = VpnInfo(
        title,
        settings=spelled(subject.settings),
        module=subject.module,
        overrides=spelled(subject.overrides),
        starts=sum(not start.leftovers for start in starts),  # those have a second record
        failed_starts=sum(bool(start.error) for start in starts),
    )
    if not mesh:
        return info
    sound = sorted((start for start in starts if not start.error), key=lambda each: each.started)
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
        "Resumed": ", ".join(resumption.started for resumption in run.resumptions),
    }
    for tuning in plan.tunings:
        settings = {
            **tuning.sysctls,
            "congestion control": tuning.congestion_control,
            "qdisc": tuning.qdisc,
        }
        words = (f"{name}={value}" for name, value in settings.items() if value)
        method[f"Tuning {tuning.name}"] = ", ".join(words)
    return {name: value for name, value in method.items() if value}


def _wires(plan: Plan) -> dict[str, float]:
    return {network.profile.name: network.wire_ms for network in plan.networks if network.wire_ms}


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
                f"When the run was resumed at {resumption.started}, {change}."
                for resumption in run.resumptions
                for change in resumption.changes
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
