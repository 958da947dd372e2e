"""A trial whose packets go through a third host is never reported as direct."""

import csv

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.system.tools import find_program
from vpns.variants import meshbench, write_variant

# The other hosts know only the hub, which forwards. With no probe, only the underlay can tell.
THROUGH_THE_HUB = """
removeAttrs (
  if self.name == hub.name then
    after node "echo 1 > /proc/sys/net/ipv4/ip_forward"
  else
    node // {
      files."peers.conf" = ''
        [Peer]
        PublicKey = ${hub.public."public.key"}
        Endpoint = ${hub.address}:51820
        AllowedIPs = 10.101.0.0/24
      '';
    }
) [ "direct" ]
"""


def test_wireguard_through_the_hub_is_invalid_on_that_link_alone(tunnels, tmp_path):
    if not all(map(find_program, ["wg", "wireguard-go", "iperf3"])):
        pytest.skip("needs wireguard-tools, wireguard-go and iperf3")
    catalog = load_catalog()
    hub, second, third = catalog.machines
    write_variant(tmp_path / "spokes", catalog.modules["wireguard"].file, THROUGH_THE_HUB)

    options = ["--vpn", "spokes", "--modules", tmp_path, "--workload", "tcp", "--duration", "1"]
    options += ["--repeats", "1"]
    done = meshbench("run", *options, "--out", tmp_path / "run")

    assert done.returncode == 1, done.stdout + done.stderr
    assert f"failed a start: it sent {second}>{third}, {third}>{second} through" in done.stdout
    with (tmp_path / "run/report/samples.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["vpn"] == "spokes"]
    assert {(row["source"], row["target"], row["status"]) for row in rows} == {
        (hub, second, "ok"),
        (second, third, "invalid"),
        (third, hub, "ok"),
    }
    (relayed,) = [row for row in rows if row["status"] == "invalid"]
    assert relayed["value"] == ""
    assert f"relayed through {hub}" in relayed["reason"]
