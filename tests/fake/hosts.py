"""Hosts that run nothing. They replay a real run's iperf3, and answer pings as the profile says."""

import json
import random
import subprocess
import time

from meshbench.model.records import Command
from meshbench.network.fate import fate_drawer
from meshbench.system.host import Host
from runner.recorded import attempt

TUNNEL = "mb-fake"
_BYTES_A_JOB = 10**8
_CONTACT = "began 100.0\n[100.25] 64 bytes from peer\n"
_FACTS = "kernel=Linux 6.1\ncpu=Fake\ncores=4\nmemory_kib=4194304\n"
_LOAD = "asking 1 100\nCpus_allowed_list: 0\ncpu0 0 0 0 0 0 0 0 0\n"


class FakeJob:
    """It has done its work at once. One that stands by runs until it is stopped."""

    overdue = False

    def __init__(self, host, command):
        self.host, self._command = host, command
        self.running = command.role in ("server", "resources", "arrivals")

    def output(self):
        return self._command.stdout + self._command.stderr

    def ends_within(self, seconds):
        return not self.running

    def finish(self):
        self.running = False
        return self._command

    def stop(self, signal="TERM"):
        return self.finish()


class FakeHost(Host):
    is_remote = True

    def __init__(self, testbed, name, index):
        super().__init__(name, index, f"192.0.2.{index}", "eth0")
        self.overlay = f"198.51.100.{index}"
        self.daemons = None
        self.testbed = testbed
        self._rig = testbed.rig

    def local_command(self, argv):
        raise AssertionError("a fake host runs nothing")

    def run(self, argv, *, stdin=b"", timeout=60):
        self._send(argv)
        return subprocess.CompletedProcess(argv, 0, self._answer(" ".join(argv)).encode(), b"")

    def start(self, argv, *, deadline, role=""):
        self._send(argv)
        if argv[0] == "ping":
            said = {"stdout": self._pings(int(argv[argv.index("-c") + 1])), "elapsed": 3600}
        elif recorded := [each for each in attempt("tcp").commands if each.role == role]:
            said = recorded[0].model_dump(exclude={"role", "host", "argv"})
        else:
            said = {"stdout": _CONTACT, "elapsed": 1}
        command = Command(role=role, host=self.name, argv=list(argv), **said)
        return FakeJob(self, command.model_copy(update=self._rig.on_job(self, command) or {}))

    def _send(self, argv):
        for peer in self.testbed.hosts:
            if peer is not self and {peer.address, peer.overlay} & set(argv):
                self.testbed.carry(self, peer, _BYTES_A_JOB)

    def _answer(self, words):
        if "address show" in words:
            return json.dumps(self._interfaces()) + "\n"
        if "iptables-save" in words:
            return "\n".join(self._rig.leftovers)
        if "sha256sum" in words:
            return f"alphad {self._rig.build * 64}\n"
        if "command -v" in words:  # no program is missing or unfit
            return ""
        load = f"{_LOAD}some avg10=0.00 total={self._rig.waited_us}\n"
        answers = {"MemTotal": _FACTS, "CLK_TCK": load, "ss -Hln": "LISTEN"}
        answers |= {"iperf3 --version": f"iperf {self._rig.iperf3}", "alphad --version": "1.0"}
        return next((answer for key, answer in answers.items() if key in words), "")

    def _interfaces(self):
        devices = {"eth0": (self.address, "veth")}
        if self.daemons and self.daemons.is_up:
            devices[TUNNEL] = (self.overlay, "tun")
        counted = {"bytes": self.testbed.carried.total(), "packets": 1}
        return [
            {
                "ifname": name,
                "mtu": 1400,
                "flags": ["UP"],
                "linkinfo": {"info_kind": kind},
                "addr_info": [{"scope": "global", "family": "inet", "local": address}],
                "stats64": {"rx": counted, "tx": counted},
            }
            for name, (address, kind) in devices.items()
        ]

    def _pings(self, count):
        rng = random.Random(next(self._rig.seeds))
        ways = [fate_drawer(each, rng) for each in self.testbed.impairment.directions]
        own_ms = self._rig.clean_rtt_ms + (self.daemons.delay_ms if self.daemons else 0)
        lines, began = [], time.time()
        for number in range(1, count + 1):
            if None not in (delays := [way() for way in ways]):
                stamp, rtt = began + number / 1e3, own_ms + 1e3 * sum(delays)
                lines.append(
                    f"[{stamp:.6f}] 64 bytes from x: icmp_seq={number} ttl=64 time={rtt:.3f} ms"
                )
        return "\n".join([*lines, f"{count} packets transmitted, {len(lines)} received\n"])
