"""An event that strikes a member, with its settings and its proof on the underlay."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from meshbench.model.access import HOME, Behaviour
from meshbench.model.events import Disruption, Heal
from meshbench.model.reading import TrialError
from meshbench.model.trial import Status
from meshbench.system.host import Host
from meshbench.workloads.base import Options
from meshbench.workloads.support.scope import TrialScope

_PINGS = 10


class EventOptions(Options):
    duration: Annotated[float, Field(ge=1, le=3600)] = 30
    mtu: Annotated[int, Field(ge=576, le=1480)] = 1280


class Strike(ABC):
    """On the trial's source. Its proofs run between that host's edge and the hub."""

    name: ClassVar[str]
    settings: ClassVar[Sequence[str]] = ()  # those of EventOptions that it uses
    nat: ClassVar[str] = ""  # the kind that it needs, if the run names none
    needs_vpn: ClassVar[bool] = False
    needs_full_packets: ClassVar[bool] = False
    may_bite_late: ClassVar[bool] = False  # so the trial watches until its limit

    @classmethod
    def seconds(cls, options: EventOptions) -> float:
        """After which it is undone. With none, it stays."""
        return 0

    def __init__(self, scope: TrialScope, options: EventOptions) -> None:
        self._scope = scope
        self._options = options
        self._testbed = scope.overlay.testbed
        self._host = scope.source.host
        self._hub = self._testbed.hosts[0]
        self._hub_address = self._hub.placement.reached_at[0]
        self._edge = self._testbed.edge_of(self._host)

    @property
    def event(self) -> Disruption | None:
        return None

    def refusal(self) -> str:
        return self._testbed.refusal(self.event) if self.event else ""

    def look(self) -> None:
        """Just before it strikes, so that the proof has something to differ from."""
        self._require(self._answers(self._edge, self._hub_address), "the hub answers no pings")

    def strike(self) -> None:
        assert self.event
        self._scope.on_close(self.heal)
        self._testbed.apply(self.event)

    def heal(self) -> None:
        self._testbed.apply(Heal())

    @abstractmethod
    def prove(self) -> str:
        """Returns what shows that it happened. Raises TrialError if nothing does."""

    def _require(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise TrialError(Status.INVALID, f"the event cannot be proven: {otherwise}")

    def _answers(self, source: Host, address: str, *options: str) -> bool:
        wait = f"{0.2 + self._scope.rtt_seconds:.2f}"
        pings = ["-c", str(_PINGS), "-i", "0.01", "-l", str(_PINGS), "-W", wait]
        return source.run(["ping", "-n", "-q", *pings, *options, address]).returncode == 0


class GatewayStrike(Strike):
    nat = HOME
    _before: Behaviour

    def look(self) -> None:
        self._before, self._edge_address = self._observe(), self._edge.address
        self._require(self._before.address, f"{self._host.name} was not seen from outside")

    def _observe(self) -> Behaviour:
        return self._testbed.observe_nat(self._host, self._scope.rtt_seconds)
