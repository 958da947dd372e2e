"""The rules about packets: large ones pass, and they go straight to their peer."""

from meshbench.model.network import Link
from meshbench.system.host import in_parallel
from meshbench.vpn.detours import detours, shortcuts
from meshbench.vpn.mesh import Mesh

_HEADERS = {4: 28, 6: 48}  # IP and ICMP
_ANSWER_SECONDS = 3


def size_faults(mesh: Mesh) -> list[str]:
    wanted = int(mesh.choice.subject.settings["mtu"])
    faults = [
        f"{end.interface} on {end.name} has MTU {end.mtu}, though settings.mtu is {wanted}"
        for end in mesh.overlay.ends.values()
        if end.mtu > wanted
    ]

    def passes(link: Link) -> bool:
        source = mesh.overlay.ends[link[0]]
        size = source.mtu - _HEADERS[source.family]
        # A VPN may answer the first with its path's own MTU, at which ping gives up.
        return any(_ping(mesh, link, size) for _ in range(2))

    for link, passed in zip(
        mesh.overlay.links, in_parallel(passes, mesh.overlay.links), strict=True
    ):
        if not passed:
            size = mesh.overlay.ends[link[0]].mtu
            faults.append(f"packets of {size} bytes do not pass from {link[0]} to {link[1]}")
    return faults


def path_faults(mesh: Mesh) -> list[str]:
    faults = [
        f"what {source} sent {target} did not go straight there" for source, target in detours(mesh)
    ]
    faults += [
        f"what {source} sent {target} went straight there, though the module declares `star`"
        for source, target in (shortcuts(mesh) if mesh.overlay.centre else [])
    ]
    return faults + [
        f"the direct probe on {source} says no for {target}"
        for source, target in mesh.relayed(mesh.overlay.links)
    ]


def _ping(mesh: Mesh, link: Link, size: int) -> bool:
    source, target = mesh.overlay.ends[link[0]], mesh.overlay.ends[link[1]]
    command = ["ping", "-n", "-q", "-c", "3", "-s", str(size), "-i", "0.1"]
    command += ["-w", str(_ANSWER_SECONDS), "-I", source.interface, "-I", source.address]
    return source.host.run([*command, target.address]).returncode == 0
