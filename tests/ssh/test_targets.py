import pytest

from meshbench.catalog.declarations import Machine
from meshbench.model.errors import BadInputError
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed


def machines(*addresses):
    names = ("lom", "yuki", "luna")
    return {
        name: Machine.model_validate({"index": 2 * n, "address": address, "sshUser": "bench"})
        for n, (name, address) in enumerate(zip(names, addresses, strict=True), start=1)
    }


def summary(targets):
    return [(target.name, target.index, target.destination) for target in targets]


def test_no_address_anywhere_means_the_lab():
    assert parse_hosts([], machines(None, None, None)) == []


def test_machines_supply_the_hosts():
    targets = parse_hosts([], machines("192.0.2.1", "192.0.2.2", "192.0.2.3"))
    assert SshTestbed.describe(targets) == (
        "ssh (lom=bench@192.0.2.1, yuki=bench@192.0.2.2, luna=bench@192.0.2.3)"
    )


def test_a_machine_without_an_address_is_not_left_out_silently():
    with pytest.raises(BadInputError, match=r"machines/yuki/machine\.nix"):
        parse_hosts([], machines("192.0.2.1", None, "192.0.2.3"))


def test_declared_machines_keep_their_place_in_the_ring():
    targets = parse_hosts(["Luna = alias", "lom=me@192.0.2.1"], machines(None, None, None))
    assert summary(targets) == [("lom", 2, "me@192.0.2.1"), ("luna", 6, "alias")]


def test_other_hosts_are_numbered_as_given():
    targets = parse_hosts(["b=me@corp@2001:db8::1", "lom=a.example"], machines(None, None, None))
    assert summary(targets) == [("b", 1, "me@corp@2001:db8::1"), ("lom", 2, "a.example")]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("192.0.2.1", "Write NAME="),
        ("b=", "Write NAME="),
        ("b=root@", "Write NAME="),
        ("=192.0.2.1", "cannot be a name"),
        ("internal=192.0.2.1", "cannot be a name"),
        ("b=@192.0.2.1", "not a user name"),
        ("b=-v@192.0.2.1", "not a user name"),
        ("b=-oPort", "not an address"),
        ("b=two words", "not an address"),
        ("b=192.0.2.1:2222", "A port or a jump host goes in"),
        ("A=192.0.2.1", "the name a is given twice"),
        ("b=me@FIRST", "the address first is given twice"),
    ],
)
def test_bad_hosts_are_refused(spec, complaint):
    with pytest.raises(BadInputError, match=complaint):
        parse_hosts(["a=first", spec], {})


def test_one_host_is_no_mesh():
    with pytest.raises(BadInputError, match="--host names 1"):
        parse_hosts(["a=first"], {})
