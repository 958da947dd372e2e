"""A member moves to another network."""

from meshbench.model.events import Disruption, Roam
from meshbench.workloads.events.base import GatewayStrike


class Roaming(GatewayStrike):
    name = "roam"

    @property
    def event(self) -> Disruption:
        return Roam(self._host.name)

    def prove(self) -> str:
        old, new = self._before.address, self._observe().address
        self._require(new not in ("", old), f"{self._host.name} has no new address")
        self._require(not self._answers(self._hub, self._edge_address), f"{old} still answers")
        return f"it is seen at {new}, and {old} is dead"
