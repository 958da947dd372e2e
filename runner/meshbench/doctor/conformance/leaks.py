"""Looks for a VPN's secrets in the places that others can read."""

from collections.abc import Iterable

from meshbench.catalog.declarations import NodeConfig, Vpn
from meshbench.system.scrubbing import Secrets


def find_leaks(
    secrets: Secrets, vpn: Vpn, nodes: Iterable[NodeConfig], logs: Iterable[str], version: str
) -> list[str]:
    rendered = "\n".join(node.model_dump_json() for node in nodes)
    texts = {
        "the declaration, which goes to the Nix store": vpn.model_dump_json(),
        "node's files or scripts, which go to the Nix store": rendered,
        "the log, which goes to results": "\n".join(logs),
        "the version, which goes to results": version,
    }
    published = [f"{name} is in a public file" for name in sorted(secrets.published)]
    return published + secrets.found_in(texts)
