"""Looks at a host before a run changes anything, and lists all that it lacks."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address

from meshbench.model.errors import HostError
from meshbench.rigs.ssh import paths
from meshbench.rigs.ssh.connection import SshHost
from meshbench.system.fitness import unfit_tools
from meshbench.system.host import last_lines, shell
from meshbench.system.tools import ETHTOOL, HOST_TOOLS, IP, Tool

_TOOLS = (
    *HOST_TOOLS,
    ETHTOOL,
    Tool("flock", "util-linux", "util-linux", maker="util-linux"),
    Tool("tac", "coreutils", "coreutils"),
)
_KERNEL_FEATURES = {
    "ifb": "ip link add probe type ifb",
    "sch_netem": "tc qdisc add dev lo root handle 1: netem",
    "sch_tbf": "tc qdisc replace dev lo root handle 2: tbf rate 1mbit burst 9000 limit 9000",
    "sch_ingress": "tc qdisc add dev lo clsact",
    "cls_flower": "tc filter add dev lo ingress flower",
    "act_gact": "tc actions add action pass",
    "act_mirred": "tc actions add action mirred egress redirect dev lo",
}
# In a network namespace of its own, so that the host's devices are left alone.
_KERNEL_PROBE = "\n".join(
    f"{command} 2>/dev/null || echo module {module}" for module, command in _KERNEL_FEATURES.items()
)
_SURVEY = f"""
probe=$1; shift
for program; do command -v "$program" > /dev/null || echo "program $program"; done
[ -d /run/systemd/system ] && echo "systemd $(systemctl show --value --property UnitPath)"
echo "addresses $(ip -json address show up)"
echo "routes $(ip -json -4 route show default)"
for device in /sys/class/net/*; do
  read -r speed < "$device/speed" && echo "speed ${{device##*/}} $speed"
done 2> /dev/null
for file in {paths.DEPLOYED}/*.json; do
  [ -f "$file" ] && printf 'deployed %s %s\\n' "${{file##*/}}" "$(tr -d '\\n' < "$file")"
done
if [ "$(id -u)" = 0 ]; then
  [ -w /etc/systemd ] || echo readonly /etc/systemd
  [ -w /var/lib ] || echo readonly /var/lib
  if command -v tc && command -v ip && command -v unshare; then
    modprobe ifb numifbs=0 2> /dev/null
    unshare --net sh -c "$probe" || echo confined yes
  fi
  [ -c /dev/net/tun ] || modprobe tun 2> /dev/null
fi
[ -c /dev/net/tun ] && echo tun yes
exit 0
"""


@dataclass
class Survey:
    problems: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)  # all that the underlay's device has
    link_mbit: float | None = None
    has_tun: bool = False
    deployed: dict[str, str] = field(default_factory=dict)  # VPN: its description, as JSON


def survey(host: SshHost, programs: Mapping[str, str]) -> Survey:
    """Connects, and gives the host its underlay address and interface."""
    found = Survey()
    remedies = {tool.program: tool.remedy for tool in _TOOLS} | dict(programs)
    try:
        host.connect()
        found.problems += _become_root(host)
        unfit = unfit_tools(host, _TOOLS)
        said = host.succeed(shell(_SURVEY, _KERNEL_PROBE, *remedies), timeout=120)
    except HostError as error:
        found.problems.append(str(error))
        return found
    facts = defaultdict(list)
    for line in said.splitlines():
        key, _, value = line.partition(" ")
        facts[key].append(value)

    found.problems += [f"{name} is missing. {remedies[name]}" for name in facts["program"]]
    found.problems += unfit.values()
    if unfit:  # an imitation fails the kernel's probes, through no fault of the kernel
        facts["module"], facts["confined"] = [], []
    found.problems += _system_problems(facts)
    found.has_tun = bool(facts["tun"])
    for line in facts["deployed"]:
        file, _, description = line.partition(" ")
        found.deployed[file.removesuffix(".json")] = description
    if "ip" not in facts["program"] and IP not in unfit:
        _find_underlay(host, facts, found)
    return found


def _become_root(host: SshHost) -> list[str]:
    if host.login.is_root:
        return []
    host.uses_sudo = True
    done = host.run(["true"])
    if done.returncode == 0:
        return []
    host.uses_sudo = False  # the rest of the survey is still worth having
    return [
        f"sudo does not work ({last_lines(done.stderr.decode(errors='replace'), 1)}). "
        "Log in as root, or let this user run sudo without a password (NOPASSWD)."
    ]


def _system_problems(facts: Mapping[str, list[str]]) -> list[str]:
    problems = [f"{path} is read-only. Make it writable." for path in facts["readonly"]]
    if not any(paths.UNITS in folders.split() for folders in facts["systemd"]):
        problems.append("systemd 240 or later is not running. Use a host that boots with it.")
    if facts["confined"]:
        problems.append("root may not change the network here. Use a host, not a container.")
    if modules := facts["module"]:
        problems.append(
            f"the kernel lacks {', '.join(modules)}. Install its extra modules "
            "(Fedora, RHEL: kernel-modules-extra), or reboot if it was just upgraded."
        )
    return problems


def _find_underlay(host: SshHost, facts: Mapping[str, list[str]], found: Survey) -> None:
    try:
        links, routes = json.loads(facts["addresses"][0]), json.loads(facts["routes"][0])
    except ValueError:
        found.problems.append("its ip cannot print JSON. Install iproute2 5.0 or later.")
        return
    addresses = {
        link["ifname"]: [entry["local"] for entry in link.get("addr_info", []) if "local" in entry]
        for link in links
        if "ifname" in link and "LOOPBACK" not in link["flags"]
    }
    try:
        host.address, host.interface = choose_underlay(
            host, addresses, [route["dev"] for route in routes if "dev" in route]
        )
    except ValueError as error:
        found.problems.append(str(error))
        return
    found.addresses = addresses[host.interface]
    speeds = dict(line.split(" ", 1) for line in facts["speed"])
    speed = float(speeds.get(host.interface, 0))
    found.link_mbit = speed if speed > 0 else None


def choose_underlay(
    host: SshHost, addresses: Mapping[str, Sequence[str]], default_devices: Sequence[str]
) -> tuple[str, str]:
    """The IPv4 address that the other hosts use, and its device. Raises ValueError."""
    devices = {
        address: device
        for device, own in addresses.items()
        for address in own
        if ip_address(address).version == 4
    }
    machine, file = host.target.machine, f"machines/{host.name}/machine.nix"
    candidates = [host.target.address, machine.address if machine else None, host.login.address]
    candidates += [address for address, device in devices.items() if device in default_devices]
    candidates += [*devices] if len(devices) == 1 else []
    address = next((candidate for candidate in candidates if candidate in devices), None)
    if address is None:
        raise ValueError(
            f"cannot tell which IPv4 address to measure (it has {', '.join(devices) or 'none'}). "
            f"Give it with --host, or in {file}."
        )
    device = devices[address]
    if machine and machine.address == address and machine.interface not in (None, device):
        raise ValueError(f"{address} is on {device}, not on {machine.interface}. Correct {file}.")
    if not re.fullmatch(r"\w[\w.-]*", device, re.ASCII):
        raise ValueError(f"rename the device {device!r} to letters, digits, dots and hyphens.")
    return address, device
