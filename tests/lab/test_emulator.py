"""The emulator with real packets, also on a kernel that has netem."""

import itertools
import os
import signal
import time
from pathlib import Path

import pytest

from meshbench.model.errors import MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.model.records import ImpairmentCounters
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import shell, wait_until
from meshbench.workloads.support.pings import parse_pings


@pytest.fixture
def lab(monkeypatch):
    monkeypatch.setenv("MESHBENCH_LAB_BACKEND", "emulator")
    with Lab(["one", "two"]) as lab:
        try:
            lab.apply(Impair(parse_netem("delay 1ms")))
        except MissingRequirementError as error:
            pytest.skip(str(error))
        yield lab


def rtt_while_frozen(lab, seconds, *options):
    """Of one ping, whose request comes at the start of a time in which the emulator is stopped."""
    wrapper = lab._backend._process.pid
    emulator = int(Path(f"/proc/{wrapper}/task/{wrapper}/children").read_text())
    waiting = ["awk", "$3 > 0", "/proc/net/netfilter/nfnetlink_queue"]
    os.kill(emulator, signal.SIGSTOP)
    try:
        command = ["ping", "-n", "-c", "1", "-W", "20", *options, lab.hosts[1].address]
        ping = lab.hosts[0].start(command, deadline=30)
        assert wait_until(lambda: lab.centre.succeed(waiting), 10)
        time.sleep(seconds)
    finally:
        # nsenter stops when its child does.
        for process in (emulator, wrapper):
            os.kill(process, signal.SIGCONT)
    return parse_pings(ping.finish()).rtts[0]


# A type of service gives a packet a priority, which moves its timestamp in the kernel's message.
@pytest.mark.parametrize(("words", "tos"), [("delay 1500ms", "0"), ("delay 1500ms 1ms", "0x10")])
def test_a_delay_counts_from_the_packets_arrival_and_not_from_its_reading(lab, words, tos):
    lab.apply(Impair(parse_netem(words)))
    assert 2990 < rtt_while_frozen(lab, 0.8, "-Q", tos) < 3600


def test_time_that_a_packet_lay_unread_counts_as_lateness(lab):
    rtt = rtt_while_frozen(lab, 0.5)
    counters = lab.impairment_counters()
    assert counters.packets == 2
    assert 490 < counters.late_ms < rtt


def test_it_counts_the_time_that_a_hypervisor_withheld(lab):
    """From a /proc/stat of our own, since a machine that nothing is stolen from shows zero."""
    ticks = 7 * os.sysconf("SC_CLK_TCK")
    own = f"echo cpu 1 2 3 4 5 6 9 {ticks} 10 11 > /run/stat && mount --bind /run/stat /proc/stat"
    lab.centre.succeed(shell(own))
    assert lab.impairment_counters().stolen_ms == 7000


def test_only_a_hypervisor_excuses_lateness_when_a_profile_is_verified(lab, verify, monkeypatch):
    def checks(stolen_ms):
        readings = (
            ImpairmentCounters(packets=n, late_ms=30 * n, stolen_ms=stolen_ms * n)
            for n in itertools.count()
        )
        monkeypatch.setattr(lab, "impairment_counters", lambda: next(readings))
        return verify(lab, "delay 1ms", loaded="delay 9ms")

    assert all(each.measured_rtt_ms > 17 for each in checks(stolen_ms=5000))
    with pytest.raises(MissingRequirementError, match=r"should add 2\.00 ms"):
        checks(stolen_ms=0)
