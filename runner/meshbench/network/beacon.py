"""A STUN server on public addresses, and the classification of a host's NAT that it allows."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from pydantic import BaseModel

from meshbench.model.access import Behaviour, Filtering, NatMapping
from meshbench.model.errors import HostError
from meshbench.network import nat_probe, stun_server
from meshbench.system.host import Host, last_lines, wait_until

_OWN_PORT = 5297  # always the same, so that two probes show whether its mapping has changed
_FIRST_TTL = 64


class _Answers(BaseModel):
    mappings: list[tuple[str, int, int]]  # address, port and TTL
    from_new_port: bool
    from_new_address: bool | None
    other_family: bool
    tcp: dict[int, str]


class Beacon:
    def __init__(
        self,
        host: Host,
        addresses: Sequence[str],
        udp_ports: tuple[int, int],
        tcp_ports: Sequence[int],
        reached_at: Sequence[str] = (),
    ) -> None:
        """It listens on `addresses`, which is also where it is reached unless that is given."""
        self.addresses = reached_at or addresses
        self._port = udp_ports[0]
        self._ports = [",".join(map(str, each)) for each in (udp_ports, tcp_ports)]
        command = _python(host, stun_server, ",".join(addresses), *self._ports)
        self._job = job = host.start(command, deadline=None)
        wait_until(lambda: job.output() or not job.running, 60, interval=0.005)
        if not job.output().startswith("ready"):
            self.close()
            raise HostError(f"{host.name}: the STUN server ended: {last_lines(job.output(), 1)}")

    @property
    def servers(self) -> list[str]:
        """As VPNs are told of them."""
        return [f"{address}:{self._port}" for address in self.addresses if ":" not in address]

    def close(self) -> None:
        self._job.stop("KILL")

    def observe(self, host: Host, seconds: float, routers: int | None = None) -> Behaviour:
        """`routers` is how many lie on the way besides gateways, where that is known."""
        own_first = sorted(self.addresses, key=lambda each: (":" in each) != (":" in host.address))
        arguments = [str(seconds), str(_OWN_PORT), ",".join(own_first), *self._ports]
        found = _Answers.model_validate_json(host.succeed(_python(host, nat_probe, *arguments)))
        tcp_ports = {port: bool(address) for port, address in found.tcp.items()}
        if not found.mappings:
            address = max(found.tcp.values(), default="")
            return Behaviour(address=address, tcp_ports=tcp_ports, other_family=found.other_family)
        address, port, ttl = found.mappings[0]
        mapping: NatMapping = "none" if (address, port) == (host.address, _OWN_PORT) else "cone"
        filtering: Filtering | None = "address" if found.from_new_port else "port"
        if found.from_new_port and found.from_new_address is not False:
            filtering = "anyone" if found.from_new_address else None
        return Behaviour(
            address=address,
            port=port,
            other_family=found.other_family,
            udp=True,
            tcp_ports=tcp_ports,
            mapping="symmetric" if len({each[:2] for each in found.mappings}) > 1 else mapping,
            filtering=filtering,
            gateways=None if routers is None else _FIRST_TTL - ttl - routers,
        )


def _python(host: Host, module: ModuleType, *arguments: str) -> list[str]:
    return [host.python, "-I", "-S", "-c", Path(str(module.__file__)).read_text(), *arguments]
