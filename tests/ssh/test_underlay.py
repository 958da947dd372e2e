from types import SimpleNamespace

import pytest

from meshbench.catalog.declarations import Machine
from meshbench.rigs.ssh.survey import choose_underlay
from meshbench.rigs.ssh.targets import Target

ADDRESSES = {"wan": ["198.51.100.7", "2001:db8::7"], "lan": ["192.0.2.1"], "mgmt": ["203.0.113.1"]}


def choose(given, login, defaults=("wan",), **machine):
    target = Target("lom", 1, given, machine=Machine(index=1, **machine))
    host = SimpleNamespace(name="lom", target=target, login=SimpleNamespace(address=login))
    return choose_underlay(host, ADDRESSES, defaults)


def test_the_given_address_comes_first():
    assert choose("192.0.2.1", "203.0.113.1", address="198.51.100.7") == ("192.0.2.1", "lan")


def test_an_alias_takes_the_declared_address_and_else_the_one_that_sshd_saw():
    assert choose("alias", "203.0.113.1", address="192.0.2.1") == ("192.0.2.1", "lan")
    assert choose("alias", "203.0.113.1") == ("203.0.113.1", "mgmt")


@pytest.mark.parametrize("login", ["127.0.0.1", "2001:db8::7"])
def test_the_default_route_decides_after_a_tunnel_or_ipv6(login):
    assert choose("alias", login) == ("198.51.100.7", "wan")
    with pytest.raises(ValueError, match="cannot tell which"):
        choose("alias", login, defaults=())


def test_a_wrongly_declared_interface_is_refused():
    with pytest.raises(ValueError, match="is on lan, not on wan"):
        choose("192.0.2.1", "192.0.2.1", address="192.0.2.1", interface="wan")
