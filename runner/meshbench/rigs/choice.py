"""Which rig a command uses."""

from collections.abc import Sequence

from meshbench.catalog.loading import Catalog
from meshbench.model.errors import BadInputError
from meshbench.model.records import RigInfo
from meshbench.rigs.lab.rig import LabRig
from meshbench.rigs.rig import Rig
from meshbench.rigs.ssh.rig import SshRig
from meshbench.rigs.ssh.targets import parse_hosts


def choose_rig(hosts: Sequence[str], catalog: Catalog, in_the_lab: bool = False) -> Rig:
    """`hosts` are the values of --host. Without any, the addresses in machines/ decide."""
    targets = [] if in_the_lab else parse_hosts(hosts, catalog.machines)
    return SshRig(targets) if targets else LabRig(catalog.machines)


def rig_again(made_on: RigInfo, hosts: Sequence[str], catalog: Catalog) -> Rig:
    """The kind that a run began on, whatever machines/ says by now."""
    if made_on.kind == "lab" and hosts:
        raise BadInputError("This run was made in the lab. Leave out --host.")
    if made_on.kind == "lab":
        return LabRig(catalog.machines)
    return SshRig(parse_hosts(hosts, catalog.machines))
