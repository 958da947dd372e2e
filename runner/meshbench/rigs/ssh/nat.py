"""Finds out whether real hosts are behind NAT, and behind which kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from meshbench.model.access import HOME, PUBLIC, Access, Behaviour
from meshbench.model.errors import HostError
from meshbench.network.beacon import Beacon
from meshbench.rigs.ssh.connection import SshHost
from meshbench.system.host import Host, Placement, in_parallel

_UDP_PORTS, _TCP_PORT, _WEB_PORT = (5298, 5299), 5299, 443
_PROBE_SECONDS = 3.0


@dataclass(frozen=True)
class FoundNat:
    beacon: Beacon
    accesses: list[Access]


def find_nat(hosts: Sequence[SshHost]) -> FoundNat | None:
    """Places each host. None if no member's address is translated on its way to the hub."""
    hub, *members = hosts
    answered = in_parallel(lambda member: _answers(hub, member.address), members)
    if all(answered):
        return None
    try:
        public, seen = _first_answers(hub, members)
    except HostError as error:
        silent = ", ".join(
            each.name for each, yes in zip(members, answered, strict=True) if not yes
        )
        raise HostError(
            f"it gets no answer to pings from {silent}, and cannot tell whether NAT is why "
            f"({error}). Let the hosts reach each other, by ICMP too. For hosts behind NAT, "
            f"install python3 and open ports {_UDP_PORTS[0]} and {_UDP_PORTS[1]} on this one."
        ) from error
    if all(each.address == found.address for each, found in zip(members, seen, strict=True)):
        return None
    hub.place(Placement(hub.address, (public,), (4,), (public, hub.address)))
    for member, found in zip(members, seen, strict=True):
        reached_at = (member.address,) if found.address == member.address else ()
        member.place(Placement(member.address, reached_at, (4,), (found.address, member.address)))
    accesses = [_kind(member, found) for member, found in zip(members, seen, strict=True)]
    return FoundNat(Beacon(hub, [hub.address], _UDP_PORTS, [_TCP_PORT], [public]), accesses)


def observe(beacon: Beacon, host: Host, seconds: float = 0.0) -> Behaviour:
    """Without what the hosts' own firewalls decide."""
    seen = beacon.observe(host, _PROBE_SECONDS + seconds)
    filtering = None if seen.mapping == "none" else seen.filtering
    return seen.model_copy(update={"tcp_ports": {}, "filtering": filtering})


def _answers(hub: Host, address: str) -> bool:
    return hub.run(["ping", "-n", "-c", "1", "-i", "0.2", "-w", "5", address]).returncode == 0


def _first_answers(hub: SshHost, members: Sequence[Host]) -> tuple[str, list[Behaviour]]:
    """In a cloud, the hub is reached at the address that it was named by, and not at its own."""
    named = [each for each in (hub.login.address, hub.target.address) if _is_ipv4(each)]
    # The web's port only if nothing else passes, since something may be using it.
    for tcp_port in (_TCP_PORT, _WEB_PORT):
        for public in dict.fromkeys([hub.address, *named]):
            seen = _observe_all(
                Beacon(hub, [hub.address], _UDP_PORTS, [tcp_port], [public]), members
            )
            if all(each.address for each in seen):
                return public, seen
    raise HostError("not every host reaches this one")


def _observe_all(beacon: Beacon, members: Sequence[Host]) -> list[Behaviour]:
    try:
        return in_parallel(lambda member: observe(beacon, member), members)
    finally:
        beacon.close()


def _is_ipv4(text: str) -> bool:
    try:
        return ip_address(text).version == 4
    except ValueError:
        return False


def _kind(member: Host, seen: Behaviour) -> Access:
    """One public address cannot tell a full cone from a restricted one, nor show a carrier."""
    if not seen.udp:
        return Access(
            name="udp-blocked", mapping="cone", filtering="port", only_tcp_ports=(80, 443)
        )
    if seen.address == member.address:
        return Access(name=PUBLIC)
    if seen.mapping == "symmetric":
        return Access(name="symmetric", mapping="symmetric", filtering="port")
    if seen.filtering == "port":
        return Access(name=HOME, mapping="cone", filtering="port")
    return Access(name="open-cone", mapping="cone", filtering="address")
