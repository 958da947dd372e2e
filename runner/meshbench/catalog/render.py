"""Evaluates a VPN's `node` for each host."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from meshbench.catalog import nix
from meshbench.catalog.declarations import Generator, NodeConfig
from meshbench.catalog.loading import Module
from meshbench.model.settings import Setting


@dataclass(frozen=True)
class Member:
    name: str
    index: int
    address: str
    public: dict[str, str]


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
) -> dict[str, NodeConfig]:
    folders = Folders.of(module.name)
    secrets = module.vpn.host_keys.secret if module.vpn.host_keys else []
    common = {
        "kind": "node",
        "file": str(module.file),
        "hosts": [asdict(member) for member in members],
        "shared": dict(shared),
        "settings": dict(settings),
        "relayed": relayed,
        "dirs": {"config": folders.config, "state": folders.state},
        "secrets": {name: f"{folders.secrets}/{name}" for name in secrets},
    }
    queries = [{**common, "host": member.name} for member in members]
    return {
        member.name: nix.validate(query, NodeConfig, answer)
        for member, query, answer in zip(members, queries, nix.evaluate(queries), strict=True)
    }


def check_node(module: Module, settings: Mapping[str, Setting], hosts: Sequence[str]) -> None:
    """Refuse a broken `node` before anything starts, by rendering it with stand-in keys."""

    def stand_ins(generator: Generator | None) -> dict[str, str]:
        return dict.fromkeys(generator.public if generator else [], "0123456789abcdef")

    members = [
        Member(name, index, f"192.0.2.{index}", stand_ins(module.vpn.host_keys))
        for index, name in enumerate(hosts[:3], start=1)
    ]
    render_nodes(module, settings, members, stand_ins(module.vpn.shared_keys))
