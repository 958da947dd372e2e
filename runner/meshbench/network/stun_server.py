"""stun_server ADDRESS,... UDP_PORT,... TCP_PORT,...: tells each caller where it is seen from.

Over UDP it answers STUN's binding requests, with RFC 5780's change of address and port, so VPNs
can use it too. Over TCP it sends a line. It is run as a file, with the standard library only.
"""

from __future__ import annotations

import contextlib
import select
import socket
import struct
import sys

_COOKIE = bytes.fromhex("2112a442")
_REQUEST, _SUCCESS = b"\0\1", 0x0101
_MAPPED, _CHANGE, _XOR_MAPPED, _OTHER = 0x0001, 0x0003, 0x0020, 0x802C
_NEW_ADDRESS, _NEW_PORT = 4, 2
_HEADER = 20


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _attribute(kind: int, place: tuple[str, int], mask: bytes = bytes(16)) -> bytes:
    packed = socket.inet_pton(_family(place[0]), place[0])
    address = bytes(byte ^ mask[n] for n, byte in enumerate(packed))
    port = place[1] ^ int.from_bytes(mask[:2], "big")
    return struct.pack("!HHxBH", kind, 4 + len(address), 1 + (len(address) > 4), port) + address


def _change_asked(request: bytes) -> int:
    at = _HEADER
    while at + 8 <= len(request):
        kind, length = struct.unpack_from("!HH", request, at)
        if kind == _CHANGE:
            return request[at + 7]
        at += 4 + length + -length % 4
    return 0


def _answer(own: tuple[str, int], sockets: dict[tuple[str, int], socket.socket]) -> None:
    request, caller = sockets[own].recvfrom(2000)
    if len(request) < _HEADER or request[:2] != _REQUEST or request[4:8] != _COOKIE:
        return
    addresses = [a for a, _ in sockets if a != own[0] and _family(a) == _family(own[0])]
    other = ([*addresses, own[0]][0], next(port for _, port in sockets if port != own[1]))
    change = _change_asked(request)
    if change & _NEW_ADDRESS and not addresses:
        return
    body = _attribute(_XOR_MAPPED, caller, request[4:_HEADER]) + _attribute(_MAPPED, caller)
    body += _attribute(_OTHER, other)
    origin = (other if change & _NEW_ADDRESS else own)[0], (other if change & _NEW_PORT else own)[1]
    header = struct.pack("!HH", _SUCCESS, len(body)) + request[4:_HEADER]
    sockets[origin].sendto(header + body, caller)


def main() -> None:
    addresses, udp_ports, tcp_ports = (each.split(",") for each in sys.argv[1:])
    sockets, listeners = {}, []
    for address in addresses:
        for port in map(int, udp_ports):
            sockets[address, port] = socket.socket(_family(address), socket.SOCK_DGRAM)
            sockets[address, port].bind((address, port))
        listeners += [
            socket.create_server((address, int(port)), family=_family(address))
            for port in tcp_ports
        ]
    places = {each: place for place, each in sockets.items()}
    print("ready", flush=True)
    while True:
        for ready in select.select([*places, *listeners], [], [])[0]:
            with contextlib.suppress(OSError):
                if ready in places:
                    _answer(places[ready], sockets)
                    continue
                connection, caller = ready.accept()
                with connection:
                    connection.sendall(f"{caller[0]}\n".encode())


if __name__ == "__main__":
    main()
