from types import SimpleNamespace

import pytest

from meshbench.model.reading import TrialError
from meshbench.model.records import Command
from meshbench.model.trial import Status
from meshbench.workloads.reboot import Reboot, RebootOptions


def read(bare, tunnel, ending="stopped"):
    def ping(role, times):
        lines = [f"[{time:.6f}] 64 bytes from 192.0.2.2: icmp_seq=1 time=1 ms" for time in times]
        lines.insert(1, "[20.000000] From 192.0.2.1 icmp_seq=9 Destination Host Unreachable")
        return Command(role=role, host="lom", argv=[], ending=ending, stdout="\n".join(lines))

    attempt = SimpleNamespace(
        trial=SimpleNamespace(source="lom", target="yuki"),
        commands=[ping("bare-link-ping", bare), ping("tunnel-ping", tunnel)],
    )
    return Reboot().parse(attempt, RebootOptions()).metrics


def test_the_boot_is_told_from_the_reconnection():
    metrics = read(bare=[7, 9, 10, 40, 41], tunnel=[7, 10.5, 45, 46])
    assert metrics == {"boot_time": 30, "reconnect_time": 5}


def test_the_tunnel_may_answer_first():
    assert read(bare=[10, 40.5], tunnel=[10, 40]) == {"boot_time": 30, "reconnect_time": 0}


@pytest.mark.parametrize(
    ("bare", "tunnel", "ending", "status"),
    [
        ([10, 40], [10], "stopped", Status.TIMEOUT),
        ([10, 10.1, 10.2], [10, 10.1], "stopped", Status.INVALID),
        ([], [], "stopped", Status.INVALID),
        ([10, 40], [10, 45], "exited", Status.FAILED),
    ],
)
def test_no_number_without_a_silence_and_a_return(bare, tunnel, ending, status):
    with pytest.raises(TrialError) as caught:
        read(bare, tunnel, ending)
    assert caught.value.outcome.status == status
