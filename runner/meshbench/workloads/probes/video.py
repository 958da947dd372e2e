"""The two ends of a video stream, either side of librist's tools.

video feed PORT FILE PAYLOAD MBIT SECONDS: sends the file at a constant rate, looping if need be.
video count PORT PAYLOAD: counts what comes out, and how much of it is whole, until TERM.
"""

from __future__ import annotations

import json
import select
import signal
import socket
import sys
import time
from pathlib import Path

# RIST notices a loss only between packets that arrived, so these go before and after the video.
# They are MPEG-TS null packets, and are not counted.
_PADDING = b"\x47\x1f\xff\x10" + b"meshbench".ljust(184, b"\xff")
PADDING_PACKETS, _PADDING_SECONDS = 20, 0.005


def feed(port: int, file: str, payload: int, mbit: float, seconds: float) -> None:
    video = Path(file).read_bytes()
    pieces = len(video) // payload
    interval = payload * 8 / (mbit * 1e6)
    packets = max(1, round(seconds / interval))
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sender.connect(("127.0.0.1", port))

    def pad() -> None:
        for _ in range(PADDING_PACKETS):
            sender.send(_PADDING)
            time.sleep(_PADDING_SECONDS)

    pad()
    started = time.monotonic()
    for number in range(packets):
        offset = number % pieces * payload
        sender.send(video[offset : offset + payload])
        time.sleep(max(0.0, started + (number + 1) * interval - time.monotonic()))
    elapsed = time.monotonic() - started
    pad()
    print(json.dumps({"packets": packets, "bytes": packets * payload, "seconds": elapsed}))


def count(port: int, payload: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    receiver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**24)
    receiver.bind(("127.0.0.1", port))
    packets = size = whole = 0
    while True:
        if select.select([receiver], [], [], 0.02)[0]:
            datagram = receiver.recv(2**16)
            if datagram != _PADDING:
                packets, size = packets + 1, size + len(datagram)
                whole += len(datagram) == payload
        elif signal.SIGTERM in signal.sigpending():
            break
    print(json.dumps({"packets": packets, "bytes": size, "whole": whole}))


if __name__ == "__main__":
    if sys.argv[1] == "count":
        count(int(sys.argv[2]), int(sys.argv[3]))
    else:
        feed(int(sys.argv[2]), sys.argv[3], int(sys.argv[4]), *map(float, sys.argv[5:7]))
