"""Turns away the systems that cannot hold a lab."""

import platform

from meshbench.model.errors import MissingRequirementError
from meshbench.system.invocation import command_line


def require_linux() -> None:
    if (system := platform.system()) != "Linux":
        raise MissingRequirementError(
            "Run this on a Linux machine or in a Linux virtual machine: the lab is made of "
            f"network namespaces, which {system.replace('Darwin', 'macOS')} lacks. "
            f"`{command_line('report', 'RUN')}` works here, on a run folder from there."
        )
