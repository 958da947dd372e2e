"""closure FOLDER SEED PATHS BYTES: writes a made-up closure as a binary cache; prints its root."""

from __future__ import annotations

import hashlib
import random
import struct
import sys
from pathlib import Path

_BASE32 = "0123456789abcdfghijklmnpqrsvwxyz"
# Real closures have many small paths and a few that hold most of the bytes.
_SIZE_SIGMA = 2.0
_FILE_BYTES = 256 * 1024


def _base32(digest: bytes) -> str:
    number = int.from_bytes(digest, "little")
    places = reversed(range((len(digest) * 8 + 4) // 5))
    return "".join(_BASE32[number >> 5 * place & 31] for place in places)


def _framed(*words: bytes) -> bytes:
    return b"".join(struct.pack("<Q", len(word)) + word + bytes(-len(word) % 8) for word in words)


def _archive(name: str, size: int, references: list[str]) -> bytes:
    """A folder of incompressible files, and one that names the references, as programs do."""
    files = [
        hashlib.shake_128(f"{name} {start}".encode()).digest(min(_FILE_BYTES, size - start))
        for start in range(0, size, _FILE_BYTES)
    ]
    files.append("".join(f"/nix/store/{reference}\n" for reference in references).encode())
    entries = [
        _framed(b"entry", b"(", b"name", b"%06d" % number, b"node")
        + _framed(b"(", b"type", b"regular", b"contents", content, b")", b")")
        for number, content in enumerate(files)
    ]
    opening = _framed(b"nix-archive-1", b"(", b"type", b"directory")
    return b"".join([opening, *entries, _framed(b")")])


def write_closure(folder: Path, seed: int, paths: int, total_bytes: int) -> str:
    rng = random.Random(seed)
    weights = [rng.lognormvariate(0, _SIZE_SIGMA) for _ in range(paths)]
    bytes_per_weight = total_bytes / sum(weights)
    (folder / "nar").mkdir(parents=True)
    (folder / "nix-cache-info").write_text("StoreDir: /nix/store\nWantMassQuery: 1\n")
    names: list[str] = []
    unreferenced: set[str] = set()
    for number, weight in enumerate(weights):
        # Early paths play the libraries that everything needs; the last one needs all the rest.
        chosen = {names[int(number * rng.random() ** 2)] for _ in range(min(number, 4))}
        references = sorted(chosen | unreferenced if number == paths - 1 else chosen)
        identity = f"{seed} {paths} {total_bytes} {number}".encode()
        digest = _base32(hashlib.sha256(identity).digest()[:20])
        name = f"{digest}-meshbench-{number}"
        archive = _archive(name, round(weight * bytes_per_weight), references)
        (folder / f"nar/{digest}.nar").write_bytes(archive)
        (folder / f"{digest}.narinfo").write_text(
            f"StorePath: /nix/store/{name}\nURL: nar/{digest}.nar\nCompression: none\n"
            f"NarHash: sha256:{_base32(hashlib.sha256(archive).digest())}\n"
            f"NarSize: {len(archive)}\nReferences: {' '.join(references)}\n"
        )
        names.append(name)
        unreferenced = unreferenced - chosen | {name}
    return f"/nix/store/{names[-1]}"


if __name__ == "__main__":
    print(write_closure(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])))
