"""Kernel settings for the hosts. The default has none."""

from typing import Annotated

from pydantic import Field

from meshbench.model.settings import Record
from meshbench.model.trial import DEFAULT_TUNING

KernelName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,14}$")]
# Only the network's: in the lab, any other would change the user's own machine.
SysctlName = Annotated[str, Field(pattern=r"^net(\.[a-z0-9_]{1,64}){2,4}$")]
SysctlValue = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_ ,-]{0,199}$")]


class Tuning(Record):
    name: str = DEFAULT_TUNING
    description: str = "The hosts' own settings, with CUBIC"
    sysctls: dict[SysctlName, SysctlValue] = {}
    congestion_control: KernelName | None = None
    qdisc: KernelName | None = None
