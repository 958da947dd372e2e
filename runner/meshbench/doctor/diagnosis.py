"""Finds out whether a run could start, by trying each thing that it would need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import Catalog
from meshbench.model.errors import MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.impairment import Impairment
from meshbench.model.network import Network, nodes_of
from meshbench.plan.availability import survey
from meshbench.rigs.rig import Needs, Rig, Testbed
from meshbench.system.host import Host
from meshbench.workloads.nix_cache import choose_cache_server
from meshbench.workloads.registry import WORKLOADS


@dataclass(frozen=True)
class Diagnosis:
    # "missing": a run goes ahead without it. "problem": no run can start.
    state: Literal["ok", "missing", "problem"]
    subject: str
    detail: str = ""


def diagnose(catalog: Catalog, rig: Rig) -> Iterator[Diagnosis]:
    network = Network(nodes=nodes_of(rig.host_names[: rig.usual_size]))
    subject = "hosts"
    try:
        with rig.open(network, Needs()) as testbed:
            yield Diagnosis("ok", subject, testbed.info.description)
            yield from _programs(testbed.machines, catalog, testbed)
            subject = "impairment"
            testbed.apply(Impair(Impairment(delay_ms=1)))
            yield Diagnosis("ok", subject, testbed.info.backend)
            subject = "tunnels"
            testbed.require_tunnels()
            yield Diagnosis("ok", subject, "/dev/net/tun")
    except MissingRequirementError as error:
        yield Diagnosis("problem", subject, str(error))
        if subject == "hosts" and rig.local_machines:
            yield from _programs(rig.local_machines, catalog, None)


def _programs(
    hosts: Sequence[Host], catalog: Catalog, testbed: Testbed | None
) -> Iterator[Diagnosis]:
    choices = [VpnChoice(module) for module in catalog.modules.values()]
    available = survey(hosts, choices, WORKLOADS.values())
    for notice in choose_cache_server(testbed, available.tools) if testbed else []:
        yield Diagnosis("missing", "nix-serve", notice)
    for name in WORKLOADS:
        if why := available.missing_workloads.get(name):
            yield Diagnosis("missing", f"workload {name}", why)
        else:
            tools = ", ".join(tool.title for tool in available.tools[name])
            yield Diagnosis("ok", f"workload {name}", tools)
    for name, module in catalog.modules.items():
        why = available.missing_vpns.get(name)
        yield Diagnosis("missing" if why else "ok", f"VPN {name}", why or module.vpn.title)
