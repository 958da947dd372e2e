"""The rule about NAT: two members behind home routers find each other."""

from collections.abc import Sequence

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.render import check_node
from meshbench.model.access import Access
from meshbench.model.network import Network, nodes_of
from meshbench.network.path import path_of
from meshbench.rigs.lab.testbed import Lab
from meshbench.vpn.mesh import Mesh
from meshbench.workloads.support.cold_start import start_behind_nat, traversal_of
from meshbench.workloads.support.work_folder import WorkFolder

WHAT_NAT_NEEDS = (
    "it works on the flat network only. For --nat:",
    "- listen on `self.listen`, in place of `self.address`",
    "- call a peer at `peer.reach`, which is null for one behind NAT",
    "- when `nat` is true, switch on its traversal and keepalive, with the hub as its relay",
    "- declare `traversal = { };`, with longer waits if it needs them",
)


def nat_faults(choice: VpnChoice, hosts: Sequence[str], home: Access) -> list[str]:
    """Any path will do, so it does not wait for a direct one."""
    assert choice.module
    check_node(choice.module, choice.overrides, hosts, nat=True)
    with Lab(hosts, [choice.bin_folder] if choice.bin_folder else [], [home, home]) as lab:
        mesh = Mesh(lab, choice)
        waits = traversal_of(mesh).model_copy(update={"direct_seconds": 0})
        path = path_of(Network(nodes=nodes_of(hosts)))
        try:
            start_behind_nat(mesh, WorkFolder(lab.hosts, {}), (hosts[1], hosts[2]), path, waits)
            assert mesh.cold_start
            if why := mesh.cold_start.unreachable:
                return [f"behind two home routers, {why}{mesh.last_words(hosts[1])}"]
            return []
        finally:
            mesh.down()
