"""From a request to a finished run folder: the plan, the manifest, and then the trials."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from meshbench import __version__
from meshbench.catalog.remedies import vpn_remedy
from meshbench.execute.ledger import Enough, Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.pool import work
from meshbench.execute.profile_check import own_rtt
from meshbench.execute.session import Session
from meshbench.execute.surroundings import host_warnings
from meshbench.model.errors import MissingRequirementError
from meshbench.model.plan import Plan
from meshbench.model.records import HostInfo, now
from meshbench.plan.availability import Availability, survey
from meshbench.plan.profiles import profile_warnings
from meshbench.plan.request import Request
from meshbench.plan.schedule import make_plan
from meshbench.results.folder import RunWriter, exclusive
from meshbench.results.manifest import Manifest
from meshbench.system.host import Host
from meshbench.system.invocation import without_paths
from meshbench.workloads.nix_cache import choose_cache_server


def plan_without_hosts(request: Request) -> Plan:
    """Real hosts are not asked, and count as having everything."""
    return make_plan(request, _survey(request, request.rig.local_machines))


def launch(
    request: Request,
    out: Path,
    observe: Callable[[Manifest], Observer],
    has_enough: Enough | None = None,
) -> None:
    network, programs = request.largest_network, _needed_programs(request)
    with Session(request.rig, network, request.vpns, programs) as session:
        if session.testbed.accesses and not request.rig.makes_nat:
            request = request.behind(session.testbed.accesses)
        if not request.rig.local_machines:
            request = replace(request, own_rtt=own_rtt(session.testbed))
        available = _survey(request, session.testbed.machines)
        plan = make_plan(request, available)
        notices = choose_cache_server(session.testbed, available.tools)
        hosts = session.inspect(plan, available)
        _require_cores(request, hosts[0])
        warnings = [text for profile in plan.profiles for text in profile_warnings(profile)]
        manifest = Manifest(
            meshbench=__version__,
            created=now(),
            command=[
                "meshbench",
                *(each.encode(errors="replace").decode() for each in sys.argv[1:]),
            ],
            plan=plan,
            rig=session.testbed.info,
            hosts=hosts,
            warnings=warnings + notices + host_warnings(hosts),
            targets=list(request.rig.targets[: len(network.nodes)]),
            jobs=request.jobs,
            modules=[str(folder) for folder in request.modules],
        )
        skipped = {name: without_paths(why) for name, why in plan.skipped.items()}
        kept = manifest.model_copy(update={"plan": plan.model_copy(update={"skipped": skipped})})
        with exclusive(out):
            ledger = Ledger(plan, RunWriter(out, kept), has_enough)
            work(session, plan, available, ledger, observe(manifest), request.jobs)


def _survey(request: Request, machines: Sequence[Host]) -> Availability:
    return survey(machines, request.vpns, [workload.workload for workload in request.workloads])


def _require_cores(request: Request, hub: HostInfo) -> None:
    if (wanted := max(network.nodes[0].cores or 0 for network in request.networks)) > hub.cores:
        raise MissingRequirementError(
            f"The relay is to have {wanted} cores, and {hub.name} has {hub.cores}. "
            "Lower --relay-cores."
        )


def _needed_programs(request: Request) -> dict[str, str]:
    """What was asked for by name is reported together with whatever else a real host lacks."""
    programs: dict[str, str] = {}
    for choice in request.vpns if request.vpns_named else []:
        if choice.module and not choice.bin_folder:
            remedy = vpn_remedy(choice.module, remote=True)
            programs |= dict.fromkeys(choice.module.vpn.binaries, remedy)
    for case in request.workloads if request.workloads_named else []:
        first, *others = case.workload.toolsets
        programs |= {t.program: t.remedy for t in first if all(t in other for other in others)}
    return programs
