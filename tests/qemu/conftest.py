"""Three guests, booted once. Each test must leave them as it found them."""

import pytest

from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.host import in_parallel
from qemu.guests import Guests, why_not
from qemu.kernel import NoKernelError
from qemu.owner import make_own_settings, state_of


@pytest.fixture(scope="package")
def booted(tmp_path_factory):
    if reason := why_not():
        pytest.skip(reason)
    try:
        with Guests(tmp_path_factory.mktemp("guests")) as guests:
            make_own_settings(guests.all[0])
            guests.state = in_parallel(state_of, guests)
            yield guests
    except NoKernelError as error:
        pytest.skip(str(error))


@pytest.fixture
def guests(booted, monkeypatch):
    monkeypatch.setenv("PATH", booted.client.path)
    yield booted
    assert in_parallel(state_of, booted) == booted.state


@pytest.fixture
def rig(guests):
    with SshTestbed(parse_hosts(guests.specs, {})) as rig:
        yield rig
