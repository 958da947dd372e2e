"""Netmaker's client can lose its device as it joins. The module has to notice."""

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import load_catalog
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import shell
from meshbench.vpn.mesh import Mesh
from running import require

# The client listens just after it has made its first device, and makes the second 0.2 s later.
TAKE_THE_DEVICE = """
until ss -Hltn 'sport = :51821' | grep -q .; do :; done
timeout 0.6 sh -c 'while :; do ip link delete mb-netmaker; done'
echo taken
"""


def test_a_device_that_is_lost_at_once_is_made_anew(tunnels, monkeypatch):
    module = load_catalog().modules["netmaker"]
    require(*module.vpn.binaries)
    monkeypatch.setattr("meshbench.vpn.mesh.CONNECT_SECONDS", 40)
    with Lab(["one", "two"]) as lab:
        thief = lab.hosts[1].start(
            shell(f"set +e; exec 2> /dev/null{TAKE_THE_DEVICE}"), deadline=60
        )
        mesh = Mesh(lab, VpnChoice(module))
        try:
            mesh.up()
            assert thief.finish().stdout == "taken\n"
            mesh.await_mesh()
        finally:
            mesh.down()
