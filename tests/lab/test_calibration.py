"""A small part of `doctor --calibrate`: one link for each way in which a tool misleads."""

import pytest

from meshbench.doctor.calibration import command
from meshbench.doctor.calibration.suite import calibrate
from meshbench.model.errors import MeshbenchError
from running import meshbench, require, stand_in

pytestmark = pytest.mark.alone


@pytest.mark.parametrize(
    ("profile", "workloads"),
    [
        ("delay 100ms 40ms", ["udp:rate=2,duration=2"]),
        ("delay 50ms rate 2mbit", ["tcp"]),
        ("rate 1mbit", ["quic:duration=3"]),
    ],
)
def test_values_are_those_of_the_link(profile, workloads):
    require("iperf3", "gtlsclient")
    points = list(calibrate({profile: workloads}))
    assert points and [each for each in points if not each.holds] == []


def test_a_tool_that_sends_at_the_wrong_rate_is_caught(tmp_path, monkeypatch, capsys):

    slower = '[ $1 != --client ] || set -- "$@" --bitrate 1.8M'
    stand_in(tmp_path, monkeypatch, "iperf3", f'{slower}\nexec "$real" "$@"')
    monkeypatch.setattr(command, "GRID", {"rate 10mbit": ("udp:rate=2", "ping")})
    with pytest.raises(MeshbenchError, match="1 of 2 values missed, in udp"):
        command.run_calibration(["udp"])
    (row,) = [line for line in capsys.readouterr().out.splitlines() if "MISS" in line]
    assert row.split()[:3] == ["udp:rate=2", "throughput", "2.000"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--workload", "tcp"], "Add --calibrate"),
        (["--calibrate", "--vpn", "nebula"], "Leave out --vpn"),
        (["--calibrate", "--workload", "reconnect"], "Choose from ping, tcp"),
        (["--calibrate", "--workload", "tpc"], "tcp"),
    ],
)
def test_bad_options(options, remedy):
    done = meshbench("doctor", *options)
    assert done.returncode == 2 and remedy in done.stderr
