"""VPNs as systemd units: deployed ones, and those that the rig makes at run time."""

import hashlib
import json
import shlex

import pytest

from meshbench.catalog.declarations import NodeConfig, Vpn
from meshbench.catalog.loading import Module
from meshbench.model.errors import HostError
from meshbench.rigs.daemons import Deployment
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.host import in_parallel, wait_until

pytestmark = pytest.mark.qemu

_VPN = {
    "title": "Toy",
    "description": "Carries nothing",
    "packages": [],
    "binaries": [],
    "version": "true",
    "interface": "mb-toy",
    "family": 4,
    "settings": {"mtu": {"default": 1400, "description": "MTU"}},
}
# What lib/service/units.nix makes of a service, in short.
_DEPLOYED_UNIT = """[Unit]
ConditionPathExists=/var/lib/meshbench/active/toy
[Service]
Type=exec
ExecStart=/bin/sleep 1001
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "vpn.nix").write_text("as deployed")
    return Module("toy", tmp_path / "vpn.nix", Vpn.model_validate(_VPN))


@pytest.fixture
def deployed(guests, toy):
    pair = guests.all[:2]
    description = {
        "node": {"services": [{"name": "daemon", "run": "exec sleep 1001"}]},
        "path": "/nowhere",
        "settings": {"mtu": 1400},
        "units": ["meshbench-toy-daemon.service"],
        "hosts": {guest.name: guest.address for guest in pair},
        "source": hashlib.sha256(toy.file.read_bytes()).hexdigest(),
    }
    unit = "/run/systemd/system/meshbench-toy-daemon.service"
    deploy = f"""mkdir -p /etc/meshbench/vpns
        echo {shlex.quote(json.dumps(description))} > /etc/meshbench/vpns/toy.json
        echo {shlex.quote(_DEPLOYED_UNIT)} > {unit}"""
    in_parallel(lambda guest: guest.succeed(deploy), pair)
    with SshTestbed(parse_hosts(guests.specs[:2], {})) as rig:
        yield rig
    # rmdir fails if the run has left a marker.
    undo = f"rm -r {unit} /etc/meshbench; cd /var/lib; rmdir -p meshbench/active"
    in_parallel(lambda guest: guest.succeed(undo), pair)


def node(*services):
    return NodeConfig.model_validate({"services": list(services)})


def sleeping(guest):
    return guest.run("ps -C sleep -o args=").stdout.replace("sleep 5\n", "").split()[1::2]


def test_units_are_switched_by_markers(guests, deployed, toy):
    rig, lom = deployed, guests.all[0]
    host = rig.hosts[0]

    as_deployed = rig.deployed_daemons(toy)["lom"]
    as_deployed.start()
    assert sleeping(lom) == ["1001"]
    as_deployed.stop()
    toy.file.write_text("edited since")
    assert rig.deployed_daemons(toy) is None

    first = {"name": "first", "pre": "echo pre", "post": "echo 'post 100% $HOME'"}
    second = {"name": "second", "run": "exec sleep 1002", "cleanup": "touch /run/cleaned"}
    overridden = rig.daemons(host, Deployment(toy, node(first, second)))
    overridden.start()
    lom.succeed("systemctl start meshbench-toy-daemon.service")
    assert sleeping(lom) == ["1002"]
    assert overridden.failure() == ""
    assert wait_until(lambda: "post 100% $HOME" in host.succeed(overridden.command("log")), 60)

    (pid,) = overridden.pids()
    lom.succeed(f"kill -s KILL {pid}")
    assert wait_until(overridden.failure, 60)
    assert overridden.failure() == "second on lom was killed by signal 9"
    overridden.stop(kill=True)
    lom.succeed("rm /run/cleaned; systemctl start meshbench_toy_1.service")
    assert sleeping(lom) == []

    broken = {"name": "broken", "run": "exec sleep 1003", "post": "exit 7"}
    with pytest.raises(HostError, match="toy did not start on lom"):
        rig.daemons(host, Deployment(toy, node(broken))).start()

    # Left running, for the rig to stop as it closes.
    rig.daemons(host, Deployment(toy, node(second))).start()
    assert sleeping(lom) == ["1002"]
