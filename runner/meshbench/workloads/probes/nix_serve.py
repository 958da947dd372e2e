"""nix_serve.py SOCKET WORKERS STORE_PATH SECONDS: ends well once every worker serves that path.

nix-serve listens long before its workers have loaded Perl and Nix, and each opens the store at its
first request.
"""

import http.client
import socket
import sys
import time


def ask(path: str, url: str, deadline: float) -> socket.socket:
    """Without its last line, so that the worker that takes it stays occupied."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(max(0.1, deadline - time.monotonic()))
    connection.connect(path)
    connection.sendall(f"GET /{url} HTTP/1.0\r\n".encode())
    return connection


def answer(connection: socket.socket) -> http.client.HTTPResponse:
    with connection:
        connection.sendall(b"\r\n")
        response = http.client.HTTPResponse(connection)
        response.begin()
    if response.status != 200:
        sys.exit(f"it answered {response.status} {response.reason}")
    return response


def narinfo_from_all(path: str, workers: int, url: str, deadline: float) -> str:
    while True:
        try:
            held = [ask(path, url, deadline) for _ in range(workers)]
            # Connections are taken in order, so the last is answered once every worker holds one.
            return [answer(each).read() for each in reversed(held)][-1].decode()
        except (ConnectionError, FileNotFoundError):  # too early, or a worker tired of waiting
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def main(path: str, workers: str, store_path: str, seconds: str) -> None:
    deadline = time.monotonic() + float(seconds)
    url = f"{store_path.rpartition('/')[2][:32]}.narinfo"
    lines = narinfo_from_all(path, int(workers), url, deadline).splitlines()
    narinfo = dict(line.split(": ", 1) for line in lines if ": " in line)
    nar = answer(ask(path, narinfo["URL"], deadline))
    size = sum(map(len, iter(lambda: nar.read(2**20), b"")))
    if size != int(narinfo["NarSize"]):
        sys.exit(f"it sent {size} of a path's {narinfo['NarSize']} bytes")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, KeyError, ValueError, http.client.HTTPException) as error:
        sys.exit(f"it gave no usable answer: {error!r}")
