"""A profile's rate and limit are found in effect in each direction, or the run stops."""

import pytest

from meshbench.model.errors import MissingRequirementError
from meshbench.rigs.lab import network
from meshbench.rigs.lab.testbed import Lab


@pytest.fixture
def lab(monkeypatch):
    monkeypatch.setattr("meshbench.execute.profile_check._TRIES", 1)
    with Lab(["a", "b"]) as opened:
        yield opened


def test_each_direction_is_found_even_if_the_link_is_slower_than_its_rate(lab, verify):
    there, back = verify(lab, "rate 1mbit limit 40 reverse rate 20gbit")[0].bottlenecks
    assert (there.source, there.rate_mbit, there.limit) == ("a", 1, 40)
    assert (back.source, back.rate_mbit, back.limit) == ("b", 20_000, 1000)


@pytest.mark.parametrize(
    ("words", "loaded", "said"),
    [
        ("rate 5mbit", "", "its rate is 1000 Mbit/s, and should be 5 Mbit/s"),
        ("limit 50", "", "limit is 1000 packets, and should be 50"),
        ("rate 5mbit reverse rate 2mbit", "rate 5mbit", "from b to a: its rate is 5 Mbit/s"),
    ],
)
def test_a_bottleneck_that_did_not_load_stops_the_run(lab, verify, words, loaded, said):
    with pytest.raises(MissingRequirementError, match=said):
        verify(lab, words, loaded)


def test_a_queue_that_is_there_but_gets_no_packets_stops_the_run(lab, verify, monkeypatch):
    monkeypatch.setattr(network, "reverse_sources", lambda *_: [])
    with pytest.raises(MissingRequirementError, match="from b to a: its rate is 1000 Mbit/s"):
        verify(lab, "reverse rate 2mbit")
