"""The two ways in which the lab's centre impairs traffic: the kernel's netem, or the emulator."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.impairment import Impairment
from meshbench.model.records import ImpairmentCounters
from meshbench.network import tamperer
from meshbench.network.qdiscs import chain_counters
from meshbench.rigs.lab import network
from meshbench.rigs.lab.namespaces import package_parent
from meshbench.system.host import Host, in_parallel, last_lines, shell

# Floods for a third of a second with batches of 1,200-byte datagrams, which cost the sender little.
_CALIBRATION_SECONDS = 0.3
_CALIBRATION = f"""
import socket, sys, time
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_UDP, 103, 1200)  # UDP_SEGMENT
end = time.monotonic() + {_CALIBRATION_SECONDS}
while time.monotonic() < end:
    sender.sendto(bytes(1200 * 8), (sys.argv[1], 9))
"""
# The emulator has a core to itself while it is calibrated, and shares it during a trial.
_FLOOD_SHARE = 0.4
_FLOOD_STEP = 5000


class Backend(ABC):
    name: str

    def __init__(self, centre: Host, hosts: Sequence[Host], ipv6_prefix: str | None) -> None:
        """`hosts` are those that are wired to the centre."""
        self._ipv6_prefix = ipv6_prefix
        self._splits_batches = False
        self._centre = centre
        self._hosts = hosts

    @abstractmethod
    def apply(self, event: Impair) -> None: ...

    def counters(self) -> ImpairmentCounters:
        listing = self._centre.succeed(["tc", "-json", "-statistics", "qdisc", "show"])
        return chain_counters(json.loads(listing))

    def flood_cap(self) -> int | None:
        return None

    def close(self) -> None:  # noqa: B027
        pass

    def _split_batches(self, wanted: bool) -> None:
        """As they leave the sender's device, after its stack has built them."""
        if wanted != self._splits_batches:
            state, self._splits_batches = "off" if wanted else "on", wanted
            offloads = ["ethtool", "-K", "eth0", "tso", state, "tx-udp-segmentation", state]
            in_parallel(lambda host: host.succeed(offloads), self._hosts)

    def _set_downlinks(self, netem: Impairment, use_netem: bool) -> None:
        network.set_downlinks(self._centre, self._hosts, netem, use_netem, self._ipv6_prefix)
        if netem.corrupt:  # only on its own kind of socket does ping get no damaged replies
            allow = shell('echo "$(id -g) $(id -g)" > /proc/sys/net/ipv4/ping_group_range')
            in_parallel(lambda host: host.succeed(allow), self._hosts)


def has_netem(centre: Host) -> bool:
    probe = shell("tc qdisc add dev lo root netem && tc qdisc del dev lo root")
    return centre.run(probe).returncode == 0


class KernelNetem(Backend):
    name = "netem"
    _has_ingress_wires = False

    def apply(self, event: Impair) -> None:
        netem = event.impairment
        self._split_batches(netem.touches_packets and event.mode == "packets")
        self._set_downlinks(netem, use_netem=True)
        if self._has_ingress_wires:
            network.set_ingress_wires(self._centre, self._hosts, None)
        self._has_ingress_wires = bool(netem.duplicate and netem.wire_ms)
        if self._has_ingress_wires:
            network.set_ingress_wires(self._centre, self._hosts, netem)


class Emulated(Backend):
    name = "emulator"
    _process: subprocess.Popen[str] | None = None
    _flood_cap: ClassVar[int | None] = None  # the machine's, so that all of a run's labs agree
    _has_tampered = _is_steering = False

    def apply(self, event: Impair) -> None:
        netem = event.impairment
        self._queue_to([], Impairment())
        self.close()
        if netem.touches_packets and self._flood_cap is None:
            Emulated._flood_cap = self._calibrate()
        self._set_downlinks(netem, use_netem=False)
        # The rules that pick packets to tamper with would take a batch for one.
        self._split_batches(netem.tampers and event.mode == "packets")
        core = self._reserve_core(netem.touches_packets and event.is_exclusive)
        if netem.touches_packets:
            self._start(event, core)

    def counters(self) -> ImpairmentCounters:
        queue_drops = super().counters().queue_drops
        return ImpairmentCounters.model_validate({"queue_drops": queue_drops, **self._ask()})

    def flood_cap(self) -> int | None:
        return self._flood_cap if self._process else None

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(BrokenPipeError):
                self._process.communicate()
            self._process = None

    def _reserve_core(self, is_wanted: bool) -> int | None:
        """A verdict runs the receiver's network stack, unless that is steered to other cores.

        Only a fast link needs that. Labs that share the machine would all queue for those cores.
        """
        cores = sorted(os.sched_getaffinity(0))
        own = cores.pop(os.getpid() % len(cores))  # two runs tend to differ
        cores = cores if is_wanted else []
        if cores or self._is_steering:
            self._is_steering = network.receive_on(self._hosts, cores) and bool(cores)
        return own if self._is_steering else None

    def _start(self, event: Impair, core: int | None = None) -> None:
        netem = event.impairment
        options = {
            "netem": netem,
            "queues": len(self._hosts),
            "batches": event.mode == "batches",
            "capacity": max(
                direction.delay_line_packets(network.LINK_MBIT) for direction in netem.directions
            ),
            "seed": event.seed,
            "core": core,
        }
        emulator = [sys.executable, "-m", "meshbench.network.emulator", pickle.dumps(options).hex()]
        self._process = subprocess.Popen(
            self._centre.local_command(["env", f"PYTHONPATH={package_parent()}", *emulator]),
            env=self._centre.local_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert self._process.stdout
        try:
            if (said := self._process.stdout.readline()) != "ready\n":
                raise HostError(last_lines(said + self._process.stdout.read()))
            self._queue_to(self._hosts, netem)
        except HostError as error:
            raise MissingRequirementError(
                f"This kernel has no netem, and the emulator cannot start ({error}). "
                "Load sch_netem, or else nfnetlink_queue and xt_NFQUEUE."
            ) from error

    def _queue_to(self, hosts: Sequence[Host], netem: Impairment) -> None:
        rules = []
        for queue, host in enumerate(hosts):
            rule = f"-A FORWARD -o {network.port_of(host)} -j NFQUEUE --queue-num"
            for source in network.reverse_sources(host, hosts) if netem.reverse else []:
                rules.append(f"{rule} {len(hosts) + queue} -i {network.port_of(source)}")
            rules.append(f"{rule} {queue}")
            if netem.tampers:
                copies = f"-o {network.port_of(host)} -m mark --mark {tamperer.MARK}"
                rules.append(f"-A OUTPUT {copies} -j NFQUEUE --queue-num {queue}")
        table = "\n".join(["*filter", *rules, "COMMIT", *self._picking(netem), ""])
        for tables in ("iptables", "ip6tables") if self._ipv6_prefix else ("iptables",):
            self._centre.succeed([f"{tables}-restore"], stdin=table.encode())

    def _picking(self, netem: Impairment) -> list[str]:
        """In a table of their own, since a verdict ends the one that queued the packet."""
        if not (netem.tampers or self._has_tampered):
            return []
        self._has_tampered = True
        shares = {tamperer.DUPLICATE_QUEUE: netem.duplicate, tamperer.CORRUPT_QUEUE: netem.corrupt}
        rule = "-A PREROUTING -m addrtype ! --dst-type LOCAL,MULTICAST -m statistic --mode random"
        rules = [
            f"{rule} --probability {p:.9f} -j NFQUEUE --queue-num {n}"
            for n, p in shares.items()
            if p
        ]
        return ["*raw", *rules, "COMMIT"]

    def _calibrate(self) -> int:
        """How many packets a second the emulator carries on this machine."""
        self._set_downlinks(Impairment(), use_netem=False)
        self._start(Impair(Impairment(delay_ms=4, jitter_ms=4)))
        idle_seconds = self._ask()["cpu_seconds"]
        self._hosts[0].succeed([sys.executable, "-I", "-c", _CALIBRATION, self._hosts[1].address])
        # By its own CPU time, which a busy machine does not change.
        after = self._ask()
        rate = after["packets"] / (after["cpu_seconds"] - idle_seconds)
        self._queue_to([], Impairment())
        self.close()
        return max(1, int(rate * _FLOOD_SHARE / _FLOOD_STEP)) * _FLOOD_STEP

    def _ask(self) -> dict[str, float]:
        if self._process is None:
            return {}
        assert self._process.stdin and self._process.stdout
        try:
            print(file=self._process.stdin, flush=True)
            counters: dict[str, float] = json.loads(self._process.stdout.readline())
        except (BrokenPipeError, ValueError) as error:
            raise HostError("the impairment emulator has ended unexpectedly") from error
        return counters
