"""Which real hosts a run uses: those of --host, or else those with an address in machines/."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from meshbench.catalog.declarations import Machine
from meshbench.catalog.loading import NAME_RULE, is_valid_name
from meshbench.model.errors import BadInputError
from meshbench.model.network import MAX_HOSTS

# Neither may start with a hyphen, which ssh would take for an option.
_USER = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}")
_ADDRESS = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*")
_FORM = "Write NAME=[USER@]ADDRESS, as in lom=root@192.0.2.1."


@dataclass(frozen=True)
class Target:
    name: str
    index: int
    address: str  # whatever ssh can reach: an IP address, a host name or an alias
    user: str | None = None  # None leaves it to the user's ssh configuration
    machine: Machine | None = None  # what machines/ says about a host of this name

    @property
    def destination(self) -> str:
        return f"{self.user}@{self.address}" if self.user else self.address


def parse_hosts(specs: Sequence[str], machines: Mapping[str, Machine]) -> list[Target]:
    """The hosts in ring order. None means the lab."""
    if not specs:
        return _declared(machines)
    targets = [_parse(spec, index, machines) for index, spec in enumerate(specs, start=1)]
    if not 2 <= len(targets) <= MAX_HOSTS:
        raise BadInputError(
            f"A mesh needs 2 to {MAX_HOSTS} hosts, and --host names {len(targets)}. "
            "Give --host once for each."
        )
    _refuse_repeats("--host: the name", [target.name for target in targets])
    _refuse_repeats("--host: the address", [target.address.lower() for target in targets])
    if all(target.machine for target in targets):
        # A deployed VPN has these numbers in its overlay addresses.
        targets = [replace(target, index=machines[target.name].index) for target in targets]
    return sorted(targets, key=lambda target: target.index)


def _parse(spec: str, index: int, machines: Mapping[str, Machine]) -> Target:
    name, equals, destination = (part.strip() for part in spec.partition("="))
    user, at, address = destination.rpartition("@")
    name = name.lower()
    if not equals or not address:
        raise BadInputError(f"--host {spec!r}: {_FORM}")
    if not is_valid_name(name):
        raise BadInputError(f"--host {spec!r}: {name!r} cannot be a name. Use {NAME_RULE}.")
    if at and not _USER.fullmatch(user):
        raise BadInputError(f"--host {spec!r}: {user!r} is not a user name. {_FORM}")
    if not _ADDRESS.fullmatch(address):
        raise BadInputError(
            f"--host {spec!r}: {address!r} is not an address or a host name. {_FORM} "
            "A port or a jump host goes in ~/.ssh/config, under an alias that you give here."
        )
    return Target(name, index, address, user or None, machines.get(name))


def _declared(machines: Mapping[str, Machine]) -> list[Target]:
    targets = [
        Target(name, machine.index, machine.address, machine.ssh_user, machine)
        for name, machine in machines.items()
        if machine.address
    ]
    if targets and len(targets) < len(machines):
        lacking = [f"machines/{name}/machine.nix" for name, m in machines.items() if not m.address]
        raise BadInputError(
            f"There is no address in {', '.join(lacking)}, but {targets[0].name} has one. "
            "Give every machine an address, or none of them to use the lab."
        )
    _refuse_repeats("machines/: the address", [target.address for target in targets])
    return targets


def _refuse_repeats(what: str, values: Sequence[str]) -> None:
    for value in values:
        if values.count(value) > 1:
            raise BadInputError(f"{what} {value} is given twice. Each host needs its own.")
