"""nat_probe SECONDS OWN_PORT ADDRESS,... UDP_PORT,... TCP_PORT,...: what lies on the way there?

It asks stun_server, gives each answer SECONDS to come, and prints what came back as JSON.
It is run as a file, with the standard library only.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_COOKIE = bytes.fromhex("2112a442")
_NEW_ADDRESS, _NEW_PORT = 4, 2
_IP_RECVTTL = 12
_TRIES = 12  # within the time given, so that loss does not pass for filtering


def _ask(caller: socket.socket, server: tuple[str, int], seconds: float, change: int = 0) -> Any:
    """The address and port that the server saw, and the TTL of its answer; or None."""
    identity = _COOKIE + os.urandom(12)
    request = struct.pack("!HH16sHHI", 1, 8, identity, 3, 4, change)
    for _ in range(_TRIES):
        with contextlib.suppress(OSError):
            caller.sendto(request, server)
        due = time.monotonic() + seconds / _TRIES
        while select.select([caller], [], [], max(0, due - time.monotonic()))[0]:
            answer, control, *_ = caller.recvmsg(200, 64)
            if answer[4:20] == identity:
                size = answer[23] - 4
                packed = bytes(answer[28 + n] ^ identity[n] for n in range(size))
                port = int.from_bytes(answer[26:28], "big") ^ int.from_bytes(_COOKIE[:2], "big")
                ttl = int.from_bytes(control[0][2], sys.byteorder)
                return [socket.inet_ntop(caller.family, packed), port, ttl]
    return None


def _caller(address: str, port: int = 0) -> socket.socket:
    if ":" in address:
        caller = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        caller.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVHOPLIMIT, 1)
    else:
        caller = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        caller.setsockopt(socket.IPPROTO_IP, _IP_RECVTTL, 1)
    caller.bind(("", port))
    return caller


def _mappings(servers: list[tuple[str, int]], own_port: int, seconds: float) -> list[Any]:
    with _caller(servers[0][0], own_port) as caller:
        first = _ask(caller, servers[0], seconds)
        return [first, *(_ask(caller, server, seconds) for server in servers[1:])] if first else []


def _is_answered(server: tuple[str, int], seconds: float, change: int = 0) -> bool:
    """From a port of its own, which has opened the gateway to nobody else."""
    with contextlib.suppress(OSError), _caller(server[0]) as caller:
        return _ask(caller, server, seconds, change) is not None
    return False


def _connect(server: tuple[str, int], seconds: float) -> str:
    with contextlib.suppress(OSError), socket.create_connection(server, seconds) as connection:
        return connection.recv(100).decode().strip()
    return ""


def main() -> None:
    seconds, own_port = float(sys.argv[1]), int(sys.argv[2])
    every, udp_ports, tcp_ports = (each.split(",") for each in sys.argv[3:])
    addresses = [each for each in every if (":" in each) == (":" in every[0])]
    servers = [(address, int(port)) for address in addresses for port in udp_ports]
    others = [(each, servers[0][1]) for each in every if each not in addresses][:1]
    with ThreadPoolExecutor(max_workers=32) as pool:
        mappings = pool.submit(_mappings, servers, own_port, seconds)
        new_port = pool.submit(_is_answered, servers[0], seconds, _NEW_PORT)
        new_address = pool.submit(_is_answered, servers[0], seconds, _NEW_ADDRESS | _NEW_PORT)
        other_family = [pool.submit(_is_answered, other, seconds) for other in others]
        tcp = {port: pool.submit(_connect, (every[0], int(port)), seconds) for port in tcp_ports}
    found = {
        "mappings": [each for each in mappings.result() if each],
        "from_new_port": new_port.result(),
        "from_new_address": new_address.result() if len(addresses) > 1 else None,
        "other_family": any(each.result() for each in other_family),
        "tcp": {port: each.result() for port, each in tcp.items()},
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
