"""A member's network begins to drop all UDP."""

from meshbench.model.access import PUBLIC
from meshbench.model.events import Disruption, Obstruct
from meshbench.workloads.events.base import Strike
from meshbench.workloads.support.cold_start import missing_fallback


class UdpBlocked(Strike):
    name = "udp-blocked"
    nat = PUBLIC  # no gateway, but the modules then switch their fallbacks on

    @property
    def event(self) -> Disruption:
        return Obstruct(self._host.name, "udp")

    def refusal(self) -> str:
        return missing_fallback(self._scope.mesh)

    def look(self) -> None:
        self._require(self._is_refused(), "the hub refuses no datagram to a closed port")

    def prove(self) -> str:
        self._require(not self._is_refused(), "UDP still passes")
        self._require(self._answers(self._edge, self._hub_address), "pings are lost too")
        return "datagrams to the hub are lost, and pings pass"

    def _is_refused(self) -> bool:
        port, seconds = self._scope.work_folder.port(), 0.5 + 5 * self._scope.rtt_seconds
        probe = self._scope.work_folder.probe(
            self._edge, "udp_probe", self._hub_address, port, seconds
        )
        return self._edge.run(probe).returncode == 0
