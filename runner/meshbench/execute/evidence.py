"""Reads the counters around a trial, which the checks later hold against the tool's account."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from meshbench.model.records import Counters, Evidence, ImpairmentCounters, Traffic
from meshbench.model.settings import RecordT
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel, shell
from meshbench.vpn.contact import Endpoint
from meshbench.vpn.interfaces import LIST_INTERFACES, Interface, parse_interfaces

_READ_HOST = 'device=$1; shift; "$@" && tc -json -statistics qdisc show dev "$device" root'


@dataclass(frozen=True)
class _HostCounters:
    interfaces: dict[str, Interface]
    wire_bytes: int
    wire_packets: int
    device: Counters


@dataclass(frozen=True)
class Snapshot:
    hosts: dict[str, _HostCounters]
    underlay: list[Traffic]
    impairment: ImpairmentCounters


def take_snapshot(testbed: Testbed, ends: Sequence[Endpoint]) -> Snapshot:
    counters = in_parallel(_read_host, [end.host for end in ends])
    hosts = {end.name: each for end, each in zip(ends, counters, strict=True)}
    return Snapshot(hosts, testbed.traffic(), testbed.impairment_counters())


def evidence_between(before: Snapshot, after: Snapshot, ends: Sequence[Endpoint]) -> Evidence:
    tunnel, others, hosts = {}, [], before.hosts
    for end in ends:
        name = end.name
        then, now = before.hosts[name].interfaces, after.hosts[name].interfaces
        if end.interface in then and end.interface in now:
            tunnel[name] = minus(now[end.interface].counters, then[end.interface].counters)
        others += [
            f"interface {device} on {name}"
            for device, interface in (then | now).items()
            if interface.is_tunnel and device not in (end.interface, end.host.interface)
        ]
    earlier = {(pair.source, pair.target): pair for pair in before.underlay}
    # In a large mesh, the pairs that a trial has no part in would be most of its file.
    touched = [pair for pair in after.underlay if pair.source in hosts or pair.target in hosts]
    underlay = [minus(each, earlier.get((each.source, each.target))) for each in touched]
    devices = [minus(after.hosts[name].device, hosts[name].device) for name in hosts]
    return Evidence(
        devices=Counters(**{n: sum(getattr(d, n) for d in devices) for n in Counters.model_fields}),
        tunnel=tunnel,
        underlay=[pair for pair in underlay if pair.bytes],
        wire_bytes=sum(after.hosts[h].wire_bytes - before.hosts[h].wire_bytes for h in hosts),
        wire_packets=sum(after.hosts[h].wire_packets - before.hosts[h].wire_packets for h in hosts),
        impairment=minus(after.impairment, before.impairment),
        other_vpns=others,
    )


def _read_host(host: Host) -> _HostCounters:
    output = host.succeed(shell(_READ_HOST, host.interface, *LIST_INTERFACES))
    listing, _, qdiscs = output.partition("\n")
    interfaces = parse_interfaces(host, listing)
    device = interfaces[host.interface].counters
    # A qdisc counts each frame of an offload batch, with its headers; a virtual device does not.
    for qdisc in json.loads(qdiscs or "[]"):
        if qdisc["kind"] != "noqueue":
            return _HostCounters(interfaces, qdisc["bytes"], qdisc["packets"], device)
    return _HostCounters(interfaces, device.tx_bytes, device.tx_packets, device)


def minus(now: RecordT, then: RecordT | None) -> RecordT:
    if then is None:
        return now
    numbers = {name: value for name, value in now if not isinstance(value, str)}
    return now.model_copy(update={name: v - getattr(then, name) for name, v in numbers.items()})
