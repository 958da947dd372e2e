"""arrivals SEARCH STEP PORT...: the TCP bytes taken in on each port, over time.

It says "ready", and at TERM gives each port's timeline in JSON, from its first data until a
connection closes. It looks for that first data every SEARCH seconds.

Tools count whole blocks, and time their own idle start; the kernel does neither.
"""

from __future__ import annotations

# Their wrappers take longer to import than all else here.
import _signal as signal  # type: ignore[import-not-found]
import _socket as socket
import struct
import sys
import time

_NETLINK_SOCK_DIAG, _BY_FAMILY = 4, 20
_ONE, _ALL = 0x001, 0x301
_ESTABLISHED = 1
_TCP_INFO, _BYTES_RECEIVED_AT = 2, 128
_HEADER_BYTES, _ATTRIBUTES_AT = 16, 72
_GREETING_BYTES = 1000  # more than a tool says before its data

_kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)


def _ask(family: int, identity: bytes = b"") -> list[tuple[int, bytes, int]]:
    """Family, identity and bytes of that connection, or of all. Listing all costs far more."""
    wanted = (family, socket.IPPROTO_TCP, 1 << _TCP_INFO - 1, 1 << _ESTABLISHED, identity)
    body = struct.pack("=BBBxI48s", *wanted)
    header = (_HEADER_BYTES + len(body), _BY_FAMILY, _ONE if identity else _ALL)
    _kernel.send(struct.pack("=IHH8x", *header) + body)
    found: list[tuple[int, bytes, int]] = []
    while True:
        replies = _kernel.recv(2**15)
        while replies:
            length, kind = struct.unpack_from("=IH", replies)
            if kind != _BY_FAMILY:
                return found
            reply, replies = replies[_HEADER_BYTES:length], replies[length + -length % 4 :]
            if reply[1] == _ESTABLISHED:
                found.append((family, reply[4:52], _bytes_received(reply[_ATTRIBUTES_AT:])))
        if identity:
            return found


def _bytes_received(attributes: bytes) -> int:
    length, kind = struct.unpack_from("=HH", attributes)
    if kind == _TCP_INFO:
        return int(struct.unpack_from("=Q", attributes, 4 + _BYTES_RECEIVED_AT)[0])
    return _bytes_received(attributes[length + -length % 4 :])


def main() -> None:
    search, step, waiting = float(sys.argv[1]), float(sys.argv[2]), set(map(int, sys.argv[3:]))
    flowing: dict[int, list[tuple[int, bytes, int]]] = {}
    timelines: dict[int, list[list[float]]] = {}
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("ready", flush=True)
    began = time.monotonic()
    while not signal.sigtimedwait([signal.SIGTERM], search if waiting else step):
        found = _ask(socket.AF_INET) + _ask(socket.AF_INET6) if waiting else []
        for port in list(waiting):
            own = [each for each in found if int.from_bytes(each[1][:2], "big") == port]
            if any(size > _GREETING_BYTES for _, _, size in own):
                waiting.remove(port)
                flowing[port] = own
        for port, own in list(flowing.items()):
            sizes = [size for family, identity, _ in own for _, _, size in _ask(family, identity)]
            if len(sizes) < len(own):
                del flowing[port]
            else:
                point = [round(time.monotonic() - began, 4), sum(sizes)]
                timelines.setdefault(port, []).append(point)
    print(str({"timelines": {str(port): own for port, own in timelines.items()}}).replace("'", '"'))


if __name__ == "__main__":
    main()
