"""Saves figures on several cores while the caller does other work."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from meshbench_analysis.render.figures.style import STYLE

_MOST_PROCESSES = 4
_MOST_PIXELS = 8_000
# No dates, so that the same data gives the same files.
_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"pil_kwargs": {"compress_level": 3}},
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
}


@dataclass(frozen=True)
class Drawing:
    draw: Callable[[], Figure]
    files: Sequence[Path]  # the suffix sets the format
    dpi: int = 200


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    draw: Callable[[], Figure]
    words: str = ""  # in its place, on a page that shows it

    def drawing(self, file: Callable[[str], Path], folder: str = "figures") -> Drawing:
        return Drawing(self.draw, [file(f"{folder}/{self.name}{suffix}") for suffix in _OPTIONS])


@contextmanager
def rendering(drawings: Sequence[Drawing]) -> Iterator[None]:
    """The workers have fixed shares and no pool, so none outlives a killed parent for long."""
    count = 1
    if "fork" in multiprocessing.get_all_start_methods() and hasattr(os, "sched_getaffinity"):
        count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, 1 + len(drawings) // 3)
    own, *shares = (drawings[start::count] for start in range(count))
    workers = [
        multiprocessing.get_context("fork").Process(target=_save_quietly, args=(share,))
        for share in shares
    ]
    try:
        for worker in workers:
            worker.start()
        yield
        _save(own)
        for worker, share in zip(workers, shares, strict=True):
            worker.join()
            if worker.exitcode:
                _save(share)  # raises here what stopped the worker
    finally:
        for worker in workers:
            if worker.is_alive():
                worker.kill()
                worker.join()


def _save_quietly(drawings: Sequence[Drawing]) -> None:
    try:
        _save(drawings)
    except BaseException:
        os._exit(1)


def _save(drawings: Sequence[Drawing]) -> None:
    with styled():
        for drawing in drawings:
            figure = drawing.draw()
            dpi = min(drawing.dpi, _MOST_PIXELS / max(figure.get_size_inches()))
            for file in drawing.files:
                figure.savefig(file, dpi=dpi, **_OPTIONS[file.suffix])


@contextmanager
def styled() -> Iterator[None]:
    """The same look whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
