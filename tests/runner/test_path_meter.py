"""What the path meter's stretches say of the path, and of silences."""

import pytest

from meshbench.workloads.support.path_meter import Metered, Stretch


def metered(text):
    """A letter for each second: direct, relayed, both, a direct way back only, or silent."""
    ways = {"d": (0, 0, 1), "r": (1, 1, 0), "b": (1, 1, 1), "h": (0, 1, 1), ".": (0, 1, 0)}
    stretches = []
    for n, letter in enumerate(text):
        counts = dict(
            zip(
                ("from_hub", "to_hub", "from_peer"), (28_000 * w for w in ways[letter]), strict=True
            )
        )
        times = {"first": 0, "last": 0} if letter == "." else {"first": n + 0.01, "last": n + 0.99}
        stretches.append(
            Stretch(since=n, until=n + 1, replies=50 * (letter != "."), **times, **counts)
        )
    return Metered(stretches)


@pytest.mark.parametrize(
    ("text", "direct_since", "path"),
    [
        ("..ddd", 2.01, "direct"),
        ("rrbddd", 3.01, "direct"),
        ("rdrrrr", None, "relayed"),
        ("rrrrd", None, "mixed"),
        ("hhhh", None, "mixed"),
        ("....", None, ""),
    ],
)
def test_a_path_is_direct_only_once_it_stays_off_the_relay_both_ways(text, direct_since, path):
    seen = metered(text)
    assert (seen.direct_since, seen.path_at(seen.until)) == (direct_since, path)


def test_replies_that_were_under_way_do_not_hide_the_silence_after_them():
    assert metered("ddd..rr.rr").silences(2.9) == [(2.99, 5.01), (6.99, 8.01)]
    assert metered("ddd...").silences(2.9) == [(2.99, 6)]
    assert metered("dddddd").silences(2.9) == []


def test_calls_to_a_hub_that_is_gone_leave_the_path_direct():
    calls = {"replies": 5, "from_hub": 2304, "to_hub": 9000, "from_peer": 2960}
    burst = Stretch(since=3, until=3.1, first=3.01, last=3.09, **calls)
    assert Metered([*metered("ddd").stretches, burst]).path_at(3.1) == "direct"
