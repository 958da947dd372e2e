"""What is different now from when a run's earlier trials were measured."""

import itertools
from collections.abc import Iterator, Sequence

from meshbench.catalog.choice import VpnChoice
from meshbench.model.records import HostInfo
from meshbench.results.run import Run
from meshbench.rigs.rig import Testbed
from meshbench.vpn.builds import installed_hashes
from meshbench.workloads.registry import WORKLOADS

_ALTERNATIVES = {
    tool.program
    for workload in WORKLOADS.values()
    for tool in itertools.chain(*workload.toolsets)
    if not all(tool in toolset for toolset in workload.toolsets)
}


def changes_since(
    run: Run, testbed: Testbed, hosts: Sequence[HostInfo], vpns: Sequence[VpnChoice]
) -> list[str]:
    """Without those that an earlier `resume` was told to allow."""
    changes = [
        *_of_hosts(run, hosts),
        *(each for vpn in vpns for each in _of_vpn(run, testbed, vpn)),
    ]
    if (backend := run.manifest.rig.backend) != testbed.info.backend:
        changes.append(f"the impairment was {backend}, and is {testbed.info.backend}")
    allowed = {change for resumption in run.resumptions for change in resumption.changes}
    return [change for change in dict.fromkeys(changes) if change not in allowed]


def _of_hosts(run: Run, hosts: Sequence[HostInfo]) -> Iterator[str]:
    def facts(host: HostInfo) -> dict[str, object]:
        return {"the kernel": host.kernel, "the CPU": host.cpu, "cores": host.cores, **host.tools}

    for then, now in zip(run.manifest.hosts, hosts, strict=False):
        where = "" if run.manifest.rig.shared_cores else f" on {now.name}"
        for name, value in facts(now).items():
            # A helper that only a newer meshbench runs changes nothing, but another stack does.
            old = facts(then).get(name, "not used" if name in _ALTERNATIVES else value)
            if old != value:
                yield f"{name}{where} was {old}, and is {value}"


def _of_vpn(run: Run, testbed: Testbed, vpn: VpnChoice) -> Iterator[str]:
    starts = [mesh for mesh in run.meshes if mesh.vpn == vpn.name and mesh.binaries]
    if vpn.module is None or not starts:
        return
    planned = next(subject for subject in run.manifest.plan.subjects if subject.name == vpn.name)
    if planned.declaration not in ("", vpn.module.digest):
        yield f"{vpn.name}: its vpn.nix has been edited (now {vpn.module.digest[:12]})"
    recorded = starts[0].binaries
    for host, hashes in installed_hashes(testbed, vpn).items():
        for program, digest in hashes.items():
            old = recorded.get(f"{program} on {host}", recorded.get(program, digest))
            if old != digest:
                yield f"{vpn.name}: {program} is another build ({old[:12]}, now {digest[:12]})"
