"""A member's gateway forgets its mappings."""

from meshbench.model.events import Disruption, Rebind
from meshbench.workloads.events.base import GatewayStrike


class Rebinding(GatewayStrike):
    name = "rebind"

    @property
    def event(self) -> Disruption:
        return Rebind(self._host.name)

    def prove(self) -> str:
        old, new = self._before.port, self._observe().port
        self._require(old and new and new != old, "the gateway's mapping has not changed")
        return f"a port that was mapped to {old} is mapped to {new}"
