"""One start of a VPN on all hosts, and the record of it."""

import time

from meshbench.execute.shared import Shared
from meshbench.model.errors import HostError
from meshbench.model.plan import PlannedTrial
from meshbench.model.records import MeshRecord, now
from meshbench.model.trial import ALL_HOSTS
from meshbench.network.path import Path
from meshbench.vpn.builds import Build, identify_build
from meshbench.vpn.detours import detours
from meshbench.vpn.mesh import Mesh
from meshbench.workloads.registry import WORKLOADS
from meshbench.workloads.support.cold_start import start_behind_nat, traversal_of
from meshbench.workloads.support.stagger import Turn
from meshbench.workloads.support.work_folder import WorkFolder


def bring_up(
    mesh: Mesh,
    first: PlannedTrial,
    folder: WorkFolder,
    path: Path,
    shared: Shared,
    is_last: bool,
    turn: Turn,
) -> MeshRecord:
    """After the last start, the checks spoil only the trials on a link that takes a detour."""
    choice, started, clock = mesh.choice, now(), time.monotonic()
    shared.observer.doing(f"starting {choice.name}")
    error = ""
    try:
        if mesh.is_behind_nat:
            _start_behind_nat(mesh, first, folder, path, turn)
        else:
            mesh.up()
        with shared.identifying:
            if choice.module and choice.name not in shared.builds:
                hosts = mesh.testbed.hosts[: len(mesh.testbed.machines)]
                carriers = choice.carriers(mesh.data_plane)
                shared.builds[choice.name] = identify_build(
                    choice.module.vpn, hosts, mesh.daemons, carriers, choice.hub_programs
                )
        if choice.module and not mesh.overlay.relay and not is_last and (links := detours(mesh)):
            error = f"it sent {', '.join(map('>'.join, links))} through another host"
    except HostError as failure:
        error = str(failure)
    build = shared.builds.get(choice.name, Build("", {}))
    return MeshRecord(
        vpn=choice.name,
        profile=first.trial.profile,
        repeat=first.trial.repeat,
        block=first.block.number,
        started=started,
        setup_seconds=time.monotonic() - clock,
        title=choice.title_as_run(mesh.data_plane, len(mesh.testbed.hosts)),
        version=build.version,
        binaries=build.binaries,
        data_plane=mesh.data_plane,
        mtu=min((end.mtu for end in mesh.overlay.ends.values()), default=None),
        family=choice.module.vpn.family if choice.module else 4,
        error=error,
    )


def _start_behind_nat(
    mesh: Mesh, first: PlannedTrial, folder: WorkFolder, path: Path, turn: Turn
) -> None:
    source, target = first.trial.source, first.trial.target
    if source == ALL_HOSTS:
        source, target, *_ = mesh.overlay.measured_hosts
    workload = WORKLOADS[first.trial.workload]
    limit = workload.start_limit(workload.options.model_validate(first.cell.case.settings))
    start_behind_nat(mesh, folder, (source, target), path, traversal_of(mesh, limit), turn)
