"""Finds the links of a mesh that go through another host, whatever the VPN itself says."""

from meshbench.model.network import Link
from meshbench.system.host import in_parallel
from meshbench.vpn.mesh import Mesh

_PINGS, _PING_BYTES = 10, 500


def detours(mesh: Mesh) -> list[Link]:
    """In a star, those between two members are none."""
    return [
        link
        for link, straight in _probe(mesh).items()
        if not (straight or mesh.overlay.crosses_centre(link))
    ]


def shortcuts(mesh: Mesh) -> list[Link]:
    """The links that go straight, although the VPN is declared a star."""
    return [
        link
        for link, straight in _probe(mesh).items()
        if straight and mesh.overlay.crosses_centre(link)
    ]


def _probe(mesh: Mesh) -> dict[Link, bool]:
    def carried() -> dict[Link, int]:
        return {(pair.source, pair.target): pair.bytes for pair in mesh.testbed.traffic()}

    def ping(link: Link) -> None:
        burst = ["-c", str(_PINGS), "-l", str(_PINGS), "-s", str(_PING_BYTES), "-W", "1"]
        mesh.overlay.ends[link[0]].host.run(
            ["ping", "-n", "-q", *burst, mesh.overlay.ends[link[1]].address]
        )

    before, links = carried(), mesh.overlay.watched_links
    in_parallel(ping, links)
    after = carried()
    return {link: after[link] - before[link] >= _PINGS * _PING_BYTES / 2 for link in links}
