"""The events that strike a member, each with its proof on the underlay that it happened."""

from abc import ABC, abstractmethod

from meshbench.model.access import HOME, PUBLIC, Behaviour
from meshbench.model.events import Disruption, Heal, Obstruct, Rebind, Roam
from meshbench.model.reading import TrialError
from meshbench.model.trial import Status
from meshbench.system.host import Host
from meshbench.workloads.support.cold_start import missing_fallback
from meshbench.workloads.support.scope import TrialScope

_PINGS, _PING_HEADERS = 10, 28
_PAST_THE_MTU = 20  # bytes; a real host's filter may or may not count the link's header


class Strike(ABC):
    """On the trial's source. Its proofs run between that host's edge and the hub."""

    nat = ""  # the kind that it needs, if the run names none

    def __init__(self, scope: TrialScope, mtu: int) -> None:
        self._scope = scope
        self._mtu = mtu
        self._testbed = scope.mesh.testbed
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


class _OfTheGateway(Strike):
    nat = HOME
    _before: Behaviour

    def look(self) -> None:
        self._before, self._edge_address = self._observe(), self._edge.address
        self._require(self._before.address, f"{self._host.name} was not seen from outside")

    def _observe(self) -> Behaviour:
        return self._testbed.observe_nat(self._host, self._scope.rtt_seconds)


class Roaming(_OfTheGateway):
    @property
    def event(self) -> Disruption:
        return Roam(self._host.name)

    def prove(self) -> str:
        old, new = self._before.address, self._observe().address
        self._require(new not in ("", old), f"{self._host.name} has no new address")
        self._require(not self._answers(self._hub, self._edge_address), f"{old} still answers")
        return f"it is seen at {new}, and {old} is dead"


class Rebinding(_OfTheGateway):
    @property
    def event(self) -> Disruption:
        return Rebind(self._host.name)

    def prove(self) -> str:
        old, new = self._before.port, self._observe().port
        self._require(old and new and new != old, "the gateway's mapping has not changed")
        return f"a port that was mapped to {old} is mapped to {new}"


class Outage(Strike):
    @property
    def event(self) -> Disruption:
        return Obstruct(self._host.name, "all")

    def prove(self) -> str:
        self._require(not self._answers(self._edge, self._hub_address), "pings still pass")
        return f"none of {_PINGS} pings to the hub passed"


class ControllerDown(Strike):
    def strike(self) -> None:
        self._scope.mesh.daemons[self._hub.name].stop(kill=True)

    def prove(self) -> str:
        source, overlay = self._scope.source, self._scope.mesh.ends[self._hub.name].address
        self._require(self._answers(self._edge, self._hub_address), "the hub itself is gone")
        is_alive = self._answers(source.host, overlay, "-I", source.interface)
        self._require(not is_alive, "the hub still answers through the VPN")
        return "the hub answers on the underlay, and no longer through the VPN"


class UdpBlocked(Strike):
    nat = PUBLIC  # no gateway, but the modules then switch their fallbacks on

    @property
    def event(self) -> Disruption:
        return Obstruct(self._host.name, "udp")

    def refusal(self) -> str:
        return missing_fallback(self._scope.mesh)

    def look(self) -> None:
        self._require(self._knock(), "the hub refuses no datagram to a closed port")

    def prove(self) -> str:
        self._require(not self._knock(), "UDP still passes")
        self._require(self._answers(self._edge, self._hub_address), "pings are lost too")
        return "datagrams to the hub are lost, and pings pass"

    def _knock(self) -> bool:
        port, seconds = self._scope.work_folder.port(), 0.5 + 5 * self._scope.rtt_seconds
        knock = self._scope.work_folder.probe(self._edge, "knock", self._hub_address, port, seconds)
        return self._edge.run(knock).returncode == 0


class MtuDrop(Strike):
    @property
    def event(self) -> Disruption:
        return Obstruct(self._host.name, "large", self._mtu)

    def look(self) -> None:
        self._require(self._passes(self._too_large), f"the path is no wider than {self._mtu} bytes")

    def prove(self) -> str:
        self._require(not self._passes(self._too_large), f"{self._too_large} bytes still pass")
        self._require(self._passes(self._mtu), f"{self._mtu} bytes do not pass either")
        return f"packets of {self._too_large} bytes are lost, and those of {self._mtu} pass"

    @property
    def _too_large(self) -> int:
        return self._mtu + _PAST_THE_MTU

    def _passes(self, size: int) -> bool:
        whole = ("-M", "do", "-s", str(size - _PING_HEADERS))
        return self._answers(self._edge, self._hub_address, *whole)


STRIKES: dict[str, type[Strike]] = {
    "roam": Roaming,
    "rebind": Rebinding,
    "outage": Outage,
    "controller-down": ControllerDown,
    "udp-blocked": UdpBlocked,
    "mtu-drop": MtuDrop,
}
