"""idle_counter DEVICE PREFIX,...: counts the IP packets to and from those, until TERM."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import signal
import socket
import sys
import time

_EVERY_PROTOCOL = 3
_ADDRESSES = {0x0800: (12, 4), 0x86DD: (8, 16)}  # by EtherType: where they begin, and their size
_ICMP6, _NEIGHBOUR_DISCOVERY = 58, range(133, 138)


def _interrupt_once(*_: object) -> None:
    """TERM can come twice, and the second must not cut the result short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    device, listed = sys.argv[1:]
    prefixes = list(map(ipaddress.ip_network, listed.split(",")))
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    wire.bind((device, _EVERY_PROTOCOL))
    signal.signal(signal.SIGTERM, _interrupt_once)
    head, packets, total, began = bytearray(41), 0, 0, time.monotonic()
    with contextlib.suppress(KeyboardInterrupt):
        print("ready", flush=True)
        while True:
            size, (_, kind, direction, *_) = wire.recvfrom_into(head, 0, socket.MSG_TRUNC)
            if kind not in _ADDRESSES:
                continue
            start, length = _ADDRESSES[kind]
            start += length * (direction == socket.PACKET_OUTGOING)
            far = ipaddress.ip_address(bytes(head[start : start + length]))
            is_kernels = far.version == 6 and head[6] == _ICMP6 and head[40] in _NEIGHBOUR_DISCOVERY
            if not is_kernels and any(far in prefix for prefix in prefixes):
                packets, total = packets + 1, total + size
    print(json.dumps({"seconds": time.monotonic() - began, "packets": packets, "bytes": total}))


if __name__ == "__main__":
    main()
