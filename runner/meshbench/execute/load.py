"""Reads how much of a machine's CPU went to the run, and how much to other work."""

import contextlib
import os
import re
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from meshbench.model.records import Load
from meshbench.system.host import Host, shell
from meshbench.system.processes import process_stats

_READ = """
echo "asking $$ $(getconf CLK_TCK 2> /dev/null || echo 100)"
grep Cpus_allowed_list /proc/self/status
cat /proc/pressure/cpu /proc/stat /proc/[0-9]*/stat 2> /dev/null
sed 's/^/unit /' /sys/fs/cgroup/system.slice/meshbench*/cgroup.procs 2> /dev/null
exit 0
"""
_PROCESS = re.compile(r"^(\d+) \((.*)\) \S ((?:-?\d+ ){14})", re.MULTILINE)
_KERNEL_THREAD = 0x200000
# They start the VPN and keep its log, and the first inherits the time of all that it has ended.
_ON_OUR_BEHALF = ("systemd", "systemd-journal")


@dataclass(frozen=True)
class Usage:
    """Running totals in seconds, over the cores that the run may use."""

    clock: float
    cores: int
    busy: float
    user: float
    stolen: float
    own: float
    own_user: float
    others: float  # of the processes that can be seen
    waited: float | None  # in which some work waited for a core, if the kernel says


def read_usage(machine: Host) -> Usage:
    if machine.is_remote:
        return parse_usage(machine.succeed(shell(_READ)), None, time.monotonic())
    cores = ",".join(map(str, os.sched_getaffinity(0)))
    lines = [f"asking 0 {os.sysconf('SC_CLK_TCK')}\nCpus_allowed_list: {cores}\n"]
    with contextlib.suppress(OSError):  # a kernel may be built or booted without it
        lines.append(Path("/proc/pressure/cpu").read_text())
    lines += [Path("/proc/stat").read_text(), *process_stats()]
    return parse_usage("".join(lines), os.getpid(), time.monotonic())


def parse_usage(text: str, runner: int | None, clock: float) -> Usage:
    """The run's own processes descend from `runner`, or else from the SSH session that asks."""
    _, asking, hertz, _, allowed, _ = text.split(maxsplit=5)
    spans = [span.split("-") for span in allowed.split(",")]
    cores = {core for span in spans for core in range(int(span[0]), int(span[-1]) + 1)}
    lines = re.findall(r"^cpu(\d+)((?: \d+){8})", text, re.MULTILINE)
    rows = [list(map(int, ticks.split())) for core, ticks in lines if int(core) in cores]
    user, nice, system, _, _, irq, softirq, stolen = (sum(each) for each in zip(*rows, strict=True))

    names, parents, ticks = {}, {}, {}
    for pid, name, numbers in _PROCESS.findall(text):
        parent, _, _, _, _, flags, *_, utime, stime, cutime, cstime = map(int, numbers.split())
        if not flags & _KERNEL_THREAD:  # a VPN in the kernel works in those
            names[int(pid)], parents[int(pid)] = name, parent
            ticks[int(pid)] = (utime + cutime, stime + cstime)

    @cache
    def lineage(pid: int) -> list[int]:
        return [pid, *lineage(parents[pid])] if pid in parents else []

    if runner:
        own = {pid for pid in names if runner in lineage(pid)}
    else:
        session = [pid for pid in lineage(int(asking)) if names[pid].startswith("sshd")][:1]
        roots = {*(session or [1]), *map(int, re.findall(r"^unit (\d+)$", text, re.MULTILINE))}
        own = {pid for pid in names if names[pid] in _ON_OUR_BEHALF or roots & {*lineage(pid)}}
    totals = (
        user + nice + system + irq + softirq,
        user + nice,
        stolen,
        sum(sum(ticks[pid]) for pid in own),
        sum(ticks[pid][0] for pid in own),
        sum(sum(ticks[pid]) for pid in names.keys() - own),
    )
    busy, user_seconds, steal, own_seconds, own_user, others = (n / int(hertz) for n in totals)
    pressure = re.search(r"^some .* total=(\d+)$", text, re.MULTILINE)
    waited = int(pressure[1]) / 1e6 if pressure else None
    return Usage(clock, len(rows), busy, user_seconds, steal, own_seconds, own_user, others, waited)


def pressure_between(before: Usage, after: Usage) -> float | None:
    if before.waited is None or after.waited is None or after.clock <= before.clock:
        return None
    return round((after.waited - before.waited) / (after.clock - before.clock), 3)


def load_between(machine: str, before: Usage, after: Usage) -> Load:
    def spent(kind: str) -> float:
        return max(0.0, float(getattr(after, kind) - getattr(before, kind)))

    # A container does not see its neighbours' processes, and those seen may run on other cores.
    others = max(spent("others"), spent("user") - spent("own_user"))
    return Load(
        machine=machine,
        cores=after.cores,
        seconds=round(spent("clock"), 3),
        busy_seconds=round(spent("busy"), 3),
        other_seconds=round(max(0.0, min(others, spent("busy") - spent("own"))), 3),
        stolen_seconds=round(spent("stolen"), 3),
    )
