"""Evaluates a VPN's `node` for each host."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from meshbench.catalog import nix
from meshbench.catalog.declarations import Generator, NodeConfig
from meshbench.catalog.loading import Module
from meshbench.model.settings import Setting
from meshbench.system.host import Placement


@dataclass(frozen=True)
class Member:
    name: str
    index: int
    address: str
    public: dict[str, str]
    placement: Placement


@dataclass(frozen=True)
class Folders:
    """Where a VPN that is started at run time lives on a host. Only `state` is written to."""

    config: str
    secrets: str
    state: str

    @classmethod
    def of(cls, module: str) -> "Folders":
        # Under /var/lib rather than /run, which is often noexec and does not survive a reboot.
        root = f"/var/lib/meshbench/run/{module}"
        return cls(f"{root}/config", f"{root}/secrets", f"{root}/state")


def render_nodes(
    module: Module,
    settings: Mapping[str, Setting],
    members: Sequence[Member],
    shared: Mapping[str, str],
    relayed: bool = False,
    stun: Sequence[str] | None = None,
) -> dict[str, NodeConfig]:
    """`stun` is none on the flat network."""
    folders = Folders.of(module.name)
    secrets = module.vpn.host_keys.secret if module.vpn.host_keys else []
    common = {
        "kind": "node",
        "file": str(module.file),
        "hosts": [_for_nix(member) for member in members],
        "shared": dict(shared),
        "settings": dict(settings),
        "relayed": relayed,
        "nat": stun is not None,
        "stun": list(stun or []),
        "dirs": {"config": folders.config, "state": folders.state},
        "secrets": {name: f"{folders.secrets}/{name}" for name in secrets},
    }
    queries = [{**common, "host": member.name} for member in members]
    nodes = _evaluated(json.dumps(queries), module.digest)
    return {member.name: node for member, node in zip(members, nodes, strict=True)}


@lru_cache(maxsize=256)
def _evaluated(request: str, _digest: str) -> list[NodeConfig]:
    """A run starts each VPN many times with the same keys."""
    queries = json.loads(request)
    answers = zip(queries, nix.evaluate(queries), strict=True)
    return [nix.validate(query, NodeConfig, answer) for query, answer in answers]


def _for_nix(member: Member) -> dict[str, object]:
    return {
        "name": member.name,
        "index": member.index,
        "address": member.address,
        "public": member.public,
        "listen": member.placement.listen,
        "reachedAt": member.placement.reached_at,
        "families": member.placement.families,
        "sharesLan": member.placement.shares_lan,
    }


def check_node(
    module: Module, settings: Mapping[str, Setting], hosts: Sequence[str], nat: bool = False
) -> None:
    """Refuse a broken `node` before anything starts, by rendering it with stand-in keys."""

    def stand_ins(generator: Generator | None) -> dict[str, str]:
        return dict.fromkeys(generator.public if generator else [], "0123456789abcdef")

    def member(index: int, name: str) -> Member:
        address = f"192.0.2.{index}"
        placement = Placement(address, () if nat and index > 1 else (address,), (4,), ())
        return Member(name, index, address, stand_ins(module.vpn.host_keys), placement)

    members = [member(index, name) for index, name in enumerate(hosts[:3], start=1)]
    stun = ["192.0.2.250:3478"] if nat else None
    render_nodes(module, settings, members, stand_ins(module.vpn.shared_keys), nat, stun)
