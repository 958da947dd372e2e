"""Every workload by its name: meshbench's own, and those that other packages register."""

from collections.abc import Container
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from meshbench.catalog.loading import NAME_RULE, is_valid_name
from meshbench.model.errors import MissingRequirementError
from meshbench.model.metrics import HEADLINE_METRICS, METRICS
from meshbench.workloads.base import Workload
from meshbench.workloads.fan import Fan
from meshbench.workloads.full_mesh import FullMesh
from meshbench.workloads.idle import Idle
from meshbench.workloads.loaded_latency import LoadedLatency
from meshbench.workloads.nix_cache import NixCache
from meshbench.workloads.parallel import Parallel
from meshbench.workloads.ping import Ping
from meshbench.workloads.qperf import Qperf
from meshbench.workloads.quic import Quic
from meshbench.workloads.reboot import Reboot
from meshbench.workloads.reconnect import Reconnect
from meshbench.workloads.recovery import Recovery
from meshbench.workloads.rist import Rist
from meshbench.workloads.tcp import Tcp
from meshbench.workloads.transfer import FreshDownload
from meshbench.workloads.traversal import NatTraversal
from meshbench.workloads.udp import Udp

ENTRY_POINTS = "meshbench.workloads"

_OWN = (Ping, Tcp, FreshDownload, Udp, Parallel, Fan, Quic, Qperf, Rist, NixCache, LoadedLatency)
_OWN_RESTARTING = (Reconnect, FullMesh, Reboot, NatTraversal, Recovery, Idle)


def load_workloads() -> dict[str, Workload[Any]]:
    """In running order: those that disturb the VPN come last."""
    own: list[Workload[Any]] = [kind() for kind in (*_OWN, *_OWN_RESTARTING)]
    found = {workload.name: workload for workload in own}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        found[entry.name] = workload = _load(entry, taken=found)
        METRICS.update({**workload.metrics, **METRICS})
        if workload.headline:
            HEADLINE_METRICS[workload.name] = (workload.headline,)
    return dict(sorted(found.items(), key=lambda item: item[1].needs_vpn))


def _load(entry: EntryPoint, taken: Container[str]) -> Workload[Any]:
    try:
        if entry.name in taken or not is_valid_name(entry.name):
            raise ValueError(f"its name must be new, and be {NAME_RULE}")
        workload = entry.load()()
        if not isinstance(workload, Workload) or workload.name != entry.name:
            raise ValueError(f"it must be a Workload whose name is {entry.name!r}")
        _ = workload.description, workload.toolsets[0], workload.options()
    except Exception as error:  # another package's code can raise anything
        package = entry.dist.name if entry.dist else entry.module
        raise MissingRequirementError(
            f"The workload {entry.name!r} ({entry.value}) cannot be loaded: {error}. "
            f"Repair or uninstall {package}."
        ) from error
    return workload


WORKLOADS = load_workloads()
