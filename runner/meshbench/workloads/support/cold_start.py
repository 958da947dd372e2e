"""Brings a VPN up behind NAT, and waits until two members have the best path that they will get."""

import time
from dataclasses import replace

from meshbench.catalog.declarations import Traversal
from meshbench.model.errors import HostError
from meshbench.model.events import ForgetMappings
from meshbench.model.network import Link
from meshbench.model.trial import DIRECT
from meshbench.network.path import Path
from meshbench.system.host import in_parallel, shell
from meshbench.vpn.contact import ColdStart
from meshbench.vpn.mesh import CONNECT_SECONDS, Mesh
from meshbench.workloads.support.path_meter import Metered, PathMeter, meter_interval
from meshbench.workloads.support.stagger import ALONE, Turn
from meshbench.workloads.support.work_folder import WorkFolder

# The bare link has nothing to set up, and no other way to try.
_BARE_LINK = Traversal.model_validate({"connectSeconds": 1, "directSeconds": 0})
_LEAST_WATCH_SECONDS = 2.2  # after the first reply, for a path to prove steady
_ROUND_TRIPS = 10
_POLL_SECONDS, _EAGER_POLL_SECONDS = 0.25, 0.05


def start_behind_nat(
    mesh: Mesh, folder: WorkFolder, link: Link, path: Path, waits: Traversal, turn: Turn = ALONE
) -> None:
    """Sets `mesh.cold_start`."""
    is_blocked = any(access.blocks_udp for access in mesh.testbed.accesses)
    slack = _ROUND_TRIPS * 2 * path.rtt  # through the hub
    to_connect = waits.connect_seconds + waits.fallback_seconds * is_blocked + slack
    with mesh.scrubbing():
        _start_hub(mesh, folder, link)
        limits = (to_connect, waits.direct_seconds + slack)
        found = _connect(mesh, folder, link, meter_interval(path), limits, turn)
        if not found.unreachable:
            found = replace(found, unreachable=_greet_the_others(mesh, link, to_connect))
        mesh.cold_start = found


def traversal_of(mesh: Mesh, limit: float | None = None) -> Traversal:
    """`limit` replaces the waits that the module declares."""
    declared = mesh.choice.module and mesh.choice.module.vpn.traversal
    if declared and limit:
        waits = {"connect_seconds": limit, "direct_seconds": limit, "fallback_seconds": 0}
        return declared.model_copy(update=waits)
    return declared or _BARE_LINK


def missing_fallback(mesh: Mesh) -> str:
    """Why this VPN cannot be judged where UDP is blocked; empty if it can."""
    hub, folder = mesh.testbed.hosts[0], mesh.choice.bin_folder or ""
    for program in traversal_of(mesh).fallback_binaries:
        if hub.run(shell('PATH=${2:+$2:}$PATH; command -v "$1"', program, folder)).returncode:
            return f"its fallback for blocked UDP needs {program} on {hub.name}. Put it on PATH"
    return ""


def _start_hub(mesh: Mesh, folder: WorkFolder, link: Link) -> None:
    hub = mesh.testbed.hosts[0]
    mesh.install()
    folder.probe(mesh.testbed.host(link[0]), "path_meter")  # installed before the clock starts
    if mesh.choice.module:
        mesh.start_on(hub.name)
        if not (end := mesh.find_end(hub, CONNECT_SECONDS)):
            raise HostError(f"the VPN on {hub.name} got no address{mesh.last_words(hub.name)}")
        mesh.overlay.ends[hub.name] = end
    mesh.testbed.apply(ForgetMappings())


def _connect(
    mesh: Mesh,
    folder: WorkFolder,
    link: Link,
    interval: float,
    limits: tuple[float, float],
    turn: Turn,
) -> ColdStart:
    (hub, *members), (to_connect, to_go_direct) = mesh.testbed.hosts, limits
    turn.renew()
    began = time.monotonic()
    if mesh.choice.module:
        # Whoever can be called comes first: a call that finds nobody may not be repeated soon.
        for is_public in (True, False):
            due = [host.name for host in members if bool(host.placement.reached_at) == is_public]
            in_parallel(mesh.start_on, due)
    for host in members:
        if not (end := mesh.find_end(host, began + to_connect - time.monotonic())):
            waited = time.monotonic() - began
            return ColdStart(f"{host.name} got no overlay address in {waited:.0f} s", waited=waited)
        mesh.overlay.ends[host.name] = end

    ends = (mesh.overlay.ends[link[0]], mesh.overlay.ends[link[1]])
    meter = PathMeter(folder, ends, hub, to_connect + to_go_direct + _LEAST_WATCH_SECONDS, interval)
    offset = meter.began - began
    try:
        while True:
            mesh.require_alive()
            seen = meter.read()
            if seen.answered or not mesh.choice.module:
                turn.release()
            if (first := seen.first_reply) is None:
                if meter.clock > max(to_connect - offset, 1) + _POLL_SECONDS:
                    break
            elif seen.direct_since or seen.until > first + max(to_go_direct, _LEAST_WATCH_SECONDS):
                break
            # Other labs wait until the first reply is seen.
            time.sleep(_EAGER_POLL_SECONDS if first is None and meter.clock < 1 else _POLL_SECONDS)
    finally:
        command = meter.job.stop()
    seen, waited = Metered.parse(command.stdout), time.monotonic() - began
    path = DIRECT if seen.direct_since else seen.path_at(seen.until)
    turn.renew()  # what follows is a burst too, and would lengthen another lab's start
    silence = f"{link[0]} got no answer from {link[1]} in {waited:.0f} s"
    return ColdStart("" if path else silence, path, command, offset, waited)


def _greet_the_others(mesh: Mesh, link: Link, seconds: float) -> str:
    """A member that can call out, but cannot be called, is not part of a mesh."""
    back = mesh.contact((link[1], link[0]), seconds=seconds).job
    if back.finish().exit_status:
        mesh.require_alive()
        return f"{link[1]} answers {link[0]}, but could not call it in {seconds:.0f} s"
    mesh.await_mesh()
    mesh.read_ends_again()
    return ""
