"""This machine as a host, to see what a lab on it would find."""

import os
import sys
from collections.abc import Mapping, Sequence

from meshbench.system.host import Host
from meshbench.system.tools import search_path


class ThisMachine(Host):
    python = sys.executable

    def __init__(self) -> None:
        super().__init__("this machine", 0, "127.0.0.1", "lo")

    def local_command(self, argv: Sequence[str]) -> list[str]:
        return list(argv)

    def local_environment(self) -> Mapping[str, str]:
        return {**os.environ, "PATH": os.pathsep.join(search_path()), "LC_ALL": "C"}
