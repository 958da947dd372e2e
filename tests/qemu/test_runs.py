"""`meshbench run --host ...`, from start to report, and when things go wrong."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from meshbench.model.errors import MissingRequirementError
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.host import in_parallel, wait_until
from qemu.owner import finish_run, records, samples, start_run, state_of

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
    ends = mesh.ends
    stage = SimpleNamespace(source=ends["lom"], target=ends["yuki"], afterwards=lambda *_: None)
    network.set_congestion_control(stage, "cubic")
    network.fence_ports(stage)
    job = rig.hosts[0].start(["tail", "-f", "/dev/null"], deadline=None)
    print("measuring", flush=True)
    time.sleep(600)
"""


def test_three_paths_under_medium(guests, tmp_path):
    out = tmp_path / "run"
    options = ["--vpn=wireguard,nebula", "--profile=medium", "--links=1", "--repeats=1"]
    options.append("--workload=ping:interval=0.01,duration=5")
    output = finish_run(start_run(guests.specs, out, *options), status=0)
    assert "ssh (lom=root@10.199.0.1, yuki=admin@10.199.0.2" in output.splitlines()[0]

    planes = {mesh["vpn"]: mesh["data_plane"] for mesh in records(out, "meshes")}
    assert planes == {"internal": "none", "wireguard": "kernel", "nebula": "userspace"}
    checks = records(out, "profile-checks")
    assert [(check["backend"], check["problem"]) for check in checks] == [("netem", "")] * 3
    for vpn in planes:
        rows = [row for row in samples(out) if row["vpn"] == vpn]
        rtts = [float(row["value"]) for row in rows if row["metric"] == "rtt"]
        losses = [float(row["value"]) for row in rows if row["metric"] == "loss"]
        assert len(rtts) == 1 and rtts[0] > 7.5  # 8.6 ms, and what emulated CPUs add
        assert 0 < losses[0] < 7  # 2%


def test_a_reboot_is_timed_and_the_impairment_outlives_it(guests, tmp_path):
    out = tmp_path / "run"
    options = ["--vpn=wireguard", "--profile=delay 50ms", "--workload=reboot"]
    boots = [guest.succeed("cat /proc/sys/kernel/random/boot_id") for guest in guests]
    finish_run(start_run(guests.specs[:2], out, *options), status=0)
    for guest in guests:
        guest.forget_connection()
    now = [guest.succeed("cat /proc/sys/kernel/random/boot_id") for guest in guests]
    assert [before == after for before, after in zip(boots, now, strict=True)] == [
        True,
        False,
        True,
    ]
    values = {row["metric"]: float(row["value"]) for row in samples(out) if row["value"]}
    assert values["boot_time"] > 2 and values["reconnect_time"] > 0
    (attempt,) = records(out, "attempts")
    (tunnel,) = [each["stdout"] for each in attempt["commands"] if each["role"] == "tunnel-ping"]
    assert min(map(float, re.findall(r"time=([\d.]+)", tunnel))) >= 100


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
        return [(each["trial"], each["outcome"]) for each in records(out, "attempts")]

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
        process.kill()
