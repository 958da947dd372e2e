"""The VPN's services on the hub are killed."""

from meshbench.workloads.events.base import Strike


class ControllerDown(Strike):
    name = "controller-down"
    needs_vpn = True
    may_bite_late = True

    def strike(self) -> None:
        self._scope.mesh.daemons[self._hub.name].stop(kill=True)

    def prove(self) -> str:
        source, overlay = self._scope.source, self._scope.overlay.ends[self._hub.name].address
        self._require(self._answers(self._edge, self._hub_address), "the hub itself is gone")
        is_alive = self._answers(source.host, overlay, "-I", source.interface)
        self._require(not is_alive, "the hub still answers through the VPN")
        return "the hub answers on the underlay, and no longer through the VPN"
