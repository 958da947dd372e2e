"""Runs on a lab host, and prints each name that is looked up and each address that is sent to.

It is run as a file, so it imports the standard library only.
"""

import select
import socket
import sys

READY = "watching"

_EVERY_PROTOCOL = 0x0003
_IPV4, _IPV6 = 0x0800, 0x86DD
_ICMP, _IGMP, _HOP_BY_HOP, _ICMP6 = 1, 2, 0, 58
_ECHO, _ECHO6 = 8, 128
_DNS_HEADER = 12
_NO_SUCH_NAME = b"\x81\x83"


def destination(ether_type: int, packet: bytes) -> str | None:
    """Where a packet goes, unless it is the kernel's own: neighbours, groups, ICMP errors."""
    if ether_type == _IPV4 and len(packet) > 20:
        protocol, payload = packet[9], packet[(packet[0] & 0x0F) * 4 :]
        if protocol == _IGMP or (protocol == _ICMP and payload[:1] != bytes([_ECHO])):
            return None
        return socket.inet_ntop(socket.AF_INET, packet[16:20])
    if ether_type == _IPV6 and len(packet) > 40:
        if packet[6] == _HOP_BY_HOP or (packet[6] == _ICMP6 and packet[40] != _ECHO6):
            return None
        return socket.inet_ntop(socket.AF_INET6, packet[24:40])
    return None


def queried_name(query: bytes) -> str:
    labels = []
    position = _DNS_HEADER
    while position < len(query) and (length := query[position]):
        labels.append(query[position + 1 : position + 1 + length])
        position += 1 + length
    return b".".join(labels).lower().decode("latin-1").encode("unicode_escape").decode()


def main(interface: str) -> None:
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_EVERY_PROTOCOL))
    wire.bind((interface, _EVERY_PROTOCOL))
    # A lab host has no resolver configured, so its programs ask here.
    resolver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    resolver.bind(("127.0.0.1", 53))
    print(READY, flush=True)

    seen = set()
    while True:
        for source in select.select([wire, resolver], [], [])[0]:
            data, sender = source.recvfrom(512)
            if source is resolver:
                resolver.sendto(data[:2] + _NO_SUCH_NAME + data[4:], sender)
                contact: str | None = queried_name(data)
            else:
                outgoing = sender[2] == socket.PACKET_OUTGOING
                contact = destination(sender[1], data) if outgoing else None
            if contact and contact not in seen:
                seen.add(contact)
                print(contact, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
