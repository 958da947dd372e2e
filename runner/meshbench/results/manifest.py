"""manifest.json: what was planned, and where it ran."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from meshbench.model.trial import Record, Setting, Trial

FORMAT_VERSION = 1
_USUAL_HOSTS = 3

ImpairMode = Literal["packets", "batches"]
PathMode = Literal["direct", "relayed"]
KernelName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,14}$")]
# Only the network's: in the lab, any other would change the user's own machine.
SysctlName = Annotated[str, Field(pattern=r"^net(\.[a-z0-9_]{1,64}){2,4}$")]
SysctlValue = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_ ,-]{0,199}$")]


class Subject(Record):
    name: str  # as in Trial.vpn: the module, then any overrides, such as "x:mtu=1280"
    module: str
    title: str
    settings: dict[str, Setting] = {}
    declaration: str = ""  # SHA-256 of its vpn.nix


class Profile(Record):
    name: str
    netem: str  # applied once per direction
    description: str = ""


class Tuning(Record):
    name: str
    description: str = ""
    sysctls: dict[SysctlName, SysctlValue] = {}
    congestion_control: KernelName | None = None
    qdisc: KernelName | None = None


class Layout(Record):
    """How the network is arranged for a trial. Whatever is unusual in it is in the variant too."""

    hosts: Annotated[int, Field(ge=2)]  # the first so many of the plan's
    impair: ImpairMode = "packets"
    path: PathMode = "direct"
    relay_cores: Annotated[int, Field(ge=1)] | None = None

    @property
    def settings(self) -> dict[str, Setting]:
        """As a variant spells them."""
        limit = {} if self.relay_cores is None else {"relay-cores": self.relay_cores}
        return {"hosts": self.hosts, "impair": self.impair, "path": self.path, **limit}

    @property
    def variant(self) -> dict[str, Setting]:
        usual = Layout(hosts=_USUAL_HOSTS).settings
        return {name: value for name, value in self.settings.items() if usual.get(name) != value}


def apart_from_layout(workload: str, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """A workload's setting that has the name of one of the network's carries the workload's too."""
    taken = Layout(hosts=_USUAL_HOSTS, relay_cores=1).settings
    return {f"{workload}.{name}" if name in taken else name: v for name, v in settings.items()}


class PlannedTrial(Record):
    trial: Trial
    settings: dict[str, Setting]
    estimated_seconds: float
    block: int = 0  # the trials of one block share one start of their VPN
    layout: Layout | None = None  # none: all of the plan's hosts, impaired its way, and direct


class Plan(Record):
    preset: str
    seed: int
    impair: ImpairMode
    hosts: list[str]  # in ring order
    vpns: list[Subject]
    profiles: list[Profile]
    trials: list[PlannedTrial]  # in running order
    skipped: dict[str, str] = {}  # what was left out, and why
    tunings: list[Tuning] = []  # but for the default
    study: str = ""
    question: str = ""  # the study's
    precision: float | None = None  # a cell ends once its interval is within this share
    allow_busy: bool = False  # a trial that other work crowded keeps its value

    @property
    def notices(self) -> list[str]:
        return [f"Skipped {name}: {why}" for name, why in self.skipped.items()]

    def layout_of(self, planned: PlannedTrial) -> Layout:
        return planned.layout or Layout(hosts=len(self.hosts), impair=self.impair)


class HostInfo(Record):
    """A value that the host does not expose is "unknown"."""

    name: str
    kernel: str
    cpu: str
    cores: int
    memory_mib: int
    governor: str
    turbo: str
    smt: str
    tools: dict[str, str] = {}  # program: version


class RigInfo(Record):
    kind: str  # "lab" or "ssh"
    description: str
    backend: str  # "netem" or "emulator"
    shared_cores: bool
    link_mbit: float | None = None


class Manifest(Record):
    format: int = FORMAT_VERSION
    meshbench: str
    created: str
    command: list[str]
    plan: Plan
    rig: RigInfo
    hosts: list[HostInfo]
    warnings: list[str] = []
    # For `resume`: the values of --host and --modules.
    targets: list[str] = []
    modules: list[str] = []
