"""Every workload by its name: meshbench's own, and those that other packages register."""

import pkgutil
from collections.abc import Container, Iterable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from meshbench.catalog.loading import NAME_RULE, is_valid_name
from meshbench.model.errors import MissingRequirementError
from meshbench.model.metrics import METRICS, metric_info
from meshbench.workloads.base import Workload

ENTRY_POINTS = "meshbench.workloads"

_OWN = (
    "ping:Ping",
    "tcp:Tcp",
    "transfer:FreshDownload",
    "udp:Udp",
    "parallel:Parallel",
    "fan:Fan",
    "loaded_latency:LoadedLatency",
    "quic:Quic",
    "qperf:Qperf",
    "rist:Rist",
    "nix_cache:NixCache",
    "reconnect:Reconnect",
    "full_mesh:FullMesh",
    "reboot:Reboot",
    "traversal:NatTraversal",
    "recovery:Recovery",
    "idle:Idle",
)


def load_workloads() -> dict[str, Workload[Any]]:
    """In running order: those that stop the VPN come last."""
    own = [pkgutil.resolve_name(f"meshbench.workloads.{name}")() for name in _OWN]
    found: dict[str, Workload[Any]] = {workload.name: workload for workload in own}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        found[entry.name] = _load(entry, taken=found)
    for workload in found.values():
        METRICS.update({**workload.metrics, **METRICS})
    return dict(sorted(found.items(), key=lambda item: item[1].needs.stops_the_vpn))


def headline_metric(workload: str, measured: Iterable[str]) -> str:
    """What a workload is ranked by, given the metrics that have values."""
    names, declared = list(measured), WORKLOADS[workload].headline if workload in WORKLOADS else ""
    usual = list(filter(None, [declared] if isinstance(declared, str) else declared))
    if usual[:1] == ["throughput"] and "throughput_forward" in names:
        return "throughput_forward"  # unlike the sum, it can be held against the link's rate
    ranked = [name for name in names if metric_info(name).better]
    return next(iter([name for name in usual if name in names] + ranked + names + usual), "")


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
