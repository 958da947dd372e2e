"""Finds the links of a mesh that go through another host, whatever the VPN itself says."""

from meshbench.model.network import Link
from meshbench.system.host import in_parallel
from meshbench.vpn.mesh import Mesh

_PINGS, _PING_BYTES = 10, 500


def detours(mesh: Mesh) -> list[Link]:
    def carried() -> dict[Link, int]:
        return {(pair.source, pair.target): pair.bytes for pair in mesh.testbed.traffic()}

    def ping(link: Link) -> None:
        burst = ["-c", str(_PINGS), "-l", str(_PINGS), "-s", str(_PING_BYTES), "-W", "1"]
        mesh.ends[link[0]].host.run(["ping", "-n", "-q", *burst, mesh.ends[link[1]].address])

    before, links = carried(), mesh.watched_links
    in_parallel(ping, links)
    after = carried()
    return [link for link in links if after[link] - before[link] < _PINGS * _PING_BYTES / 2]
