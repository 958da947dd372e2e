"""Each check refuses a real attempt once the thing that it checks is wrong."""

import json

import pytest

from meshbench.execute.ledger import Ledger
from meshbench.judge.checks import judge
from meshbench.model.records import ImpairmentCounters
from meshbench.model.trial import Cause, Status
from meshbench.results.folder import RunWriter
from meshbench.results.run import Run
from runner.recorded import FORMAT_1, attempt, command, with_command, with_evidence


def refusal(altered, status=Status.INVALID):
    verdict = judge(altered)
    assert (verdict.outcome.status, verdict.reading) == (status, None)
    return verdict.outcome.reason


def with_underlay(original, **sizes):
    underlay = [
        each.model_copy(update={"bytes": sizes.get(f"{each.source}_{each.target}", each.bytes)})
        for each in original.evidence.underlay
    ]
    return with_evidence(original, underlay=underlay)


def test_traffic_that_bypassed_the_tunnel():
    tcp = attempt("tcp")
    idle = tcp.evidence.tunnel["yuki"].model_copy(update={"rx_bytes": 900})
    assert "bypassed" in refusal(with_evidence(tcp, tunnel={**tcp.evidence.tunnel, "yuki": idle}))
    assert "was gone" in refusal(with_evidence(tcp, tunnel={}))


@pytest.mark.parametrize("workload", ["tcp", "ping"])
def test_traffic_through_a_third_host(workload):
    original = attempt(workload)
    size = judge(original).reading.flows[0].bytes
    relayed = with_underlay(original, lom_yuki=100, lom_luna=size, luna_yuki=size)
    assert "relayed through luna" in refusal(relayed)


def test_traffic_that_was_partly_relayed():
    tcp = attempt("tcp")
    size = judge(tcp).reading.flows[0].bytes
    assert "relayed" in refusal(with_underlay(tcp, lom_luna=size // 3, luna_yuki=size // 3))


def test_one_flow_of_parallel_that_took_another_way():
    assert "not direct" in refusal(with_underlay(attempt("parallel"), luna_lom=1000))


def test_a_path_that_the_vpn_calls_relayed():
    assert "says the VPN" in refusal(with_evidence(attempt("tcp"), relayed=["lom>yuki"]))


def test_another_vpn():
    assert "wg0 on lom" in refusal(with_evidence(attempt("tcp"), other_vpns=["wg0 on lom"]))


def test_an_emulator_that_dropped_or_lagged():
    def judged(**counters):
        return with_evidence(attempt("tcp"), impairment=ImpairmentCounters(**counters))

    assert "overflowed" in refusal(judged(packets=1000, overflow_drops=1))
    assert "fell behind by 3.0 ms" in refusal(judged(packets=1000, late_ms=3000))
    assert judge(judged(packets=1000, late_ms=100, queue_drops=500, profile_drops=10)).reading


@pytest.mark.parametrize(("stolen_ms", "retried"), [(10, False), (400, True)])
def test_lateness_is_retried_only_if_a_hypervisor_took_the_cores(tmp_path, stolen_ms, retried):
    counters = ImpairmentCounters(packets=1000, late_ms=3000, stolen_ms=stolen_ms)
    late = with_evidence(attempt("tcp"), impairment=counters)
    assert (f"withheld the cores for {stolen_ms} ms" in refusal(late)) == retried
    assert judge(late).outcome.cause is not Cause.SETUP

    manifest = Run(FORMAT_1).manifest
    ledger = Ledger(manifest.plan, RunWriter(tmp_path, manifest))
    ledger.record(0, late, may_retry=True)
    assert (0 in ledger.due) == retried


def test_an_attempt_without_counters():
    assert "no counters" in refusal(attempt("tcp").model_copy(update={"evidence": None}))


def test_a_video_of_which_nothing_arrived_is_not_quality_100():
    nothing = with_command(attempt("rist"), "counter", stdout='{"packets": 0, "bytes": 0}')
    assert "none of" in refusal(nothing, Status.STALLED)


def test_a_video_that_was_sent_too_slowly():
    slow = '{"packets": 100, "bytes": 131600, "seconds": 10}'
    assert "went out at 0.11" in refusal(with_command(attempt("rist"), "feeder", stdout=slow))


def test_a_nix_copy_that_exits_0_and_copies_nothing():
    reason = refusal(with_command(attempt("nix-cache"), "inventory", stdout=""), Status.FAILED)
    assert "only 0 of 30 paths" in reason


def test_a_quic_client_that_exits_0_without_an_answer():
    silent = with_command(attempt("quic"), "short download", stdout="", stderr="ERR_HANDSHAKE")
    assert "ERR_HANDSHAKE" in refusal(silent, Status.FAILED)


def test_pings_that_outlasted_their_load():
    loaded = attempt("loaded-latency", "load=both")
    assert "did not all run" in refusal(with_command(loaded, "ping", stderr="load sockets: 2 of 4"))


def test_a_host_that_never_reconnects():
    silent = with_command(attempt("reconnect"), "contact", stdout="began 1.0\n", ending="deadline")
    assert "no answer" in refusal(silent, Status.TIMEOUT)


def test_qperfs_wait_for_a_lost_datagram_is_no_latency():
    original = attempt("qperf", "protocol=udp")
    figures = "udp_lat:\n    latency = 10000000 ns\n    loc_recv_msgs = 50\n"

    def latency(waits):
        altered = with_command(original, "latency", stdout=f'{figures}{{"waits": {waits}}}')
        return judge(altered).reading.metrics.get("udp_latency")

    assert latency([[0.23, 1.03]]) == pytest.approx(2)
    assert latency([[0.2, 0.4]]) == pytest.approx(10, rel=0.011)
    assert latency([[0.03, 0.24], [1.03, 1.25]]) is None


def test_a_kernel_vpns_cost_is_unavailable_and_not_zero():
    tcp = attempt("tcp")
    reading = judge(tcp.model_copy(update={"facts": {"data_plane": "kernel"}})).reading
    assert set(reading.unavailable) - {"rtt_min"} == {
        "vpn_cpu",
        "vpn_memory",
        "throughput_per_core",
    }
    assert not reading.unavailable.keys() & reading.metrics.keys()
    assert reading.metrics["host_cpu"] > 0


def test_resources_follow_the_samples():
    def sample(time, cpu, mib):
        ticks = f'"busy_ticks": {time * 50}, "all_ticks": {time * 200}'
        return f'{{"time": {time}, {ticks}, "cpu_seconds": {cpu}, "resident_bytes": {mib << 20}}}\n'

    samples = sample(10, 1, 20) + sample(11, 1.25, 30) + sample(12, 2, 25)
    reading = judge(with_command(attempt("tcp"), "resources", stdout=samples)).reading
    megabits = reading.flows[0].bytes * 8 / 1e6
    expected = {"vpn_cpu": 1, "vpn_memory": 30, "host_cpu": 25, "throughput_per_core": megabits / 2}
    assert {name: reading.metrics[name] for name in expected} == pytest.approx(expected)


def test_a_relayed_trial_counts_only_if_it_crossed_the_relay():
    original = attempt("tcp")
    (sent,) = [t for t in original.evidence.underlay if (t.source, t.target) == ("lom", "yuki")]
    legs = [sent.model_copy(update={"target": "luna"}), sent.model_copy(update={"source": "luna"})]
    assert judge(with_evidence(original, relay="luna", underlay=legs)).reading
    for underlay in ([sent], [sent, *legs], legs[:1]):
        outcome = judge(with_evidence(original, relay="luna", underlay=underlay)).outcome
        assert outcome.status is Status.INVALID and "not through luna" in outcome.reason


def test_video_that_comes_out_in_other_pieces_is_not_counted_as_delivered():
    original = attempt("rist")
    got = json.loads(command(original, "counter").stdout)
    altered = json.dumps(got | {"bytes": got["bytes"] - 100})
    outcome = judge(with_command(original, "counter", stdout=altered)).outcome
    assert outcome.status is Status.INVALID and "other sizes" in outcome.reason
