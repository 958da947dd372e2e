"""udp_probe ADDRESS PORT SECONDS: succeeds if a datagram to that closed port is refused in time."""

from __future__ import annotations

import contextlib
import socket
import sys

_TRIES = 5  # a host sends few refusals in a second


def main() -> None:
    address, port, seconds = sys.argv[1:]
    caller = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    caller.connect((address, int(port)))
    caller.settimeout(float(seconds) / _TRIES)
    try:
        for _ in range(_TRIES):
            with contextlib.suppress(socket.timeout):
                caller.send(b"?")
                caller.recv(1)
    except ConnectionRefusedError:
        return
    sys.exit(1)


if __name__ == "__main__":
    main()
