"""What lasts from one trial to the next on the hosts: probes, prepared files and port numbers."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from meshbench.model.errors import HostError
from meshbench.system.host import Host
from meshbench.system.tools import Tool
from meshbench.system.transfer import send_files

WORK = "/var/lib/meshbench/run/_work"  # beside the VPNs' folders, whose names have no underscore
# Real hosts' firewalls open this range. Rotating through it avoids a port that is still closing.
PORTS = range(5200, 5300)

_PROBES = Path(__file__).parents[1] / "probes"


class WorkFolder:
    def __init__(self, hosts: Sequence[Host], tools: Mapping[str, Sequence[Tool]]) -> None:
        """`tools` holds the toolset that each workload is to use."""
        self.tools = tools
        self._hosts = hosts
        self._ports = itertools.cycle(PORTS[::2])  # RIST wants even ones
        self._made: set[tuple[Host, str]] = set()

    def port(self) -> int:
        return next(self._ports)

    def once(self, host: Host, name: str, make: Callable[[str], object]) -> str:
        """The folder `name` on `host`, which `make` fills the first time that it is asked for."""
        folder = f"{WORK}/{name}"
        if (host, name) not in self._made:
            host.succeed(["rm", "-rf", folder])
            host.succeed(["mkdir", "-p", folder])
            make(folder)
            self._made.add((host, name))
        return folder

    def probe(self, host: Host, name: str, *arguments: object) -> list[str]:
        def install(folder: str) -> None:
            sources = {file.name: (file.read_bytes(), 0o644) for file in _PROBES.glob("*.py")}
            send_files(host, folder, sources)

        folder = self.once(host, "probes", install)
        return [host.python, "-I", "-S", f"{folder}/{name}.py", *map(str, arguments)]

    def forget(self) -> None:
        """A host that was lost has since cleaned up by itself."""
        self._made.clear()

    def clear(self) -> None:
        for host in self._hosts:
            with contextlib.suppress(HostError):
                host.run(["rm", "-rf", WORK])
