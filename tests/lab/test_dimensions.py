"""What studies vary, with real daemons: tunings, directions, relays, hosts and connections."""

import re
from pathlib import Path

import pytest

from analysis.made_up import rows
from meshbench.catalog.loading import load_catalog
from meshbench.model.events import Tune
from meshbench.model.trial import Status
from meshbench.model.tuning import Tuning
from meshbench.plan.profiles import choose_tuning
from meshbench.results.run import Run
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import shell
from meshbench.system.tools import find_program
from meshbench.workloads.support.pings import parse_pings
from running import measure, meshbench, metrics, require, samples, stand_in

pytestmark = pytest.mark.alone

ONCE = {"links": 1, "duration": 1}


def test_a_tuning_is_set_on_the_hosts_alone_and_is_undone():
    names = ["ipv4/tcp_reordering", "ipv4/tcp_wmem", "core/wmem_max"]
    files = [Path("/proc/sys/net", name) for name in names]
    state = shell('cat "$1" "$2"; ip route; tc qdisc show dev eth0', *map(str, files))
    own, catalog = [file.read_text() for file in files], load_catalog()
    with Lab(["one", "two"]) as lab:
        host = lab.hosts[1]
        before = re.sub(r"refcnt \d+", "", host.succeed(state))
        refused = lab.apply(Tune(choose_tuning("tailscale-style", catalog)))
        assert host.succeed(state).split()[:4] == ["10", "4096", "1572864", "6291456"]
        assert [file.read_text() for file in files] == own
        # A namespace has no such setting of its own.
        assert any("wmem_max" in each for each in refused) == (own[2] != "6291456\n")

        queue = choose_tuning("cubic", catalog).model_copy(update={"qdisc": "pfifo"})
        assert lab.apply(Tune(queue)) == [] and "pfifo" in host.succeed(state)
        unknown = queue.model_copy(update={"qdisc": "nonesuch", "congestion_control": "nonesuch"})
        assert [each.count("nonesuch") for each in lab.apply(Tune(unknown))] == [1, 1]
        assert lab.apply(Tune(Tuning())) == []
        assert re.sub(r"refcnt \d+", "", host.succeed(state)) == before


def test_a_tuning_takes_effect_and_the_report_says_what_could_not_be_set(tmp_path):
    require("wireguard-go")
    if "bbr" not in Path("/proc/sys/net/ipv4/tcp_available_congestion_control").read_text():
        pytest.skip("this kernel has not loaded tcp_bbr")
    options = ["--study", "tuning", "--vpn", "wireguard", "--workload", "tcp", "--links", 1]
    options += [
        "--profile",
        "delay 5ms loss 2% rate 100mbit",
        "--tuning",
        "cubic,bbr",
        "--duration",
        1,
    ]
    done = meshbench("run", *options, "--repeats", 1, "--out", tmp_path)

    assert done.returncode == 0, done.stdout
    summary = rows(tmp_path / "report/summary.csv", vpn="wireguard", metric="throughput")
    rates = {row["tuning"]: float(row["median"]) for row in summary}
    assert rates["bbr"] > 1.5 * rates["cubic"]
    facts = [each.attempts[-1].facts for each in Run(tmp_path).results()]
    refused = any("not_tuned" in each for each in facts)
    assert refused == ("qdisc fq" in done.stdout)
    assert refused == any("Tuning incomplete" in each["notes"] for each in samples(tmp_path))


def test_each_direction_has_its_own_rate_and_loss(tmp_path):
    profile = "rate 40mbit reverse rate 10mbit"
    results = measure(
        tmp_path / "rate", vpns=["internal"], profiles=[profile], workloads=["tcp"], duration=1
    )
    assert [each.reading.metrics["throughput"] for each in results] == [pytest.approx(38, 0.25)] * 3

    options = {"vpns": ["internal"], "lab_hosts": ["2"], "duration": 1}
    profile = "delay 1ms reverse delay 3ms loss 5% rate 5mbit limit 20"
    there, back = measure(
        tmp_path / "loss", profiles=[profile], workloads=["udp:rate=10"], preset="thesis", **options
    )
    assert there.reading.metrics["loss"] < 2
    assert back.reading.metrics["throughput"] == pytest.approx(4.8, rel=0.25)
    assert back.attempts[-1].evidence.impairment.profile_drops > 10


def test_jitter_can_keep_order(tmp_path):
    profiles = ["delay 10ms 10ms", "delay 10ms 10ms ordered"]
    results = measure(tmp_path, vpns=["internal"], profiles=profiles, workloads=["ping"], **ONCE)
    for result in results:
        order = [reply.sequence for reply in parse_pings(result.attempts[-1].commands[0]).replies]
        assert (order == sorted(order)) == result.trial.profile.endswith("ordered")
        assert result.reading.metrics["jitter"] > 2


def test_every_vpn_that_says_it_relays_does(tmp_path):
    vpns = [
        name
        for name, module in load_catalog().modules.items()
        if module.vpn.relays and all(map(find_program, module.vpn.binaries))
    ]
    assert "nebula" in vpns
    options = {"path": "relayed", "relay_cores": ["1"], "workloads": ["tcp"], **ONCE}
    results = measure(tmp_path, vpns=vpns, **options)

    assert {each.trial.vpn for each in results} == {"internal", *vpns}
    for result in (each for each in results if each.trial.vpn != "internal"):
        assert result.reading, (result.trial, result.outcome)
        assert 0 < result.reading.metrics["relay_cpu"] < 1.05
        pairs = {(each.source, each.target) for each in result.attempts[-1].evidence.underlay}
        assert ("yuki", "lom") in pairs and ("yuki", "luna") not in pairs


def test_a_fan_and_a_full_mesh_at_two_sizes(tmp_path):
    workloads = ["fan:mss=1200,direction=both", "full-mesh"]
    options = {"lab_hosts": ["3,10"], "duration": 2}
    results = measure(tmp_path, vpns=["nebula"], workloads=workloads, **options)

    assert [each.outcome for each in results if not each.reading] == []
    for result in (each for each in results if each.trial.vpn == "nebula"):
        hosts, reading = 10 if "hosts=10" in result.trial.variant else 3, result.reading
        if result.trial.workload == "fan":
            assert len(reading.flows) == 2 * (hosts - 1) and reading.metrics["mss"] == 1200
            assert {"vpn_memory", "throughput_per_core"} < {each.metric for each in reading.series}
        else:
            assert len(reading.series[0].points) == hosts * (hosts - 1)
            assert 0 < reading.metrics["mesh_time"] < 60


def test_connections_add_up_under_loss(tmp_path):
    options = {"profiles": ["delay 10ms loss 1%"], "workloads": ["tcp", "tcp:streams=16"]}
    results = measure(tmp_path, vpns=["internal"], **options, links=1, duration=2)
    one, many = (metrics(results, variant=each)["throughput"] for each in ("", "streams=16"))
    assert many > 3 * one


def test_a_collapse_is_a_finding_and_not_a_failed_tool(tmp_path, monkeypatch):
    monkeypatch.setattr("meshbench.workloads.support.scope._PATIENCE_SECONDS", 7)
    cut = "[ $1 != --server ] || (sleep 1; iptables -A INPUT -p tcp -j DROP) > /dev/null 2>&1 &"
    stand_in(tmp_path, monkeypatch, "iperf3", f'{cut}\nexec "$real" "$@"')
    (result,) = measure(tmp_path / "run", vpns=["internal"], workloads=["tcp"], links=1)
    assert result.outcome.status is Status.STALLED and "collapsed" in result.outcome.reason
