"""The hosts of a trial, and what lies between them."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from meshbench.model.access import Access
from meshbench.model.impairment import Impairment
from meshbench.model.netem import parse_netem
from meshbench.model.settings import Record, Setting, Settings

MAX_HOSTS = 250
MAX_LAB_HOSTS = 100  # the emulator tells 256 queues apart, and may need two a host
MAX_JOBS = 64  # labs at once

Link = tuple[str, str]  # from one host to another
ImpairMode = Literal["packets", "batches"]
PathMode = Literal["direct", "relayed"]
_USUAL: Settings = {"hosts": 3, "impair": "packets", "path": "direct"}
NETWORK_SETTINGS = (*_USUAL, "relay-cores", "nat")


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
    access: Access | None = None  # of a member, on a network with NAT


class Network(Record):
    nodes: Annotated[tuple[Node, ...], Field(min_length=2, max_length=MAX_HOSTS)]  # in ring order
    profile: Profile = Profile()
    impair: ImpairMode = "packets"
    wire_ms: Annotated[float, Field(ge=0, le=10)] = 0.0  # that the rig adds, for want of a real one

    @property
    def impairment(self) -> Impairment:
        return self.profile.impairment.with_wire(self.wire_ms)

    @property
    def hosts(self) -> list[str]:
        return [node.name for node in self.nodes]

    @property
    def ends(self) -> list[str]:
        """Behind NAT the hub is none, since it may have to relay."""
        return self.hosts[1:] if self.relay or self.accesses else self.hosts

    @property
    def accesses(self) -> tuple[Access, ...]:
        """Of each member. The flat network has none."""
        return tuple(node.access for node in self.nodes if node.access)

    @property
    def nat(self) -> str:
        """As `A/B`, where further members take those two in turn. Empty for the flat network."""
        names = [access.name for access in self.accesses]
        return "/".join(names[:2] if names[2:] == names[:-2] else names)

    @property
    def conditions(self) -> tuple[object, ...]:
        """Networks that have this in common are impaired alike."""
        return (self.profile, self.impair, self.wire_ms)

    @property
    def layout(self) -> tuple[object, ...]:
        """Networks that have this in common can share a testbed."""
        return (*self.hosts, *self.accesses)

    def behind(self, accesses: Sequence[Access]) -> "Network":
        """With its members behind these, in turn."""
        hub, *members = nodes_of(self.hosts)
        placed = (
            node.model_copy(update={"access": access})
            for node, access in zip(members, itertools.cycle(accesses))
        )
        return self.model_copy(update={"nodes": (hub, *placed)})

    @property
    def relay(self) -> Node | None:
        return self.nodes[0] if self.nodes[0].role == "relay" else None

    @property
    def legs(self) -> int:
        """How often a packet is impaired on its way."""
        return 2 if self.relay else 1

    @property
    def direct(self) -> "Network":
        return self.model_copy(update={"nodes": nodes_of(self.hosts)}) if self.relay else self

    @property
    def settings(self) -> dict[str, Setting]:
        """By the names of the options that set them."""
        path, cores = ("relayed", self.relay.cores) if self.relay else ("direct", None)
        own: dict[str, Setting] = {"relay-cores": cores or 0, "nat": self.nat}
        given = {name: value for name, value in own.items() if value}
        return {"hosts": len(self.nodes), "impair": self.impair, "path": path, **given}

    @property
    def unusual(self) -> dict[str, Setting]:
        return {name: value for name, value in self.settings.items() if _USUAL.get(name) != value}


def largest(networks: Sequence[Network]) -> Network:
    return max(networks, key=lambda network: len(network.nodes))


def nodes_of(
    hosts: Sequence[str], path: PathMode = "direct", relay_cores: int | None = None
) -> tuple[Node, ...]:
    hub = Node(name=hosts[0], role="hub" if path == "direct" else "relay", cores=relay_cores)
    return (hub, *(Node(name=name) for name in hosts[1:]))
