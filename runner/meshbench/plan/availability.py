"""Which of the VPNs and workloads the hosts have the programs for, and how to get the rest."""

import itertools
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.remedies import implementation_remedy, vpn_remedy
from meshbench.system.fitness import unfit_tools
from meshbench.system.host import Host, in_parallel, shell
from meshbench.system.tools import Tool
from meshbench.workloads.base import Workload

_FUNCTIONS = """
has() { command -v "$1" > /dev/null; }
has_module() { [ -d "/sys/module/$1" ] || modinfo "$1" > /dev/null 2>&1; }
"""


@dataclass
class Availability:
    tools: dict[str, Sequence[Tool]] = field(default_factory=dict)  # for each usable workload
    # Name: what is missing, and the remedy.
    missing_workloads: dict[str, str] = field(default_factory=dict)
    missing_vpns: dict[str, str] = field(default_factory=dict)
    faulty_builds: set[str] = field(default_factory=set)  # those of them that are there, unusable


def survey(
    hosts: Sequence[Host], vpns: Sequence[VpnChoice], workloads: Iterable[Workload[Any]]
) -> Availability:
    """With no hosts to ask, everything counts as present."""
    vpn_needs = {c.name: (c, _vpn_conditions(c) | _build_conditions(c, vpns)) for c in vpns}
    toolsets = {workload.name: workload.toolsets for workload in workloads}
    conditions = {text for _, needs in vpn_needs.values() for text in needs.values()}
    tools = [tool for sets in toolsets.values() for each in sets for tool in each]
    conditions |= set(map(_condition, tools))
    sound = {name: _soundness(choice) for name, (choice, _) in vpn_needs.items()}
    conditions |= set(sound.values())
    unfit = in_parallel(lambda host: unfit_tools(host, tools), hosts)
    on_hub = {name: _hub_conditions(choice) for name, (choice, _) in vpn_needs.items()}
    lacking = _lacking(hosts, sorted(conditions))
    if any(on_hub.values()):
        lacking |= _lacking(hosts[:1], [t for needs in on_hub.values() for t in needs.values()])

    found = Availability()
    for name, (choice, needs) in vpn_needs.items():
        absent = {what: lacking[text] for what, text in needs.items() if lacking[text]}
        if absent and choice.module:
            remedy = vpn_remedy(choice.module, remote=any(host.is_remote for host in hosts))
            if choice.implementation and not absent.keys() & {*choice.module.vpn.binaries}:
                remedy = implementation_remedy(choice.module, choice.implementation) or remedy
            if choice.bin_folder:
                remedy = "Put all the programs of that build in its folder."
            found.missing_vpns[name] = f"{_absence(absent)}. {remedy}"
        elif absent := {what: lacking[t] for what, t in on_hub[name].items() if lacking[t]}:
            found.missing_vpns[name] = f"{_absence(absent)}. Put it on PATH there."
        elif choice.module and (fault := choice.module.vpn.faulty_build) and lacking[sound[name]]:
            absence = _absence({"usable build": lacking[sound[name]]})
            found.missing_vpns[name] = f"{absence}. {fault.advice}"
            found.faulty_builds.add(name)
    for name, sets in toolsets.items():
        gaps = [
            [t for t in each if lacking[_condition(t)] or any(t in faults for faults in unfit)]
            for each in sets
        ]
        if [] in gaps:
            found.tools[name] = sets[gaps.index([])]
        else:
            gap = min(gaps, key=len)
            why = [faults[tool] for faults in unfit for tool in gap if tool in faults]
            if gap := [tool for tool in gap if lacking[_condition(tool)]]:
                absence = _absence({tool.title: lacking[_condition(tool)] for tool in gap})
                why += [f"{absence}.", *dict.fromkeys(tool.remedy for tool in gap)]
            found.missing_workloads[name] = " ".join(why)
    return found


def _condition(tool: Tool) -> str:
    if tool.feature:
        return f"{tool.program} {tool.version_option} 2>&1 | grep -q {tool.feature}"
    return f"has {tool.program}"


def _own_build_first(choice: VpnChoice) -> str:
    return f"PATH={shlex.quote(choice.bin_folder)}:$PATH; " if choice.bin_folder else ""


def _soundness(choice: VpnChoice) -> str:
    if not (fault := choice.module and choice.module.vpn.faulty_build):
        return "true"
    return f"{_own_build_first(choice)}! sh -euc {shlex.quote(fault.test)} > /dev/null 2>&1"


def _vpn_conditions(choice: VpnChoice) -> dict[str, str]:
    if choice.module is None:
        return {}
    vpn, path = choice.module.vpn, _own_build_first(choice)
    needs = {program: f"{path}has {program}" for program in vpn.binaries}
    if (chosen := choice.implementation) and chosen.program:
        needs[chosen.program] = f"{path}has {chosen.program}"
    elif chosen and vpn.kernel:
        needs[f"kernel module {vpn.kernel.module}"] = f"has_module {vpn.kernel.module}"
    elif vpn.kernel:
        for program in vpn.kernel.fallback_binaries:
            needs[program] = f"{path}has {program} || has_module {vpn.kernel.module}"
    return needs


def _build_conditions(choice: VpnChoice, others: Sequence[VpnChoice]) -> dict[str, str]:
    """What its folder must hold. Otherwise PATH's own build would be measured under its name."""
    if not (choice.module and (folder := choice.bin_folder)):
        return {}

    def holds(where: str, program: str) -> str:
        return f"[ -x {shlex.quote(f'{where}/{program}')} ]"

    vpn, chosen = choice.module.vpn, choice.implementation
    excuses: dict[str, list[str]] = {program: [] for program in vpn.binaries[:1]}
    if chosen and chosen.program:
        excuses = {chosen.program: []}
    elif vpn.kernel and vpn.implementations and not chosen:  # it takes whichever the host has
        in_kernel = f"has_module {vpn.kernel.module}"
        excuses = {program: [f"! {in_kernel}"] for program in excuses}
        excuses |= {program: [in_kernel] for program in vpn.kernel.fallback_binaries}
    tests = {name: [" || ".join([holds(folder, name), *own])] for name, own in excuses.items()}
    rivals = {o.bin_folder for o in others if o.bin_folder and o.module == choice.module} - {folder}
    for rival, program in itertools.product(sorted(rivals), choice.programs):
        tests.setdefault(program, []).append(
            f"{holds(folder, program)} || ! {holds(rival, program)}"
        )
    return {f"{folder}/{name}": " && ".join(f"({t})" for t in own) for name, own in tests.items()}


def _hub_conditions(choice: VpnChoice) -> dict[str, str]:
    path = _own_build_first(choice)
    return {program: f"{path}has {program}" for program in choice.hub_programs}


def _lacking(hosts: Sequence[Host], conditions: Sequence[str]) -> dict[str, list[str]]:
    """For each shell condition, the hosts on which it fails."""
    lines = [f"({text}) || echo {number}" for number, text in enumerate(conditions)]
    script = shell("\n".join([_FUNCTIONS, *lines]))
    failing = in_parallel(lambda host: host.succeed(script).split(), hosts)
    return {
        text: [host.name for host, failed in zip(hosts, failing, strict=True) if str(n) in failed]
        for n, text in enumerate(conditions)
    }


def _absence(absent: dict[str, list[str]]) -> str:
    by_hosts: dict[str, list[str]] = {}
    for what, hosts in absent.items():
        by_hosts.setdefault(", ".join(hosts), []).append(what)
    return "; ".join(f"no {' or '.join(what)} on {hosts}" for hosts, what in by_hosts.items())
