"""`meshbench run --host ...`, from start to report."""

import re

import pytest

from qemu.owner import finish_run, records, samples, start_run
from running import unspoiled_attempts

# Each run verifies its profile by the clock, and stops if a busy core has delayed the pings.
pytestmark = [pytest.mark.qemu, pytest.mark.alone]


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
    attempt, _ = unspoiled_attempts(out)
    (tunnel,) = [each.stdout for each in attempt.commands if each.role == "tunnel-ping"]
    assert min(map(float, re.findall(r"time=([\d.]+)", tunnel))) >= 100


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
