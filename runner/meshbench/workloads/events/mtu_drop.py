"""A member's path narrows to `mtu` bytes, with no ICMP to say so."""

from meshbench.model.events import Disruption, Obstruct
from meshbench.workloads.events.base import Strike

_PING_HEADERS = 28
_PAST_THE_MTU = 20  # bytes; a real host's filter may or may not count the link's header


class MtuDrop(Strike):
    name = "mtu-drop"
    settings = ("mtu",)
    needs_full_packets = True

    @property
    def _mtu(self) -> int:
        return self._options.mtu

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
