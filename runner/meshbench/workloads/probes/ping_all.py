"""ping_all DEVICE PEER...: pings every peer through DEVICE until each has answered once.

It says "ready", and at its end when each first answered. One process for all peers: a ping for
each would cost a large mesh more than its VPN does.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import struct
import sys
import time

_LEAST_INTERVAL_SECONDS, _SECONDS_PER_PEER = 0.02, 0.005


def _request(version: int) -> bytes:
    kind, identifier = (128 if version == 6 else 8), os.getpid() & 0x7FFF
    # For IPv6, the kernel fills in the checksum.
    return struct.pack("!BBHHH", kind, 0, ~((kind << 8) + identifier) & 0xFFFF, identifier, 0)


def _call(device: str, peers: list[str], answers: dict[str, float]) -> None:
    version = 6 if ":" in peers[0] else 4
    family, protocol = (socket.AF_INET6, 58) if version == 6 else (socket.AF_INET, 1)
    caller = socket.socket(family, socket.SOCK_RAW, protocol)
    caller.setblocking(False)
    request, began, due = _request(version), time.monotonic(), 0.0
    print("ready", flush=True)
    while missing := [peer for peer in peers if peer not in answers]:
        if (now := time.monotonic()) >= due:
            due = now + max(_LEAST_INTERVAL_SECONDS, _SECONDS_PER_PEER * len(peers))
            with contextlib.suppress(OSError):  # until the device is there
                caller.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
                for peer in missing:
                    with contextlib.suppress(OSError):
                        caller.sendto(request, (peer, 0))
        if select.select([caller], [], [], due - now)[0]:
            packet, (sender, *_) = caller.recvfrom(200)
            reply = packet if version == 6 else packet[4 * (packet[0] & 15) :]
            if reply[0] in (0, 129) and reply[4:6] == request[4:6] and sender in missing:
                answers[sender] = time.monotonic() - began


def _interrupt_once(*_: object) -> None:
    """TERM can come twice, and the second must not cut the result short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    device, *peers = sys.argv[1:]
    answers: dict[str, float] = {}
    signal.signal(signal.SIGTERM, _interrupt_once)
    with contextlib.suppress(KeyboardInterrupt):
        _call(device, peers, answers)
    print(json.dumps({"peers": len(peers), "answers": list(answers.values())}))


if __name__ == "__main__":
    main()
