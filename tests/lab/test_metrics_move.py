"""Each metric answers to the network as it should. The margins leave room for a busy machine."""

import json
import statistics
import subprocess

import pytest

from meshbench.workloads.probes.closure import write_closure
from running import measure, metrics, require, stand_in

pytestmark = pytest.mark.alone


def bare(folder, profiles, workloads, **options):
    options |= {"profiles": profiles, "workloads": workloads, "repeats": 1}
    return measure(folder, vpns=["internal"], **options)


def test_a_deep_queue_raises_loaded_latency(tmp_path):
    shallow, deep = "rate 20mbit limit 10", "rate 20mbit limit 1000"
    workloads = ["loaded-latency:load=idle", "loaded-latency:load=up", "loaded-latency:load=down"]
    results = bare(tmp_path, [shallow, deep], workloads, duration=1)

    assert metrics(results, profile=deep, variant="load=idle")["rtt_p50"] < 5
    for load in ("load=up", "load=down"):
        short, long = (metrics(results, profile=each, variant=load) for each in (shallow, deep))
        assert long["rtt_p50"] > max(20, 3 * short["rtt_p50"])
        assert long["throughput"] == pytest.approx(19, rel=0.25)


def test_loss_beyond_recovery_lowers_delivered(tmp_path):
    mild, hopeless = "loss 2%", "delay 60ms loss 10%"
    results = bare(tmp_path, [mild, hopeless], ["rist:buffer=100"], duration=2)

    recovered, lost = (metrics(results, profile=each) for each in (mild, hopeless))
    assert recovered["delivered"] > 98.9 and recovered["recovered_packets"] > 0
    assert recovered["quality"] < 100
    assert 60 < lost["delivered"] < 96 and lost["lost_packets"] > 20
    assert lost["offered_rate"] == pytest.approx(3.3, rel=0.05)


def test_delay_lengthens_every_exchange(tmp_path):
    far = "delay 50ms"
    workloads = ["quic:connections=2", "nix-cache:megabytes=0.3", "qperf", "ping"]
    results = bare(tmp_path, ["baseline", far], workloads, duration=1)

    def pair(workload, metric, **cell):
        return [
            metrics(results, profile=profile, workload=workload, **cell)[metric]
            for profile in ("baseline", far)
        ]

    near, slow = pair("quic", "handshake")
    assert near < 90 and 99 <= slow < 200
    assert pair("quic", "ttfb")[1] >= 199
    near, slow = pair("nix-cache", "download_time")
    assert slow > near + 0.4
    for protocol, variant in (("tcp", ""), ("udp", "protocol=udp")):
        near, slow = pair("qperf", f"{protocol}_latency", variant=variant)
        assert near < 10 and 45 < slow < 65
    near, slow = pair("ping", "rtt_p50")
    assert slow - near == pytest.approx(100, abs=3)


def test_udp_sees_the_profiles_loss(tmp_path):
    udp = metrics(bare(tmp_path, ["delay 2ms loss 1%"], ["udp:rate=10"], duration=2))
    assert 0.2 < udp["loss"] < 5
    assert udp["throughput"] < udp["offered_rate"] == pytest.approx(10, rel=0.05)


def test_qperf_is_not_fooled_by_a_lost_datagram(tmp_path, monkeypatch):
    # The 21st of the latency test's one-byte datagrams, and no other, is dropped.
    rule = "INPUT -p udp -m length --length 29 -m statistic --mode nth --every 999999 --packet 20"
    lose = f'[ "$#" != 2 ] || iptables -A {rule} -j DROP'
    stand_in(tmp_path, monkeypatch, "qperf", f'{lose}\nexec "$real" "$@"')
    (result,) = bare(tmp_path / "run", ["delay 10ms"], ["qperf:protocol=udp,duration=2"])

    # Left to itself, qperf would spread its wait over the 20 exchanges, and say 50 ms.
    assert 9 < metrics([result])["udp_latency"] < 20
    assert any("until the first loss" in note for note in result.reading.notes)


def test_impairing_whole_batches_flatters_the_bare_link(tmp_path):
    def throughput(mode):
        results = bare(tmp_path / mode, ["delay 2ms loss 1%"], ["tcp"], duration=1, impair=mode)
        assert {each.trial.variant for each in results} == {
            "" if mode == "packets" else "impair=batches"
        }
        return statistics.median(each.reading.metrics["throughput"] for each in results)

    assert throughput("batches") > 2 * throughput("packets")


def test_the_generated_closure_is_one_that_nix_accepts(tmp_path):
    require("nix")
    root = write_closure(tmp_path / "a", 7, 370, 2_000_000)
    assert write_closure(tmp_path / "b", 7, 370, 2_000_000) == root
    assert write_closure(tmp_path / "c", 8, 370, 2_000_000) != root

    def nix(*arguments):
        command = ["nix", "--experimental-features", "nix-command", *arguments]
        command += ["--store", f"file://{tmp_path}/a", "--recursive", root]
        return subprocess.run(command, check=True, capture_output=True).stdout

    nix("store", "verify", "--no-trust")
    listing = json.loads(nix("path-info", "--json"))
    sizes = sorted(
        each["narSize"] for each in (listing.values() if isinstance(listing, dict) else listing)
    )
    assert len(sizes) == 370
    assert sum(sizes[-37:]) > sum(sizes) / 2
