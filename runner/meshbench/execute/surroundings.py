"""Records what the hosts are, and warns where that would colour the results."""

import itertools
import re
from collections.abc import Iterable, Sequence

from meshbench.model.errors import MissingRequirementError
from meshbench.model.records import HostInfo
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel, shell
from meshbench.system.tools import Tool
from meshbench.vpn.interfaces import read_interfaces

_FACTS = r"""
cpus=/sys/devices/system/cpu
echo "kernel=$(uname -sr)"
echo "cpu=$(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)"
echo "cores=$(nproc)"
echo "memory_kib=$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
echo "governor=$(cat $cpus/cpu0/cpufreq/scaling_governor)"
echo "no_turbo=$(cat $cpus/intel_pstate/no_turbo)"
echo "boost=$(cat $cpus/cpufreq/boost)"
echo "smt=$(cat $cpus/smt/control)"
"""
_VERSION = re.compile(r"\d+\.\d+[\w.]*|(?<=iputils )s?\d{8}")
_COMPARED = ("kernel", "cpu", "cores", "governor", "turbo", "smt")


def describe_hosts(testbed: Testbed, tools: Iterable[Tool]) -> list[HostInfo]:
    distinct = list({tool.program: tool for tool in tools}.values())
    machines = in_parallel(lambda machine: _describe(machine, distinct), testbed.machines)
    pairs = zip(testbed.hosts, itertools.cycle(machines))
    return [machine.model_copy(update={"name": host.name}) for host, machine in pairs]


def host_warnings(hosts: Sequence[HostInfo]) -> list[str]:
    warnings = []
    for field in _COMPARED:
        if len({getattr(host, field) for host in hosts}) > 1:
            listed = ", ".join(f"{host.name}: {getattr(host, field)}" for host in hosts)
            warnings.append(f"The hosts differ in {field} ({listed}), so their links may too.")
    return warnings


def require_no_vpn(hosts: Sequence[Host]) -> None:
    tunnels = [
        f"{name} on {host.name}"
        for host, interfaces in zip(hosts, in_parallel(read_interfaces, hosts), strict=True)
        for name, interface in interfaces.items()
        if interface.is_tunnel and name != host.interface
    ]
    if tunnels:
        raise MissingRequirementError(
            f"A trial counts only with no other VPN up, and there is one: {', '.join(tunnels)}. "
            "Stop it for the length of the run."
        )


def _describe(host: Host, tools: Sequence[Tool]) -> HostInfo:
    lines = host.succeed(shell(_FACTS)).splitlines()
    facts = {key: value for key, _, value in (line.partition("=") for line in lines) if value}
    turbo = {"0": "on", "1": "off"}.get(facts.get("no_turbo", ""))
    turbo = turbo or {"1": "on", "0": "off"}.get(facts.get("boost", ""), "unknown")
    versions = in_parallel(lambda tool: _version(host, tool), tools)
    return HostInfo(
        name=host.name,
        cores=int(facts["cores"]),
        memory_mib=int(facts["memory_kib"]) // 1024,
        turbo=turbo,
        tools={tool.program: version for tool, version in zip(tools, versions, strict=True)},
        **{key: facts.get(key, "unknown") for key in ("kernel", "cpu", "governor", "smt")},
    )


def _version(host: Host, tool: Tool) -> str:
    if tool.version_option:
        done = host.run([tool.program, tool.version_option])
        said = (done.stdout + done.stderr).decode(errors="replace")
        # librist starts each line with the time.
        version = _VERSION.search(re.sub(r"^[\d.|]+\[", "", said, flags=re.MULTILINE))
    else:
        package = host.run(shell('dpkg-query --show "$1"', tool.debian))
        version = _VERSION.search(package.stdout.decode(errors="replace"))
    return version[0] if version else "unknown"
