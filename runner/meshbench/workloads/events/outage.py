"""A member's link is down for `duration` seconds."""

from meshbench.model.events import Disruption, Obstruct
from meshbench.workloads.events.base import EventOptions, Strike


class Outage(Strike):
    name = "outage"
    settings = ("duration",)

    @classmethod
    def seconds(cls, options: EventOptions) -> float:
        return options.duration

    @property
    def event(self) -> Disruption:
        return Obstruct(self._host.name, "all")

    def prove(self) -> str:
        self._require(not self._answers(self._edge, self._hub_address), "pings still pass")
        return "no ping to the hub passed"
