"""Finds out whether a run could start, by trying each thing that it would need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from meshbench.catalog import Catalog
from meshbench.errors import MissingRequirementError
from meshbench.mesh.choice import VpnChoice
from meshbench.planning.availability import survey
from meshbench.rigs.host import Host
from meshbench.rigs.lab import Lab
from meshbench.rigs.local import ThisMachine
from meshbench.rigs.rig import Rig
from meshbench.rigs.ssh import SshRig, Target
from meshbench.workloads import WORKLOADS
from meshbench.workloads.nix_cache import choose_cache_server


@dataclass(frozen=True)
class Finding:
    # "missing": a run goes ahead without it. "problem": no run can start.
    state: Literal["ok", "missing", "problem"]
    subject: str
    detail: str = ""


def diagnose(catalog: Catalog, targets: Sequence[Target]) -> Iterator[Finding]:
    rig: Rig = SshRig(targets) if targets else Lab(list(catalog.machines))
    subject = "hosts"
    try:
        with rig:
            yield Finding("ok", subject, rig.info.description)
            yield from _programs(rig.hosts if targets else [ThisMachine()], catalog, rig)
            subject = "impairment"
            rig.impair("delay 1ms", "packets", 0)
            yield Finding("ok", subject, rig.info.backend)
            subject = "tunnels"
            rig.require_tunnels()
            yield Finding("ok", subject, "/dev/net/tun")
    except MissingRequirementError as error:
        yield Finding("problem", subject, str(error))
        if subject == "hosts" and not targets:
            yield from _programs([ThisMachine()], catalog, None)


def _programs(hosts: Sequence[Host], catalog: Catalog, rig: Rig | None) -> Iterator[Finding]:
    choices = [VpnChoice(module) for module in catalog.modules.values()]
    available = survey(hosts, choices, WORKLOADS.values())
    for notice in choose_cache_server(rig, available.tools) if rig else []:
        yield Finding("missing", "nix-serve", notice)
    for name in WORKLOADS:
        if why := available.missing_workloads.get(name):
            yield Finding("missing", f"workload {name}", why)
        else:
            tools = ", ".join(tool.title for tool in available.tools[name])
            yield Finding("ok", f"workload {name}", tools)
    for name, module in catalog.modules.items():
        why = available.missing_vpns.get(name)
        yield Finding("missing" if why else "ok", f"VPN {name}", why or module.vpn.title)
