"""fetch serve|get ADDRESS PORT BYTES: one download on a fresh TCP connection.

The client prints the seconds from its first packet to the last byte, and the bytes that it got.
"""

from __future__ import annotations

import json
import os
import socket
import sys
import time

_BLOCK_BYTES = 2**20


def _serve(own: socket.socket, place: tuple[str, int], size: int) -> None:
    block = memoryview(os.urandom(min(size, _BLOCK_BYTES)))  # which no VPN can compress
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    own.bind(place)
    own.listen()
    with own.accept()[0] as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.recv(1)
        for sent in range(0, size, len(block)):
            connection.sendall(block[: size - sent])
        connection.recv(1)  # until the client has it all, and closes


def _get(own: socket.socket, place: tuple[str, int], size: int) -> None:
    buffer, received, began = bytearray(_BLOCK_BYTES), 0, time.monotonic()
    own.connect(place)
    own.sendall(b"?")
    while received < size:
        count = own.recv_into(buffer)
        if not count:
            break
        received += count
    print(json.dumps({"seconds": time.monotonic() - began, "bytes": received}))


def main() -> None:
    role, address, port, size = sys.argv[1:]
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as own:
        try:
            (_serve if role == "serve" else _get)(own, (address, int(port)), int(size))
        except OSError as error:
            sys.exit(f"the connection failed: {error}")


if __name__ == "__main__":
    main()
