"""netem's `duplicate` and `corrupt`, for the emulator.

Firewall rules pick the packets, so only those are copied here. Each copy is sent anew, with a mark
that takes it through the delay and the loss like any other.
"""

import contextlib
import random
import socket

from meshbench.network.nfqueue import PayloadQueues

DUPLICATE_QUEUE, CORRUPT_QUEUE = 1000, 1001
MARK = 177

_ETHERNET_HEADER, _SENDERS_MAC = 14, range(6, 12)
# By IP version: the header's size, and where it has the destination.
_HEADERS = {4: (20, slice(16, 20)), 6: (40, slice(24, 40))}
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}


class Tamperer:
    def __init__(self, rng: random.Random) -> None:
        self.queues = PayloadQueues([DUPLICATE_QUEUE, CORRUPT_QUEUE])
        self._rng = rng
        self._senders: dict[int, socket.socket] = {}

    def take(self) -> None:
        for queue, identity, packet in self.queues.read():
            if queue == DUPLICATE_QUEUE:
                self.queues.rule(queue, identity, passes=True)
                self._send(packet)
                continue
            # netem flips any bit of the frame. One in a header gets the frame thrown away.
            at, bit = divmod(self._rng.randrange(8 * (_ETHERNET_HEADER + len(packet))), 8)
            self.queues.rule(queue, identity, passes=at in _SENDERS_MAC)
            if (at := at - _ETHERNET_HEADER) >= _HEADERS[packet[0] >> 4][0]:
                self._send(packet[:at] + bytes([packet[at] ^ 1 << bit]) + packet[at + 1 :])

    def _send(self, packet: bytes) -> None:
        version = packet[0] >> 4
        if version not in self._senders:
            sender = socket.socket(_FAMILIES[version], socket.SOCK_RAW, socket.IPPROTO_RAW)
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, MARK)
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 64 << 20)
            sender.setblocking(False)
            self._senders[version] = sender
        destination = socket.inet_ntop(_FAMILIES[version], packet[_HEADERS[version][1]])
        with contextlib.suppress(OSError):  # the link is down, or its queue is full
            self._senders[version].sendto(packet, (destination, 0))
