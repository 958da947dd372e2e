"""From a request to a finished run folder: the plan, the manifest, and then the trials."""

import sys
from collections.abc import Callable
from pathlib import Path

from meshbench import __version__
from meshbench.catalog.remedies import vpn_remedy
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.session import Site
from meshbench.execute.surroundings import host_warnings
from meshbench.model.errors import MissingRequirementError
from meshbench.model.records import now
from meshbench.plan.availability import survey
from meshbench.plan.profiles import profile_warnings
from meshbench.plan.request import Request
from meshbench.plan.schedule import make_plan
from meshbench.results.folder import RunWriter, exclusive
from meshbench.results.manifest import HostInfo, Manifest, Plan
from meshbench.rigs.lab.requirements import require_lab
from meshbench.rigs.lab.rig import Lab
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.invocation import without_paths
from meshbench.system.local import ThisMachine
from meshbench.workloads.nix_cache import choose_cache_server


def preflight(request: Request) -> None:
    """To call before anything is printed, so that the remedy is the first line of the output."""
    if not request.targets:
        require_lab()


def describe_rig(request: Request) -> str:
    return SshTestbed.describe(request.targets) if request.targets else Lab.describe(request.hosts)


def plan_without_hosts(request: Request) -> Plan:
    """Real hosts are not asked, and count as having everything."""
    hosts = [] if request.targets else [ThisMachine()]
    return make_plan(request, survey(hosts, request.vpns, [c.workload for c in request.cases]))


def launch(request: Request, out: Path, observe: Callable[[Manifest], Observer]) -> None:
    plan = plan_without_hosts(request)  # what is wrong with it needs no testbed to tell
    with Site(request.hosts, request.targets, request.vpns, _needed_programs(request)) as site:
        available = site.survey([case.workload for case in request.cases])
        if request.targets:
            plan = make_plan(request, available)
        notices = choose_cache_server(site.testbed, available.tools)
        hosts = site.inspect([each.name for each in plan.vpns], available)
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
            rig=site.testbed.info,
            hosts=hosts,
            warnings=warnings + notices + host_warnings(hosts),
            targets=[f"{each.name}={each.destination}" for each in request.targets],
            modules=[str(folder) for folder in request.modules],
        )
        skipped = {name: without_paths(why) for name, why in plan.skipped.items()}
        kept = manifest.model_copy(update={"plan": plan.model_copy(update={"skipped": skipped})})
        with exclusive(out):
            ledger = Ledger(plan, RunWriter(out, kept))
            site.work(plan, available, ledger, observe(manifest))


def _require_cores(request: Request, hub: HostInfo) -> None:
    if (wanted := max(layout.relay_cores or 0 for layout in request.layouts)) > hub.cores:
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
    for case in request.cases if request.workloads_named else []:
        first, *others = case.workload.toolsets
        programs |= {t.program: t.remedy for t in first if all(t in other for other in others)}
    return programs
