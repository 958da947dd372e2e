"""What this machine must have and allow for the lab, with the remedy for each lack."""

import contextlib
import os
from pathlib import Path

from meshbench.model.errors import MissingRequirementError
from meshbench.system.fitness import unfit_tools
from meshbench.system.host import last_lines
from meshbench.system.linux import require_linux
from meshbench.system.local import ThisMachine
from meshbench.system.tools import HOST_TOOLS, LAB_TOOLS, NAT_TOOLS, find_program

NEW_NAMESPACES = ("unshare", "--pid", "--fork", "--net", "--mount", "--uts", "--ipc")
# First, or else the network's files in /proc would belong to the real root.
AS_OWN_ROOT = ("unshare", "--user", "--map-root-user")

_SYSCTL = Path("/proc/sys")
# Each setting, with the value that restricts user namespaces and one that allows them.
_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}
_CONTAINER = "start the container with --privileged"


def require_lab(nat: bool = False) -> None:
    """Tries what the lab will do. Each error is one line."""
    require_linux()
    tools = HOST_TOOLS + LAB_TOOLS + NAT_TOOLS * nat
    faults = [f"{t.program} is missing. {t.remedy}" for t in tools if not find_program(t.program)]
    if faults := faults or list(unfit_tools(ThisMachine(), tools).values()):
        raise MissingRequirementError(f"The lab cannot start. {' '.join(faults)}")
    as_user = os.geteuid() != 0
    # Ubuntu grants the namespace and then refuses what is done in it, so this mounts too.
    trial = [*AS_OWN_ROOT * as_user, *NEW_NAMESPACES, "mount", "-n", "-t", "proc", "proc", "/proc"]
    done = ThisMachine().run(trial)
    if done.returncode == 0:
        return
    said = last_lines(done.stderr.decode(errors="replace"), 2)
    if not as_user:
        raise MissingRequirementError(
            f"Use a virtual machine, or {_CONTAINER}: root may not make namespaces here ({said})."
        )
    switches = " ".join(_closed_switches())
    remedy = f"allow user namespaces with `sudo sysctl {switches}`" if switches else _CONTAINER
    raise MissingRequirementError(
        f"Run this as root, or {remedy}: "
        f"the lab needs user namespaces, and they are restricted here ({said})."
    )


def _closed_switches() -> list[str]:
    closed = []
    for name, (restricts, allows) in _SWITCHES.items():
        with contextlib.suppress(OSError):
            if (_SYSCTL / name.replace(".", "/")).read_text().strip() == restricts:
                closed.append(f"{name}={allows}")
    return closed
