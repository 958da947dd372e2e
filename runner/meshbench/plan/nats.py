"""The pairs of access networks that --nat names."""

import itertools

from meshbench.catalog.loading import Catalog
from meshbench.model.access import Access
from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name

NatPair = tuple[Access, Access]

_EVERY_PAIR = "all"


def choose_nats(text: str, catalog: Catalog) -> list[NatPair]:
    """`A/B`, or one word for both. `all` is every pair that can be, each in one order."""
    if text.strip().casefold() == _EVERY_PAIR:
        pairs = itertools.combinations_with_replacement(catalog.accesses.values(), 2)
        return [pair for pair in pairs if _can_be(pair)]
    words = text.split("/")
    if len(words) > 2 or not all(map(str.strip, words)):
        raise BadInputError(
            f"--nat {text[:200]!r}: give one kind for both members, or two as A/B. "
            f"The kinds are: {', '.join(catalog.accesses)}."
        )
    kinds = [catalog.accesses[resolve_name("kind of NAT", w, catalog.accesses)] for w in words]
    pair = (kinds[0], kinds[-1])
    if not _can_be(pair):
        shared = next(each.name for each in pair if each.shared)
        raise BadInputError(
            f"--nat {text!r}: {shared} has both members behind one gateway, so it pairs with no "
            f"other kind. Write --nat {shared}."
        )
    return [pair]


def _can_be(pair: NatPair) -> bool:
    return pair[0] == pair[1] or not any(each.shared for each in pair)
