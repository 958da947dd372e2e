"""The hosts of a trial, and what lies between them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from meshbench.model.impairment import Impairment
from meshbench.model.netem import parse_netem
from meshbench.model.settings import Record, Setting, Settings

MAX_HOSTS = 250
MAX_LAB_HOSTS = 100  # the emulator tells 256 queues apart, and may need two a host

Link = tuple[str, str]  # from one host to another
ImpairMode = Literal["packets", "batches"]
PathMode = Literal["direct", "relayed"]
_USUAL: Settings = {"hosts": 3, "impair": "packets", "path": "direct"}
NETWORK_SETTINGS = (*_USUAL, "relay-cores")


class Profile(Record):
    name: str = "baseline"
    netem: str = ""  # applied once per direction
    description: str = ""

    @cached_property
    def impairment(self) -> Impairment:
        return parse_netem(self.netem)

    @model_validator(mode="after")
    def _is_netem(self) -> Self:
        _ = self.impairment
        return self


class Node(Record):
    """The first is the hub, where a VPN has its controller. As a relay, it is no trial's end."""

    name: str
    role: Literal["member", "hub", "relay"] = "member"
    cores: Annotated[int, Field(ge=1)] | None = None  # to which its VPN is confined


class Network(Record):
    nodes: Annotated[tuple[Node, ...], Field(min_length=2, max_length=MAX_HOSTS)]  # in ring order
    profile: Profile = Profile()
    impair: ImpairMode = "packets"

    @property
    def hosts(self) -> list[str]:
        return [node.name for node in self.nodes]

    @property
    def ends(self) -> list[str]:
        return [node.name for node in self.nodes if node.role != "relay"]

    @property
    def relay(self) -> Node | None:
        return self.nodes[0] if self.nodes[0].role == "relay" else None

    @property
    def legs(self) -> int:
        """How often a packet is impaired on its way."""
        return 2 if self.relay else 1

    @property
    def direct(self) -> "Network":
        return self.model_copy(update={"nodes": nodes_of(self.hosts)})

    @property
    def settings(self) -> dict[str, Setting]:
        """By the names of the options that set them."""
        path, cores = ("relayed", self.relay.cores) if self.relay else ("direct", None)
        limit = {"relay-cores": cores} if cores else {}
        return {"hosts": len(self.nodes), "impair": self.impair, "path": path, **limit}

    @property
    def unusual(self) -> dict[str, Setting]:
        return {name: value for name, value in self.settings.items() if _USUAL.get(name) != value}


def nodes_of(
    hosts: Sequence[str], path: PathMode = "direct", relay_cores: int | None = None
) -> tuple[Node, ...]:
    hub = Node(name=hosts[0], role="hub" if path == "direct" else "relay", cores=relay_cores)
    return (hub, *(Node(name=name) for name in hosts[1:]))
