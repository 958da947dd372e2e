"""The access network that a member sits behind, and how a probe finds it to behave."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from meshbench.model.settings import Record

NatMapping = Literal["none", "cone", "symmetric"]
Filtering = Literal["anyone", "address", "port"]
Timeout = Annotated[int, Field(ge=1, le=86400)]
TcpPort = Annotated[int, Field(ge=1, le=65535)]

HOME, PUBLIC = "port-restricted", "none"
_MAPPINGS = {
    "none": "translates nothing",
    "cone": "keeps one public port for every destination",
    "symmetric": "picks a new public port for each destination",
}
_SENDERS = {
    "anyone": "anyone",
    "address": "any port of an address that was sent to",
    "port": "only the address and port that were sent to",
}


class Behaviour(Record):
    """As seen from outside. What the probe could not find out is none."""

    address: str = ""  # the one that its packets come from; empty if none came
    other_family: bool = False  # whether the other IP version passes too
    udp: bool = False
    tcp_ports: dict[int, bool] = {}  # whether a connection to each went out
    mapping: NatMapping | None = None
    filtering: Filtering | None = None
    gateways: int | None = None  # by the TTL
    port: int | None = None  # to which the probe's own was mapped


class Access(Record):
    name: str
    description: str = ""
    mapping: NatMapping = "none"
    filtering: Filtering = "anyone"
    carrier: bool = False  # a symmetric NAT lies beyond the member's own gateway
    only_tcp_ports: tuple[TcpPort, ...] | None = None  # nothing else goes out
    shared: bool = False  # all members are behind one gateway
    family: Literal[4, 6] = 4
    mapping_seconds: Timeout = 120
    unanswered_seconds: Timeout = 30

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.family == 6 and (self.mapping != "none" or self.carrier or self.shared):
            raise ValueError("with family 6 there is no NAT: leave out mapping, carrier and shared")
        if self.has_gateway and self.family == 4 and self.mapping == "none":
            raise ValueError("an IPv4 gateway needs a mapping, 'cone' or 'symmetric'")
        if self.has_gateway and self.mapping != "cone" and self.filtering != "port":
            raise ValueError("only a cone can have a filtering other than 'port'")
        return self

    @property
    def has_gateway(self) -> bool:
        is_open = (self.mapping, self.filtering, self.family) == ("none", "anyone", 4)
        return not is_open or self.carrier or self.shared or self.blocks_udp

    @property
    def blocks_udp(self) -> bool:
        return self.only_tcp_ports is not None

    @property
    def hardness(self) -> tuple[int, ...]:
        """Sorts the kinds from the most open one, with the special cases last."""
        special = (self.family, self.shared, self.blocks_udp, self.carrier)
        return (*special, [*_MAPPINGS].index(self.mapping), [*_SENDERS].index(self.filtering))

    def contradiction(self, seen: Behaviour) -> str:
        """How a gateway that behaves like this is not of this kind; empty if it is."""
        allowed = self.only_tcp_ports
        for port, passes in seen.tcp_ports.items():
            if passes != (allowed is None or port in allowed):
                return f"it {'passes' if passes else 'blocks'} TCP to port {port}"
        if seen.udp == self.blocks_udp:
            return f"it {'passes' if seen.udp else 'blocks'} UDP"
        if seen.other_family and self.has_gateway:
            return f"it passes IPv{6 if self.family == 4 else 4}"
        if self.blocks_udp:
            return ""
        mapping = "symmetric" if self.carrier else self.mapping
        if seen.mapping and seen.mapping != mapping:
            return f"it {_MAPPINGS[seen.mapping]}"
        if seen.filtering and seen.filtering != ("port" if self.carrier else self.filtering):
            return f"it lets in {_SENDERS[seen.filtering]}"
        if seen.gateways not in (None, self.has_gateway + self.carrier):
            return f"its packets cross {seen.gateways} gateways"
        return ""


class NatCheck(Record):
    """One member's access network, probed from outside before any VPN starts behind it."""

    nat: str  # of the whole network
    host: str
    kind: str
    started: str
    seen: Behaviour
    problem: str = ""  # empty if it is what was asked for
