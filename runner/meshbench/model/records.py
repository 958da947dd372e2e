"""What a run records of its hosts, its starts and its attempts."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import AliasChoices, Field

from meshbench.model.bottleneck import Bottleneck
from meshbench.model.settings import Record, Setting
from meshbench.model.trial import CellKey, Outcome, Trial

Ending = Literal["exited", "stopped", "deadline"]
DataPlane = Literal["kernel", "userspace", "none"]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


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


class Command(Record):
    """One command and its untouched output."""

    role: str
    host: str
    argv: list[str]
    elapsed: float = 0.0
    ending: Ending = "exited"  # "stopped": the runner had no more use for it
    exit_status: int = 0
    began: float | None = None  # seconds on the runner's clock, to compare within one attempt
    stdout: str = ""
    stderr: str = ""


class Counters(Record):
    rx_bytes: int
    tx_bytes: int
    rx_packets: int
    tx_packets: int


class Traffic(Record):
    """What crossed the underlay from one host to another."""

    source: str
    target: str
    bytes: int
    packets: int


class ImpairmentCounters(Record):
    packets: int = 0
    profile_drops: int = 0  # the loss that the profile asks for
    overflow_drops: int = 0  # the back end's own fault
    queue_drops: int = 0  # a full link queue, which is part of the network
    late_ms: float = 0.0  # summed over packets
    stalled_ms: float = 0.0  # the time in which some packet was long overdue
    stolen_ms: float = 0.0  # withheld by a hypervisor from the emulator's machine, over all cores


class Evidence(Record):
    """What the runner saw around an attempt. Counters are differences."""

    tunnel: dict[str, Counters]  # by host
    underlay: list[Traffic]  # an offload batch counts as one packet here
    wire_bytes: int = 0  # sent by the trial's hosts, as frames
    wire_packets: int = 0
    devices: Counters | None = None  # of their underlay devices, to which a batch is one packet
    impairment: ImpairmentCounters
    profile_delay_ms: float = 0.0
    profile_corrupt: float = 0.0  # the share of packets; no back end counts them
    relayed: list[str] = []  # links that the VPN itself does not call direct
    other_vpns: list[str] = []
    relay: str = ""  # the host that all traffic was meant to cross
    hub: str = ""  # behind NAT, the host that traffic was free to cross


class Load(Record):
    """One machine's CPU during an attempt, summed over the cores that the run may use."""

    machine: str
    cores: int
    seconds: float
    busy_seconds: float
    other_seconds: float  # the part of that which was not the run's
    stolen_seconds: float  # by a hypervisor


class Sharing(Record):
    """The lab's machine during an attempt, which the run's other labs may have used too."""

    beside: int  # starts of theirs that overlapped with it
    busy_share: float  # of all cores
    pressure: float | None  # the share of time in which work waited for a core, if the kernel says
    latency_sensitive: bool = Field(
        default=True, validation_alias=AliasChoices("latency_sensitive", "is_delicate")
    )
    declared: bool = False  # its plan lets it share the machine, whatever --jobs was


class Interference(Record):
    """What the machines did to an attempt."""

    loads: list[Load]
    paused_seconds: float = 0.0  # in which the runner or the lab was stopped
    stalled_ms: float = 0.0  # shorter standstills of the lab
    busy_allowed: bool = False
    sharing: Sharing | None = None


class Attempt(Record):
    trial: Trial
    number: int
    started: str
    elapsed: float
    settings: dict[str, Setting]
    facts: dict[str, Setting] = {}  # learnt on the spot: MTU, payload size, flood cap, ...
    commands: list[Command] = []
    evidence: Evidence | None = None
    interference: Interference | None = None
    fault: Outcome | None = None  # what the output cannot show, such as a dead daemon
    outcome: Outcome | None = None  # as judged at the time; readers judge afresh
    final: bool = True  # false if another attempt was to follow at once

    @property
    def sharing(self) -> Sharing | None:
        return self.interference.sharing if self.interference else None

    @property
    def ran_concurrently(self) -> bool:
        """With the run's other labs."""
        return bool(self.sharing and self.sharing.beside)


class MeshRecord(Record):
    """One start of a VPN on all hosts."""

    vpn: str
    profile: str
    repeat: int
    block: int | None = None  # its number in the plan, from format 4 on
    started: str
    setup_seconds: float  # keys, files, start and waiting for the mesh
    title: str  # such as "X (userspace)" for a kernel VPN that ran without its module
    version: str = ""
    binaries: dict[str, str] = {}  # program: SHA-256
    data_plane: DataPlane = "none"
    mtu: int | None = None
    family: int = 4
    error: str = ""
    leftovers: list[str] = []  # in a second record, written when it has stopped

    @property
    def notices(self) -> list[str]:
        failed = [f"{self.title} failed a start: {self.error}"] if self.error else []
        return failed + [f"{self.title} left behind: {leftover}" for leftover in self.leftovers]


class ProfileCheck(Record):
    """A profile's round-trip effect on the bare link, measured before it is used."""

    profile: str
    repeat: int
    started: str
    elapsed: float
    backend: str
    source: str
    target: str
    probes: int
    expected_rtt_ms: float  # added to the clean link's
    measured_rtt_ms: float | None
    clean_rtt_ms: float
    expected_loss_percent: float
    measured_loss_percent: float
    bottlenecks: list[Bottleneck] = []  # there and back, if the profile has a rate or a limit
    problem: str = ""  # empty if the profile is in effect
    commands: list[Command] = []


class SettledCell(Record):
    """A cell that needs no more trials, under --precision."""

    cell: CellKey
    precision: float | None  # as reached; none if no trial gave a value
    skipped: list[int]  # positions in the plan


class Resumption(Record):
    started: str
    meshbench: str
    trials: int  # that were left to do
    changes: list[str] = []  # which the user allowed
