"""path_meter TUNNEL PEER BYTES INTERVAL UNDERLAY HUB,... PEER,...: pings a peer over a tunnel.

It says "ready", and then prints stretches of time until TERM: the replies in each, and the bytes
in large packets that the underlay carried from and to the hub's prefixes, and from the peer's.
Small packets are left out, since those are the VPN's own talk.
"""

from __future__ import annotations

import contextlib
import ipaddress
import json
import os
import select
import signal
import socket
import struct
import sys
import time
from functools import lru_cache

_TICK_SECONDS, _LONGEST_STRETCH = 0.1, 1.0
# Some VPNs work hard at each packet for a peer that they have not found yet.
_EAGER_SECONDS, _PATIENT_INTERVAL_SECONDS = 2.0, 0.1
_LARGE_BYTES = 400
_EVERY_PROTOCOL = 3
_ADDRESSES = {0x0800: (12, 4), 0x86DD: (8, 16)}  # by EtherType: where they begin, and their size
_COUNTS = ("replies", "from_hub", "to_hub", "from_peer")


def _request(version: int, size: int) -> bytes:
    rest = struct.pack("!HH", os.getpid() & 0x7FFF, 0) + os.urandom(size - size % 2)
    if version == 6:  # the kernel fills in the checksum
        return b"\x80\0\0\0" + rest
    total = 0x0800 + sum(struct.unpack(f"!{len(rest) // 2}H", rest))
    return struct.pack("!HH", 0x0800, -total % 0xFFFF) + rest


@lru_cache(maxsize=1024)
def _is_among(address: bytes, prefixes: str) -> bool:
    found = ipaddress.ip_address(address)
    return any(found in ipaddress.ip_network(each) for each in prefixes.split(","))


def _count_wire(wire: socket.socket, tick: dict[str, float], hub: str, peer: str) -> None:
    head = bytearray(40)
    size, (_, kind, direction, *_) = wire.recvfrom_into(head, 0, socket.MSG_TRUNC)
    if size < _LARGE_BYTES or kind not in _ADDRESSES:
        return
    start, length = _ADDRESSES[kind]
    is_sent = direction == socket.PACKET_OUTGOING
    far = bytes(head[start + is_sent * length :][:length])
    if _is_among(far, hub):
        tick["to_hub" if is_sent else "from_hub"] += size
    elif not is_sent and _is_among(far, peer):
        tick["from_peer"] += size


def _join(stretch: dict[str, float], tick: dict[str, float]) -> dict[str, float]:
    """Ticks that are alike make one stretch, which is printed when it ends."""
    if stretch and all(bool(stretch[name]) == bool(tick[name]) for name in _COUNTS):
        sums = {name: stretch[name] + tick[name] for name in _COUNTS}
        tick = {**tick, **sums, "since": stretch["since"], "first": stretch["first"]}
    elif stretch:
        print(json.dumps(stretch), flush=True)
    ends_a_silence = tick["replies"] and stretch and not stretch["replies"]
    if tick["until"] - tick["since"] < _LONGEST_STRETCH and not ends_a_silence:
        return tick
    print(json.dumps(tick), flush=True)
    return {}


def main() -> None:
    tunnel, peer, size, interval, underlay, hub_prefixes, peer_prefixes = sys.argv[1:]
    version = 6 if ":" in peer else 4
    family, protocol = (socket.AF_INET6, 58) if version == 6 else (socket.AF_INET, 1)
    caller = socket.socket(family, socket.SOCK_RAW, protocol)
    caller.setblocking(False)
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    wire.bind((underlay, _EVERY_PROTOCOL))
    stopped: list[object] = []
    signal.signal(signal.SIGTERM, lambda *_: stopped.append(True))
    request, began, now, due = _request(version, int(size)), time.monotonic(), 0.0, 0.0
    stretch: dict[str, float] = {}
    is_answered = False
    print("ready", flush=True)
    while not stopped:
        tick = {"since": now, "until": now, "first": 0, "last": 0, **dict.fromkeys(_COUNTS, 0)}
        while now < tick["since"] + _TICK_SECONDS:
            if now >= due:
                is_eager = is_answered or now < _EAGER_SECONDS
                due = now + (float(interval) if is_eager else _PATIENT_INTERVAL_SECONDS)
                with contextlib.suppress(OSError):  # no device or route, for the moment
                    # Each time, since some VPNs make their device anew.
                    caller.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, tunnel.encode())
                    caller.sendto(request, (peer, 0))
            ready = select.select([caller, wire], [], [], due - now)[0]
            now = round(time.monotonic() - began, 4)
            with contextlib.suppress(OSError):  # a device that is down, or an ICMP error
                if wire in ready:
                    _count_wire(wire, tick, hub_prefixes, peer_prefixes)
                elif ready:
                    packet = caller.recv(65535)
                    reply = packet if version == 6 else packet[4 * (packet[0] & 15) :]
                    if reply[0] in (0, 129) and reply[4:] == request[4:]:
                        tick.update(first=tick["first"] or now, last=now)
                        tick["replies"] += 1
                        is_answered = True
        stretch = _join(stretch, {**tick, "until": now})
    if stretch:
        print(json.dumps(stretch), flush=True)


if __name__ == "__main__":
    main()
