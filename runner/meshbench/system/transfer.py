"""Moves files to and from a host through its standard streams, so that none is kept here."""

import io
import tarfile
from collections.abc import Mapping

from meshbench.model.errors import HostError
from meshbench.system.host import Host, last_lines, shell


def send_files(host: Host, folder: str, files: Mapping[str, tuple[bytes, int]]) -> None:
    """`files` maps a path inside `folder` to its content and mode."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, (content, mode) in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), mode
            archive.addfile(entry, io.BytesIO(content))
    unpack = shell('mkdir -p "$1" && tar -x -m -f - -C "$1"', folder)
    host.succeed(unpack, stdin=buffer.getvalue())


def fetch_files(host: Host, folder: str) -> dict[str, bytes]:
    done = host.run(["tar", "-c", "-f", "-", "-C", folder, "."])
    if done.returncode != 0:
        said = last_lines(done.stderr.decode(errors="replace"))
        raise HostError(f"{host.name}: cannot read {folder}: {said}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        return {
            entry.name.removeprefix("./"): file.read()
            for entry in archive
            if entry.isfile() and (file := archive.extractfile(entry))
        }
