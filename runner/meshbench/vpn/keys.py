"""Runs a module's key generators on the hub. Keys then live in the runner's memory alone."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.declarations import Generator, NodeConfig
from meshbench.catalog.loading import Module
from meshbench.catalog.render import Folders
from meshbench.model.errors import HostError
from meshbench.system.host import Host, in_parallel, last_lines, shell
from meshbench.system.scrubbing import Secrets
from meshbench.system.transfer import fetch_files

_GENERATOR_SECONDS = 180

# With a network of its own, a generator can run a server on loopback, and can reach nobody.
_GENERATE = """
set -e
umask 077
mkdir -p "$out" "$out.work"
cd "$out.work"
if [ -n "$2" ]; then PATH=$2:$PATH; fi
exec unshare --net sh -c 'ip link set lo up && exec sh -c "$0"' "$1"
"""


@dataclass
class KeyFiles:
    public: dict[str, str] = field(default_factory=dict)
    secret: dict[str, bytes] = field(default_factory=dict, repr=False)


@dataclass
class Keys:
    shared: KeyFiles
    hosts: dict[str, KeyFiles]

    @cached_property
    def secrets(self) -> Secrets:
        owners = [self.shared, *self.hosts.values()]
        return Secrets(
            secret=[file for owner in owners for file in owner.secret.items()],
            public=[text for owner in owners for text in owner.public.values()],
        )


class KeyRing:
    """Keeps each VPN's keys for a run, since some take seconds to make."""

    def __init__(self) -> None:
        self._keys: dict[Hashable, Keys] = {}

    def get(self, choice: VpnChoice, module: Module, hosts: Sequence[Host]) -> Keys:
        # A generator may write into a key any address that it is told.
        scripts = [each.script for each in (module.vpn.shared_keys, module.vpn.host_keys) if each]
        are_told = any(re.search(r"\$\{?address\b", script) for script in scripts)
        told = [(host.name, host.index, host.address * are_told) for host in hosts]
        name = (choice.name, hosts[0].placement.reached_at, *told)
        if name not in self._keys:
            self._keys[name] = generate_keys(module, hosts, choice.bin_folder)
        return self._keys[name]


def deployed_secrets(
    module: Module, hosts: Sequence[Host], nodes: Mapping[str, NodeConfig]
) -> Secrets:
    """Clan made these keys. They are read from where each host's own scripts and files say."""
    names = module.vpn.host_keys.secret if module.vpn.host_keys else []

    def read(host: Host) -> list[tuple[str, bytes]]:
        paths = set(re.findall(r"/[\w./@+-]+", nodes[host.name].model_dump_json()))
        files = [file for file in map(PurePosixPath, sorted(paths)) if file.name in names]
        return [(file.name, host.run(["cat", str(file)]).stdout) for file in files]

    return Secrets(file for files in in_parallel(read, hosts) for file in files)


def generate_keys(module: Module, hosts: Sequence[Host], bin_folder: str | None) -> Keys:
    hub = hosts[0]
    root = PurePosixPath(Folders.of(module.name).state).with_name("keys")

    def generate(name: str, generator: Generator | None, out: str, /, **variables: str) -> KeyFiles:
        if generator is None:
            return KeyFiles()
        variables["out"] = str(root / out)
        variables |= zip(("hub_address", "hub_address6"), hub.placement.reached_at, strict=False)
        assignments = [f"{key}={value}" for key, value in variables.items()]
        command = ["env", *assignments, *shell(_GENERATE, generator.script, bin_folder or "")]
        done = hub.start(command, deadline=_GENERATOR_SECONDS).finish()
        if done.exit_status != 0:
            folders = [variables[each] for each in ("out", "shared") if each in variables]
            so_far = [file for folder in folders for file in _files_if_any(hub, folder).items()]
            said = last_lines(Secrets(so_far).scrubbed(done.stderr))
            raise HostError(f"{name}.script exited {done.exit_status}: {said}")
        return _declared(name, generator, fetch_files(hub, variables["out"]))

    def for_host(host: Host) -> KeyFiles:
        variables = {
            "shared": str(root / "shared"),
            "name": host.name,
            "index": str(host.index),
            "address": host.address,
            "is_hub": "true" if host is hub else "false",
        }
        return generate("hostKeys", module.vpn.host_keys, f"host-{host.name}", **variables)

    try:
        shared = generate("sharedKeys", module.vpn.shared_keys, "shared")
        own = in_parallel(for_host, hosts)
    finally:
        hub.run(["rm", "-rf", str(root)])
    return Keys(shared, {host.name: files for host, files in zip(hosts, own, strict=True)})


def _files_if_any(hub: Host, folder: str) -> dict[str, bytes]:
    try:
        return fetch_files(hub, folder)
    except HostError:
        return {}


def _declared(name: str, generator: Generator, written: Mapping[str, bytes]) -> KeyFiles:
    for file in (*generator.public, *generator.secret):
        if file not in written:
            raise HostError(f"{name}.script did not write $out/{file}")
    try:
        public = {file: written[file].decode() for file in generator.public}
    except UnicodeDecodeError as error:
        raise HostError(f"{name}.public: Nix reads only text; store files as base64") from error
    return KeyFiles(public, {file: written[file] for file in generator.secret})
