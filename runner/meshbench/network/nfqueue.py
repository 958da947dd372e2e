"""The kernel's netfilter queues, as far as the emulator needs them: arrivals and verdicts."""

import ctypes
import os
import socket
import struct
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

# From linux/netlink.h, linux/netfilter.h and linux/netfilter/nfnetlink_queue.h.
_NETLINK_NETFILTER = 12
_SOL_NETLINK, _NETLINK_NO_ENOBUFS = 270, 5
_SO_TIMESTAMP, _SO_RCVBUFFORCE = 29, 33
_REQUEST, _ACK = 1, 4
_PACKET, _VERDICT, _CONFIG, _VERDICT_BATCH = 0x300, 0x301, 0x302, 0x303
_VERDICT_HEADER, _TIMESTAMP, _PAYLOAD = 2, 4, 10
_CFG_COMMAND, _CFG_PARAMS, _CFG_MAXLEN, _CFG_MASK, _CFG_FLAGS = 1, 2, 3, 4, 5
_BIND, _COPY_META, _COPY_PACKET, _FLAG_GSO = 1, 1, 2, 4
_DROP, _ACCEPT = 0, 1
_DONTWAIT = int(socket.MSG_DONTWAIT)

BURST = 64  # packets in one system call
_OLDEST_STAMP = 10.0  # seconds; beyond that, the clock has been set

# How much of a message is read, and where it has its type, its queue's low byte, and the id that
# opens its first attribute. The attributes ahead of the timestamp vary.
_HEAD, _KIND_AT, _QUEUE_AT, _ID_AT, _OTHERS_AT = 112, 4, 19, 24, 32
_STAMP = struct.Struct("!4xQQ")
_IS_PACKET, _IS_STAMP = struct.pack("=H", _PACKET), struct.pack("=HH", _STAMP.size, _TIMESTAMP)
_IOVEC, _MMSGHDR = struct.Struct("PN"), struct.Struct("PIPNPNi0PI0P")


class Burst:
    """Packets that were read at once, by their position. Only what is asked for is decoded."""

    def __init__(self, heads: bytes) -> None:
        self.queues = heads[_QUEUE_AT::_HEAD]
        self._heads = heads
        self.read_at = time.monotonic()
        self._epoch = self.read_at - time.time()

    def identity(self, position: int) -> bytes:
        start = position * _HEAD + _ID_AT
        return self._heads[start : start + 4]

    def arrival(self, position: int) -> float:
        """When the kernel queued it, by `time.monotonic`. If it does not say, when it was read."""
        start = position * _HEAD
        found = self._heads.rfind(_IS_STAMP, start + _OTHERS_AT, start + _HEAD - _STAMP.size + 4)
        if found < 0:
            return self.read_at
        seconds, microseconds = _STAMP.unpack_from(self._heads, found)
        stamp: float = self._epoch + seconds + microseconds / 1e6
        return stamp if self.read_at - _OLDEST_STAMP < stamp < self.read_at else self.read_at


class Queues:
    def __init__(self, count: int, batches: bool, capacity: int) -> None:
        self.socket = _open()
        # The kernel stamps packets only while some socket asks for that.
        self._stamping = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._stamping.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        for queue in range(count):
            _bind(self.socket, queue, _COPY_META, batches, capacity)
        # By queue, whole messages but for their last four bytes, the packet id.
        self.accept = [_verdict(_VERDICT, queue, _ACCEPT) for queue in range(count)]
        self.accept_up_to = [_verdict(_VERDICT_BATCH, queue, _ACCEPT) for queue in range(count)]
        self.drop = [_verdict(_VERDICT, queue, _DROP) for queue in range(count)]

        # Each packet is a message of its own, and Python has no recvmmsg to read many at once.
        self._recvmmsg = ctypes.CDLL(None).recvmmsg
        self._heads = ctypes.create_string_buffer(BURST * _HEAD)
        self._filled = memoryview(self._heads).cast("B")
        self._vectors = ctypes.create_string_buffer(BURST * _IOVEC.size)
        self._messages = ctypes.create_string_buffer(BURST * _MMSGHDR.size)
        for slot in range(BURST):
            head = ctypes.addressof(self._heads) + slot * _HEAD
            vector = ctypes.addressof(self._vectors) + slot * _IOVEC.size
            _IOVEC.pack_into(self._vectors, slot * _IOVEC.size, head, _HEAD)
            _MMSGHDR.pack_into(self._messages, slot * _MMSGHDR.size, 0, 0, vector, 1, 0, 0, 0, 0)

    def read(self) -> Burst:
        """Up to BURST waiting packets."""
        count = max(0, self._recvmmsg(self.socket.fileno(), self._messages, BURST, _DONTWAIT, None))
        heads = bytes(self._filled[: count * _HEAD])
        # Or a shorter message would inherit the timestamp of the last one in its place.
        self._filled[: len(heads)] = bytes(len(heads))
        kinds = heads[_KIND_AT::_HEAD], heads[_KIND_AT + 1 :: _HEAD]
        if kinds != (_IS_PACKET[:1] * count, _IS_PACKET[1:] * count):
            messages = (heads[start : start + _HEAD] for start in range(0, len(heads), _HEAD))
            heads = b"".join(each for each in messages if each.startswith(_IS_PACKET, _KIND_AT))
        return Burst(heads)

    @staticmethod
    def overflow_drops() -> int:
        table = Path("/proc/net/netfilter/nfnetlink_queue").read_text()
        return sum(int(row[5]) + int(row[6]) for row in map(str.split, table.splitlines()))


class PayloadQueues:
    """For the few packets whose contents are needed."""

    def __init__(self, queues: Sequence[int]) -> None:
        self.socket = _open()
        for queue in queues:
            _bind(self.socket, queue, _COPY_PACKET, batches=False, capacity=10_000)

    def read(self) -> Iterator[tuple[int, bytes, bytes]]:
        """The queue, the id and the bytes of up to BURST waiting packets."""
        for _ in range(BURST):
            try:
                message = self.socket.recv(70_000, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            at = _OTHERS_AT
            while message.startswith(_IS_PACKET, _KIND_AT) and at < len(message):
                length, kind = struct.unpack_from("=HH", message, at)
                if kind == _PAYLOAD:
                    queue = int.from_bytes(message[_QUEUE_AT - 1 : _QUEUE_AT + 1])
                    yield queue, message[_ID_AT : _ID_AT + 4], message[at + 4 : at + length]
                at += length + -length % 4

    def rule(self, queue: int, identity: bytes, passes: bool) -> None:
        self.socket.send(_verdict(_VERDICT, queue, _ACCEPT if passes else _DROP) + identity)


def _open() -> socket.socket:
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER)
    link.bind((0, 0))
    link.setsockopt(_SOL_NETLINK, _NETLINK_NO_ENOBUFS, 1)
    try:
        link.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 64 << 20)
    except PermissionError:  # in a user namespace
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 20)
    return link


def _bind(link: socket.socket, queue: int, copy: int, batches: bool, capacity: int) -> None:
    attributes = (
        _attribute(_CFG_COMMAND, struct.pack("!BxH", _BIND, 0))
        + _attribute(_CFG_PARAMS, struct.pack("!IB", 0, copy))
        + _attribute(_CFG_MAXLEN, struct.pack("!I", capacity))
        # Without this flag the kernel splits an offload batch into its wire packets.
        + _attribute(_CFG_MASK, struct.pack("!I", _FLAG_GSO))
        + _attribute(_CFG_FLAGS, struct.pack("!I", _FLAG_GSO if batches else 0))
    )
    link.send(_message(_CONFIG, _REQUEST | _ACK, queue, attributes))
    (status,) = struct.unpack_from("=i", link.recv(4096), 16)
    if status:
        raise OSError(-status, os.strerror(-status))


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def _message(kind: int, flags: int, queue: int, attributes: bytes) -> bytes:
    body = struct.pack("!BBH", socket.AF_UNSPEC, 0, queue) + attributes
    return struct.pack("=IHHII", 16 + len(body), kind, flags, 0, 0) + body


def _verdict(kind: int, queue: int, verdict: int) -> bytes:
    header = _attribute(_VERDICT_HEADER, struct.pack("!II", verdict, 0))
    return _message(kind, _REQUEST, queue, header)[:-4]
