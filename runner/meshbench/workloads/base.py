"""The interface that every workload implements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from meshbench.model.demand import EXCLUSIVE, Demand
from meshbench.model.events import Event
from meshbench.model.metrics import Metric
from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.settings import Settings
from meshbench.model.trial import Status
from meshbench.model.validation import explain
from meshbench.network.path import Path
from meshbench.system.tools import Tool
from meshbench.workloads.support.scope import TrialScope

MAX_SECONDS = 3600

Seconds = Annotated[float, Field(ge=0.1, le=MAX_SECONDS)]
CongestionControl = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,14}$")]
SegmentSize = Annotated[int, Field(ge=536, le=9216)] | Literal["path"]


class Needs(Enum):
    """What a workload needs of the VPN that it measures."""

    OVERLAY = auto()  # only that it is up, whoever started it
    OWN_START = auto()  # a start that no other trial uses
    COLD_START = auto()  # likewise, and that start is all that it measures
    RESTART = auto()  # to stop it and start it again
    CRASH = auto()  # to kill it, and to hold its return against its first start

    @property
    def has_own_start(self) -> bool:
        return self in (Needs.OWN_START, Needs.COLD_START)

    @property
    def times_a_start(self) -> bool:
        return self in (Needs.COLD_START, Needs.CRASH)

    @property
    def stops_the_vpn(self) -> bool:
        return self in (Needs.RESTART, Needs.CRASH)


class Options(BaseModel):
    """A workload's settings. The defaults are those of the quick preset."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )


class BulkOptions(Options):
    """Of a transfer whose rate is taken over `duration`, once `warmup` has passed."""

    duration: Seconds = 2
    warmup: Annotated[int, Field(ge=0, le=MAX_SECONDS)] = 0  # with none, the ramp is included

    @property
    def seconds(self) -> int:
        """In all. iperf3 and qperf take whole ones."""
        return math.ceil(self.warmup + self.duration)

    def lengths_on(self, path: Path, is_precise: bool = False, flows: int = 1) -> Settings:
        window = path.window(is_precise, flows)
        return {"warmup": path.warmup, "duration": max(self.duration, window)}


OptionsT = TypeVar("OptionsT", bound=Options)


class Workload(ABC, Generic[OptionsT]):
    name: ClassVar[str]
    title: ClassVar[str] = ""  # in a report, if not its name
    short_title: ClassVar[str] = ""  # in the terminal, where the title is too long
    description: ClassVar[str]
    options: type[OptionsT]
    # Any one of these sets of tools will do, and the first that all hosts have is used.
    toolsets: ClassVar[Sequence[Sequence[Tool]]]
    # What is planned when the user gives no settings, and what each preset changes in all of it.
    cases: ClassVar[Sequence[Settings]] = ({},)
    presets: ClassVar[Mapping[str, Settings]] = {}
    # "each": a choice of VPN turns on it, so even the quick preset repeats it round the ring.
    # "all": every link at once.
    # "members": from the second host to the third. "either-way": that and its reverse, in turn.
    links: ClassVar[Literal["one", "each", "all", "members", "either-way"]] = "one"
    needs: ClassVar[Needs] = Needs.OVERLAY
    when_unreachable: ClassVar[Mapping[str, float]] = {}  # what that finding itself says
    quick_link: ClassVar[int] = 0  # which link of the ring "one" means
    quick_case: ClassVar[int] = 0  # its one case in a quick run that names no workload
    restarted_share: ClassVar[float] = 0.0  # of a whole mesh's start, for estimates
    only_when_named: ClassVar[bool] = False
    events: ClassVar[Sequence[type[Event]]] = ()  # which the rig must be able to apply
    # Settings that change how long a trial takes and not what it measures, so make no variant.
    lengths: ClassVar[Sequence[str]] = ("duration", "warmup", "limit")
    verbatim: ClassVar[Sequence[str]] = ()  # settings whose letter case matters
    metrics: ClassVar[Mapping[str, Metric]] = {}  # those that no other workload has
    headline: ClassVar[str | tuple[str, ...]] = ""  # what ranks it: the first that a cell has

    @abstractmethod
    def estimate(self, options: OptionsT) -> float:
        """Seconds for one trial, on a link without delay."""

    def fitted(self, options: OptionsT, path: Path) -> Settings:
        """Its settings that follow from the network, unless the user gave them."""
        return options.lengths_on(path) if isinstance(options, BulkOptions) else {}

    def demand(self, options: OptionsT, path: Path) -> Demand:
        """What it needs of a machine that labs share."""
        return EXCLUSIVE

    def nat(self, options: OptionsT) -> str:
        """The kind that the lab puts the members behind, if the run names none."""
        return ""

    def suits_bare_link(self, options: OptionsT) -> bool:
        return not self.needs.stops_the_vpn

    def start_limit(self, options: OptionsT) -> float | None:
        """How long to wait for a start behind NAT, in place of what the module declares."""
        return None

    def round_trips(self, options: OptionsT) -> float:
        """Exchanges that a trial waits for, one after another, besides its own time."""
        return 7

    def moved_megabytes(self, options: OptionsT) -> float:
        """Where a trial lasts until a stream has carried them."""
        return 0

    def handshakes(self, options: OptionsT) -> int:
        """Those of its exchanges that open a TCP connection, where there are many."""
        return 0

    @abstractmethod
    def run(self, scope: TrialScope, options: OptionsT) -> None:
        """Run the commands. The scope keeps their output."""

    @abstractmethod
    def parse(self, attempt: Attempt, options: OptionsT) -> Reading:
        """Pure. Raises TrialError if the output holds no sound value."""

    def read(self, attempt: Attempt) -> Reading:
        try:
            options = self.options.model_validate(attempt.settings)
        except ValidationError as error:
            problem = explain(error, self.options)
            raise TrialError(Status.FAILED, f"its settings are damaged: {problem}") from error
        return self.parse(attempt, options)
