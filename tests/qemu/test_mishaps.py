"""`meshbench run --host ...`, when things go wrong."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from meshbench.model.errors import MissingRequirementError
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.host import in_parallel, wait_until
from qemu.owner import finish_run, records, start_run, state_of

pytestmark = pytest.mark.qemu

# A controller that stays in the middle of a trial, with all that one can set up.
_MID_TRIAL = """
import sys, time
from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import load_catalog
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.vpn.mesh import Mesh
from meshbench.workloads.support import network
from types import SimpleNamespace

with SshTestbed(parse_hosts(sys.argv[1:], {})) as rig:
    rig.apply(Impair(parse_netem("delay 5ms")))
    mesh = Mesh(rig, VpnChoice(load_catalog().modules["wireguard"]))
    mesh.up()
    ends = mesh.overlay.ends
    stage = SimpleNamespace(source=ends["lom"], target=ends["yuki"], afterwards=lambda *_: None)
    network.set_congestion_control(stage, "cubic")
    network.fence_ports(stage)
    job = rig.hosts[0].start(["tail", "-f", "/dev/null"], deadline=None)
    print("measuring", flush=True)
    time.sleep(600)
"""


def test_the_hosts_clean_up_by_themselves_after_kill_9(guests, tmp_path):
    command = [sys.executable, "-c", _MID_TRIAL, *guests.specs]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        assert process.stdout.readline() == "measuring\n"
    finally:
        process.kill()
        process.communicate()
    killed = time.monotonic()
    lom = guests.all[0]
    assert "netem" in lom.succeed(
        "tc qdisc; test -s /var/lib/meshbench/run/wireguard/secrets/private.key"
    )

    second = SshTestbed(parse_hosts(guests.specs, {}))
    with (
        pytest.raises(MissingRequirementError, match=f"another run .*process {process.pid}"),
        second,
    ):
        pass
    assert "netem" in lom.succeed("tc qdisc")

    def are_clean():
        busy = any(guest.run("test -e /var/lib/meshbench").returncode == 0 for guest in guests)
        return not busy and in_parallel(state_of, guests) == guests.state

    assert wait_until(are_clean, 120 - (time.monotonic() - killed), interval=2)
    print(f"clean after {time.monotonic() - killed:.0f} s")


def test_a_host_that_drops_out_fails_its_trials_and_ctrl_c_tidies_up(guests, tmp_path):
    out, luna = tmp_path / "run", guests.all[2]
    options = ["--vpn=internal", "--workload=ping:duration=1,interval=0.05", "--repeats=100"]
    process = start_run(guests.specs, out, *options)

    def outcomes():
        assert process.poll() is None, process.stdout.read()
        # An attempt that this machine's load spoiled says nothing of the hosts.
        kept = [each for each in records(out, "attempts") if each["outcome"]["cause"] != "machine"]
        return [(each["trial"], each["outcome"]) for each in kept]

    def others_went_on():
        statuses = [outcome["status"] for _, outcome in outcomes()]
        return "failed" in statuses and "ok" in statuses[statuses.index("failed") :]

    try:
        assert wait_until(outcomes, 300, interval=0.5)
        with luna.frozen():
            assert wait_until(others_went_on, 300, interval=0.5)
        failed = [(trial, outcome) for trial, outcome in outcomes() if outcome["status"] != "ok"]
        for trial, outcome in failed:
            assert "luna" in (trial["source"], trial["target"])
            assert "luna has dropped out" in outcome["reason"]

        def is_back():
            trial, outcome = outcomes()[-1]
            return outcome["status"] == "ok" and "luna" in (trial["source"], trial["target"])

        assert wait_until(is_back, 300, interval=0.5)
        process.send_signal(signal.SIGINT)
        finish_run(process, status=130)
    finally:
        # A run that is killed keeps the hosts for a while, and the next tests would fail too.
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=120)
        process.kill()
