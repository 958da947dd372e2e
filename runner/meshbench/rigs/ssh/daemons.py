"""Runs a VPN's services on a real host, as systemd units that start only while a marker exists."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, ValidationError

from meshbench.catalog import nix
from meshbench.catalog.declarations import NodeConfig, Word
from meshbench.catalog.loading import Module
from meshbench.model.errors import HostError
from meshbench.model.settings import Setting
from meshbench.rigs.daemons import Daemons, Deployment
from meshbench.rigs.ssh import paths
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.lease import STOP_VPNS
from meshbench.rigs.ssh.units import vpn_units_script, write_script
from meshbench.system.host import last_lines, shell

_STEP_SECONDS = 90  # as in lib/units.nix

# Reading the cgroup costs a trial far less than asking systemd does.
_PROCESSES = """
processes() {
  for root in /sys/fs/cgroup /sys/fs/cgroup/systemd; do
    file=$root/system.slice/$1/cgroup.procs
    if [ -f "$file" ]; then while read -r pid; do echo "$pid"; done < "$file"; return; fi
  done
}
"""
_PIDS = f'{_PROCESSES}\nfor unit; do processes "$unit"; done'
_FIRST_ENDED = f"""{_PROCESSES}
for unit; do
  [ -n "$(processes "$unit")" ] ||
    exec systemctl show --property Id,Job,ActiveState,ExecMainCode,ExecMainStatus "$unit"
done
"""
_EXITED, _KILLED, _DUMPED = "1", "2", "3"


class Deployed(BaseModel):
    """What a Clan deployment says about one VPN on one host."""

    node: NodeConfig
    path: str
    settings: dict[str, Setting]
    units: list[Word]  # one for each service
    hosts: dict[str, str]  # name: address
    source: str  # SHA-256 of the declaration

    @classmethod
    def parse(cls, description: str) -> "Deployed | None":
        try:
            deployed = cls.model_validate_json(description)
        except ValidationError:
            return None
        return deployed if len(deployed.units) == len(deployed.node.services) else None

    def matches(self, module: Module, addresses: Mapping[str, str]) -> bool:
        defaults = {name: setting.default for name, setting in module.vpn.settings.items()}
        source = hashlib.sha256(module.file.read_bytes()).hexdigest()
        return (self.settings, self.hosts) == (defaults, addresses) and self.source == source


class SystemdDaemons(Daemons):
    def __init__(
        self,
        host: SshHost,
        vpn: str,
        node: NodeConfig,
        units: Sequence[str],
        marker: str,
        path: str,
    ) -> None:
        self.node = node
        self.vpn = vpn
        self.wanted = False  # a host that was away stops the others when it returns
        self._host = host
        self._units = dict(zip(units, node.services, strict=True))
        self._marker = f"{paths.MARKERS}/{marker}"
        self._path = path
        self._install = ""
        self._since = "0"

    @classmethod
    def deployed(cls, host: SshHost, vpn: str, deployed: Deployed) -> "SystemdDaemons":
        return cls(host, vpn, deployed.node, deployed.units, vpn, f"{deployed.path}:{host.path}")

    @classmethod
    def at_run_time(
        cls, host: SshHost, deployment: Deployment, addresses: Sequence[str]
    ) -> "SystemdDaemons":
        """Its units and its marker are not the deployed ones, which may exist too."""
        vpn, node = deployment.module.name, deployment.node
        names = [f"{paths.UNIT_PREFIX}{vpn}_{n}" for n in range(len(node.services))]
        path = ":".join(filter(None, [deployment.bin_folder, host.path]))
        daemons = cls(host, vpn, node, [f"{name}.service" for name in names], f"{vpn}_run", path)
        arguments = {
            "title": vpn,
            "services": [service.model_dump() for service in node.services],
            "names": names,
            "marker": daemons._marker,
            "address": host.address,
            "addresses": list(addresses),
            "confined": bool(deployment.module.vpn.contacts),
        }
        query = {"kind": "units", "file": str(deployment.module.file), "arguments": arguments}
        daemons._install = vpn_units_script(vpn, nix.evaluate([query])[0], path)
        return daemons

    def start(self) -> None:
        self.wanted = True
        units, stop_file = " ".join(self._units), f"{STOP_VPNS}/{self.vpn}"
        stop = [
            f"rm -f {self._marker}",
            f"systemctl stop {units}",
            f"systemctl reset-failed {units} 2> /dev/null",
            f"rm -f {stop_file}",
        ]
        script = [
            "set -e; umask 022; date +%s.%6N",
            self._install,
            write_script(stop_file, "\n".join(stop)),
            f": > {self._marker}",
            f"exec systemctl start {units}",
        ]
        timeout = 3 * _STEP_SECONDS * len(self._units)
        done = self._host.run(["sh"], stdin="\n".join(script).encode(), timeout=timeout)
        self._since = done.stdout.decode().partition("\n")[0] or "0"
        if done.returncode != 0:
            said = self._host.run(self.command("log")).stdout or done.stderr
            raise HostError(
                f"{self.vpn} did not start on {self._host.name}: "
                f"{last_lines(self.secrets.scrubbed(said.decode(errors='replace')), 5)}"
            )
        self._install = ""

    def stop(self, *, kill: bool = False) -> None:
        self.wanted = False
        stop_file = f"{STOP_VPNS}/{self.vpn}"
        script = f"[ ! -f {stop_file} ] || exec sh {stop_file}"
        if kill:
            script = f'systemctl kill --signal KILL "$@" 2> /dev/null; {script}'
        timeout = 2 * _STEP_SECONDS * len(self._units)
        self._host.succeed(shell(script, *reversed(self._units)), timeout=timeout)

    def failure(self) -> str:
        if not self.wanted:
            return ""
        said = self._host.succeed(shell(_FIRST_ENDED, *self._daemon_units))
        if not said:
            return ""
        state = dict(line.split("=", 1) for line in said.splitlines())
        if state["Job"] or state["ActiveState"] == "activating":  # as it is after a reboot
            return ""
        status = state["ExecMainStatus"]
        signalled = f"was killed by signal {status}"
        how = {_EXITED: f"exited {status}", _KILLED: signalled, _DUMPED: signalled}
        service = self._units[state["Id"]].name
        return f"{service} on {self._host.name} {how.get(state['ExecMainCode'], 'has stopped')}"

    def pids(self) -> list[int]:
        return [int(pid) for pid in self._host.succeed(shell(_PIDS, *self._units)).split()]

    def command(self, script: str, **variables: str) -> list[str]:
        journal = ["journalctl", "--quiet", "--all", "--output=cat", f"--since=@{self._since}"]
        journal += ["--boot", *(f"--unit={unit}" for unit in self._units)]
        lines = [f"log() {{ {shlex.join(journal)}; }}", f"PATH={shlex.quote(self._path)}"]
        lines += [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        return shell("\n".join([*lines, script]))

    @property
    def _daemon_units(self) -> list[str]:
        return [unit for unit, service in self._units.items() if service.run is not None]
