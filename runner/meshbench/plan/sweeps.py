"""Expands a study's entries: lists, ranges and their combinations."""

import itertools
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from meshbench.model.names import Spec, nearest_hint
from meshbench.model.netem import parse_netem
from meshbench.model.settings import Setting, spell_value

MAX_COMBINATIONS = 1000

# Each with the words that check one value of it, in the order in which they are written.
_PROFILE_KEYS = {
    "delay": "delay {}",
    "jitter": "delay 0ms {}",
    "loss": "loss {}",
    "reorder": "delay 1ms reorder {}",
    "duplicate": "duplicate {}",
    "corrupt": "corrupt {}",
    "mtu": "mtu {}",
    "rate": "rate {}",
    "limit": "limit {}",
    "also": "{}",
}
_QUANTITY = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([a-z%]*)")
_USUAL_STEPS = 5


class EntryError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def profile_words(entry: Mapping[str, object]) -> list[str]:
    for key in entry:
        if key not in _PROFILE_KEYS:
            raise EntryError(key, f"unknown field.{nearest_hint(key, _PROFILE_KEYS)}")
    if "jitter" in entry and "delay" not in entry:
        raise EntryError("jitter", "it needs a delay.")
    specs = []
    for chosen in _combinations({key: entry[key] for key in _PROFILE_KEYS if key in entry}):
        for key, value in chosen.items():
            try:
                parse_netem(_PROFILE_KEYS[key].format(value))
            except ValueError as error:
                raise EntryError(key, f"{error}.") from error
        bare = ("jitter", "also")
        specs.append(" ".join(v if key in bare else f"{key} {v}" for key, v in chosen.items()))
    return specs


def typed_sweep(text: str) -> list[str]:
    """`loss 0..5%` as six profiles; `0..5%/0.5` names the step. Raises ValueError."""
    if ".." not in text:
        return [text]
    words = re.sub(r"\s*(\.\.|/)\s*", r"\1", text.lower()).split()
    choices = [_typed_range(word) if ".." in word else [word] for word in words]
    if (count := math.prod(map(len, choices))) > MAX_COMBINATIONS:
        raise ValueError(f"that is {count:,} profiles; the limit is {MAX_COMBINATIONS:,}")
    return [" ".join(each) for each in itertools.product(*choices)]


def _typed_range(word: str) -> list[str]:
    quantity = _QUANTITY.pattern
    found = re.fullmatch(rf"{quantity}\.\.{quantity}(?:/{quantity})?", word)
    if not found:
        raise ValueError(
            f"write {word!r} as FROM..TO or FROM..TO/STEP, such as 0..5% or 0..40ms/10"
        )
    first, last, step = found[1], found[3], found[5]
    unit, *others = {group for group in found.groups()[1::2] if group} or {""}
    if others:
        raise ValueError(f"the numbers in {word!r} must have one and the same unit")
    step = step or f"{abs(Decimal(last) - Decimal(first)) / _USUAL_STEPS:.9f}"
    try:
        return _range(word, {"from": first + unit, "to": last + unit, "step": step + unit})
    except EntryError as error:
        raise ValueError(str(error).removesuffix(".")) from error


def named_specs(entry: Mapping[str, object]) -> list[Spec]:
    """`{ name = "tcp"; streams = [ 1 32 ]; }` as `tcp:streams=1` and `tcp:streams=32`."""
    if "name" not in entry:
        raise EntryError("name", "this field is required.")
    return [
        Spec(chosen.pop("name"), {key.casefold(): text for key, text in chosen.items()})
        for chosen in _combinations(entry)
    ]


def values_of(key: str, given: object) -> list[str]:
    """One value, a list of them, or a range."""
    if isinstance(given, dict):
        return _range(key, given)
    values: list[Any] = given if isinstance(given, list) else [given]
    if not values or not all(isinstance(value, Setting) for value in values):
        raise EntryError(key, "give a value, a list of values, or { from, to, step }.")
    return [spell_value(value) for value in values]


def _combinations(entry: Mapping[str, object]) -> list[dict[str, str]]:
    values = {key: values_of(key, given) for key, given in entry.items()}
    if (count := math.prod(map(len, values.values()))) > MAX_COMBINATIONS:
        longest = max(values, key=lambda key: len(values[key]))
        raise EntryError(longest, f"{count:,} combinations; the limit is {MAX_COMBINATIONS:,}.")
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def _range(key: str, given: Mapping[str, object]) -> list[str]:
    ends = ("from", "to", "step")
    if set(given) != set(ends):
        raise EntryError(key, "a range has the fields from, to and step, and no others.")
    matches = [_QUANTITY.fullmatch(str(given[end])) for end in ends]
    quantities = [(Decimal(match[1]), match[2]) for match in matches if match]
    if len(quantities) < len(ends) or len({unit for _, unit in quantities}) > 1:
        raise EntryError(key, "from, to and step must be numbers with one and the same unit.")
    (first, unit), (last, _), (step, _) = quantities
    if not step or last < first:
        raise EntryError(key, "a range must go upwards, by a step above zero.")
    if (count := int((last - first) / step) + 1) > MAX_COMBINATIONS:
        raise EntryError(key, f"{count:,} values; the limit is {MAX_COMBINATIONS:,}.")
    return [f"{(first + n * step).normalize():f}{unit}" for n in range(count)]
