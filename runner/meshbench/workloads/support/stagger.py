"""Keeps one lab's burst of programs apart from the others', so that a start can be timed."""

import contextlib
from collections.abc import Callable
from typing import Protocol


class Turn(Protocol):
    """It lapses by itself, since a VPN that takes seconds is waiting and not working."""

    def renew(self) -> None: ...
    def release(self) -> None: ...


class _Alone:
    def renew(self) -> None:
        pass

    release = renew


Stagger = Callable[[], contextlib.AbstractContextManager[Turn]]

ALONE = _Alone()


def unstaggered() -> contextlib.AbstractContextManager[Turn]:
    return contextlib.nullcontext(ALONE)
