"""tcp_echo listen|call ADDRESS PORT BYTES: one long TCP connection, which echoes messages.

The caller says "ready" after the first echo, and then prints the time of one each second. It ends
when the connection breaks.
"""

from __future__ import annotations

import json
import socket
import sys
import time

_PAUSE_SECONDS, _ECHOES_PER_LINE = 0.2, 5


def _listen(place: tuple[str, int]) -> None:
    family = socket.AF_INET6 if ":" in place[0] else socket.AF_INET
    connection, _ = socket.create_server(place, family=family).accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while received := connection.recv(65536):
        connection.sendall(received)


def _call(place: tuple[str, int], size: int) -> None:
    connection = socket.create_connection(place)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    echoes, began = 0, 0.0
    while True:
        connection.sendall(bytes(size))
        if len(connection.recv(size, socket.MSG_WAITALL)) < size:
            raise ConnectionError("the other end closed it")
        if not echoes:
            began = time.monotonic()
            print("ready", flush=True)
        elif echoes % _ECHOES_PER_LINE == 0:
            print(json.dumps({"echo": round(time.monotonic() - began, 2)}), flush=True)
        echoes += 1
        time.sleep(_PAUSE_SECONDS)


def main() -> None:
    role, address, port, size = sys.argv[1:]
    try:
        _listen((address, int(port))) if role == "listen" else _call(
            (address, int(port)), int(size)
        )
    except OSError as error:
        sys.exit(f"the connection broke: {error}")


if __name__ == "__main__":
    main()
