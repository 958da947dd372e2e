"""The one parser of netem's words: the part of `tc netem` that both back ends implement."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from meshbench.model.impairment import DISTRIBUTIONS, BurstLoss, Chance, Impairment
from meshbench.model.tc_line import is_tc_line, netem_words

_NUMBER = r"(\d{1,12}(?:\.\d*)?|\.\d+)"
_TIME_UNITS_MS = {"us": 1e-3, "usec": 1e-3, "ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3}
_RATE_UNITS_MBIT = {"kbit": 1e-3, "mbit": 1.0, "gbit": 1e3}
_MAX_DELAY_MS = 2000
_MIN_RATE_MBIT = 0.1
_MAX_LIMIT = 1_000_000
_REVERSE = "reverse"
_NOT_WITH_REVERSE = {"duplicate", "corrupt", "mtu"}
_MTUS = range(576, 1500)


def parse_netem(text: str) -> Impairment:
    """Raises ValueError with the word that is wrong."""
    words = (netem_words(text) if is_tc_line(text) else text).lower().split()
    if _REVERSE not in words:
        return _one_direction(deque(words))
    if words.count(_REVERSE) > 1:
        raise ValueError(f"{_REVERSE!r} is given twice")
    cut = words.index(_REVERSE)
    forward, reverse = (_one_direction(deque(part)) for part in (words[:cut], words[cut + 1 :]))
    if forward == reverse:
        return forward
    if both_ways := {clause[0] for clause in forward.clauses + reverse.clauses} & _NOT_WITH_REVERSE:
        raise ValueError(f"{min(both_ways)!r} cannot be combined with {_REVERSE!r}")
    return replace(forward, reverse=reverse)


def _one_direction(words: deque[str]) -> Impairment:
    netem = Impairment()
    while words:
        unread = tuple(words)
        keyword = words.popleft()
        if keyword not in _CLAUSES:
            raise ValueError(f"{keyword!r} is not one of {', '.join(KEYWORDS)}")
        if any(keyword == clause[0] for clause in netem.clauses):
            raise ValueError(f"{keyword!r} is given twice")
        netem = _CLAUSES[keyword](netem, words)
        netem = replace(netem, clauses=(*netem.clauses, unread[: len(unread) - len(words)]))
    if netem.reorder.probability and not netem.delay_ms:
        raise ValueError("'reorder' needs a 'delay', which the reordered packets skip")
    if netem.distribution != "uniform" and not netem.jitter_ms:
        raise ValueError("'distribution' needs a delay with jitter, as in 'delay 40ms 10ms'")
    if netem.reorder.probability and netem.ordered:
        raise ValueError("'reorder' and 'ordered' contradict each other")
    return netem


def _delay(netem: Impairment, words: deque[str]) -> Impairment:
    delay, jitter, correlation = _values(words, "delay", "40ms", 3, ["0ms", "0%"])
    netem = replace(
        netem,
        delay_ms=_quantity(delay, _TIME_UNITS_MS),
        jitter_ms=_quantity(jitter, _TIME_UNITS_MS),
        delay_correlation=_share(correlation),
    )
    if netem.delay_ms + netem.jitter_ms > _MAX_DELAY_MS:
        raise ValueError(f"delay and jitter together may be {_MAX_DELAY_MS}ms at most")
    return netem


def _loss(netem: Impairment, words: deque[str]) -> Impairment:
    model = words.popleft() if words and words[0] in ("random", "gemodel") else "random"
    if words and words[0] == "state":
        raise ValueError("'loss state' is not supported; for bursts of loss, use 'loss gemodel'")
    if model == "random":
        return replace(netem, loss=Chance(*map(_share, _values(words, "loss", "1%", 2, ["0%"]))))
    enter, leave, inside, outside = _values(words, "loss gemodel", "1% 25%", 4, ["", "100", "0"])
    leaving = _share(leave) if leave else 1 - _share(enter)
    return replace(
        netem, burst_loss=BurstLoss(_share(enter), leaving, _share(inside), _share(outside))
    )


def _reorder(netem: Impairment, words: deque[str]) -> Impairment:
    return replace(netem, reorder=Chance(*map(_share, _values(words, "reorder", "2%", 2, ["0%"]))))


def _rate(netem: Impairment, words: deque[str]) -> Impairment:
    rate = _quantity(_values(words, "rate", "20mbit", 1, [])[0], _RATE_UNITS_MBIT)
    if not _MIN_RATE_MBIT <= rate <= 100_000:
        raise ValueError("'rate' must be from 100kbit to 100gbit")
    return replace(netem, rate_mbit=rate)


def _limit(netem: Impairment, words: deque[str]) -> Impairment:
    (packets,) = _values(words, "limit", "1000", 1, [])
    if not re.fullmatch(r"[0-9]{1,7}", packets) or not 2 <= int(packets) <= _MAX_LIMIT:
        raise ValueError(f"'limit' must be from 2 to {_MAX_LIMIT} packets, not {packets!r}")
    return replace(netem, limit=int(packets))


def _distribution(netem: Impairment, words: deque[str]) -> Impairment:
    name = words.popleft() if words else ""
    if name not in DISTRIBUTIONS:
        raise ValueError(f"the distribution {name!r} is not one of {', '.join(DISTRIBUTIONS)}")
    return replace(netem, distribution=name)


def _plain_chance(words: deque[str], clause: str) -> float:
    chance, correlation = map(_share, _values(words, clause, "1%", 2, ["0%"]))
    if correlation:
        raise ValueError(f"{clause!r} cannot have a correlation here; leave out its second value")
    return chance


def _mtu(netem: Impairment, words: deque[str]) -> Impairment:
    (size,) = _values(words, "mtu", "1400", 1, [])
    if not re.fullmatch(r"[0-9]{3,4}", size) or int(size) not in _MTUS:
        raise ValueError(f"'mtu' must be from {_MTUS[0]} to {_MTUS[-1]} bytes, not {size!r}")
    is_blackhole = bool(words and words[0] == "blackhole" and words.popleft())
    return replace(netem, mtu=int(size), is_blackhole=is_blackhole)


_CLAUSES: dict[str, Callable[[Impairment, deque[str]], Impairment]] = {
    "delay": _delay,
    "distribution": _distribution,
    "loss": _loss,
    "duplicate": lambda netem, words: replace(netem, duplicate=_plain_chance(words, "duplicate")),
    "corrupt": lambda netem, words: replace(netem, corrupt=_plain_chance(words, "corrupt")),
    "reorder": _reorder,
    "rate": _rate,
    "limit": _limit,
    "mtu": _mtu,
    "ordered": lambda netem, _: replace(netem, ordered=True),
}
KEYWORDS = (*_CLAUSES, _REVERSE)


def _values(
    words: deque[str], clause: str, example: str, count: int, defaults: list[str]
) -> list[str]:
    """The clause's values, of which all but the first have defaults."""
    values: list[str] = []
    while words and len(values) < count and not words[0][0].isalpha():
        values.append(words.popleft())
    if not values:
        raise ValueError(f"{clause!r} needs a value, as in '{clause} {example}'")
    return values + defaults[len(values) - 1 :]


def _quantity(word: str, units: dict[str, float]) -> float:
    match = re.fullmatch(_NUMBER + r"([a-z]+)", word)
    if not match or match[2] not in units:
        raise ValueError(f"{word!r} must be a number with one of the units {', '.join(units)}")
    return float(match[1]) * units[match[2]]


def _share(word: str) -> float:
    match = re.fullmatch(_NUMBER + "%?", word)
    if not match or float(match[1]) > 100:
        raise ValueError(f"{word!r} must be a percentage from 0% to 100%")
    return float(match[1]) / 100
