"""What needs the guests' kernel, with programs that no Debian package has."""

import contextlib
import shlex

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.system.tools import find_program
from qemu.owner import finish_run, records, samples, start_run

pytestmark = pytest.mark.qemu


@contextlib.contextmanager
def installed(guests, programs):
    found = {name: find_program(name) for name in programs}
    if missing := [name for name, file in found.items() if not file]:
        pytest.skip(f"not on PATH: {', '.join(missing)}")
    links = {f"/usr/local/sbin/{name}": file for name, file in found.items()}
    for guest in guests:
        guest.succeed("\n".join(shlex.join(["ln", "-s", to, link]) for link, to in links.items()))
    try:
        yield
    finally:
        for guest in guests:
            guest.succeed(shlex.join(["rm", *links]))


@contextlib.contextmanager
def default_routes(guests):
    """To an address of the guests' own bridge that nobody has."""
    for guest in guests:
        guest.succeed("ip route add default via 10.199.0.253")
    try:
        yield
    finally:
        for guest in guests:
            guest.succeed("ip route delete default")


def needs(*vpns):
    modules = load_catalog().modules
    return {program for vpn in vpns for program in modules[vpn].vpn.binaries}


def test_the_relay_study_runs_through_hyper_derp_and_derper(guests, tmp_path):
    out = tmp_path / "run"
    relays = ["headscale:relay=hyper-derp", "headscale:relay=derper"]
    options = ["--study=relay", "--relay-cores=1", "--workload=ping,tcp", "--repeats=1"]
    options += ["--duration=3", *(f"--vpn={each}" for each in relays)]
    with installed(guests, {*needs("headscale"), "hyper-derp", "derper"}):
        finish_run(start_run(guests.specs, out, *options), status=0)
    rows = [row for row in samples(out) if row["metric"] in ("rtt", "throughput")]
    relayed = {(row["vpn"], row["workload"]) for row in rows if row["path"] == "relayed"}
    assert relayed == {(vpn, workload) for vpn in relays for workload in ("ping", "tcp")}


def test_wireguard_based_vpns_take_the_kernels(guests, tmp_path):
    out, vpns = tmp_path / "run", ["innernet", "netbird", "netmaker"]
    options = [f"--vpn={','.join(vpns)}", "--workload=ping", "--links=1", "--repeats=1"]
    with installed(guests, needs(*vpns)), default_routes(guests):
        finish_run(start_run(guests.specs, out, *options), status=0)
    titles = {mesh["title"] for mesh in records(out, "meshes")}
    assert titles >= {"innernet (kernel)", "NetBird (kernel)", "Netmaker (kernel)"}
