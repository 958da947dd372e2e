"""The probes that run on the hosts keep their result, whatever happens around them."""

import json
import signal
import subprocess
import sys

import pytest

from running import ROOT

PROBES = ROOT / "runner/meshbench/workloads/probes"
ALONE = ["unshare", "--map-root-user", "--net"]
METER = ["path_meter", "near", "10.9.0.2", "100", "0.02", "lo", "10.1.0.1", "10.2.0.1"]


def start(name, *arguments, inside=ALONE):
    argv = [*inside, "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    argv += [sys.executable, "-IS", PROBES / f"{name}.py", *arguments]
    probe = subprocess.Popen(argv, stdout=subprocess.PIPE, text=True)
    assert probe.stdout.readline() == "ready\n"
    return probe


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        (["idle_counter", "lo", "10.9.0.0/24"], "packets"),
        (["ping_all", "absent", "10.9.0.2"], "answers"),
    ],
)
def test_a_result_outlasts_any_number_of_terms(arguments, field):
    with start(*arguments) as probe:
        while probe.poll() is None:
            probe.send_signal(signal.SIGTERM)
        assert probe.returncode == 0
        assert field in json.loads(probe.stdout.read())


def test_the_path_meter_follows_a_tunnel_that_is_made_anew():
    with (
        start(*METER) as meter,
        start("idle_counter", "lo", "10.9.0.0/24", inside=beside(meter)) as far,
    ):
        try:
            for _ in range(2):
                shell(meter, f"ip link add near type veth peer name far netns {far.pid}")
                shell(meter, "ip address add 10.9.0.1/24 dev near; ip link set near up")
                shell(far, "ip address add 10.9.0.2/24 dev far; ip link set far up")
                assert comes(meter, replies=True)
                shell(meter, "ip link delete near")
                assert comes(meter, replies=False)
        finally:
            meter.kill()
            far.kill()


def entering(probe):
    return ["nsenter", "--preserve-credentials", "--user", "--net", "--target", str(probe.pid)]


def beside(probe):
    return [*entering(probe), "unshare", "--net"]


def shell(probe, script):
    subprocess.run([*entering(probe), "sh", "-ec", script], check=True)


def comes(meter, replies):
    stretches = (json.loads(meter.stdout.readline()) for _ in range(20))
    return any(bool(each["replies"]) == replies for each in stretches)
