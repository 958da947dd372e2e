"""Each kind of gateway, seen with plain sockets, and real VPNs behind them."""

import json
import time

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.execute.nat_check import check_gateways
from meshbench.model.events import ForgetMappings, Impair
from meshbench.model.netem import parse_netem
from meshbench.model.network import Network, nodes_of
from meshbench.model.trial import Status
from meshbench.rigs.lab import gateway
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import wait_until
from running import measure, meshbench, own_network, require, samples

HOSTS = ["hub", "inside", "outside"]
# Sends from port 7000 to each place in turn, and prints each datagram that comes.
TALK = """
import json, socket, sys
own, *places = json.loads(sys.argv[1])
s = socket.socket(socket.AF_INET6 if ":" in own[0] else socket.AF_INET, socket.SOCK_DGRAM)
s.bind(tuple(own))
for place in places:
    s.sendto(b"hello", tuple(place))
print("ready", flush=True)
while sys.argv[2] == "stay":
    print(json.dumps(s.recvfrom(99)[1][:2]), flush=True)
"""


@pytest.fixture(scope="module")
def kinds():
    require("nft", "conntrack")
    return load_catalog().accesses


def talk(host, own, *places, stay=False):
    argv = [host.python, "-IS", "-c", TALK, json.dumps([own, *places]), "stay" * stay]
    job = host.start(argv, deadline=60)
    assert wait_until(lambda: "ready" in job.output(), 20), job.output()
    return job


def heard(job, count):
    wait_until(lambda: len(job.output().splitlines()) > count, 5 if count else 0.3)
    time.sleep(0.2)
    return [tuple(json.loads(line)) for line in job.output().splitlines()[1:]]


@pytest.mark.parametrize(
    ("kind", "one_port", "let_in"),
    [
        ("none", True, 3),
        ("full-cone", True, 3),
        ("restricted", True, 2),
        ("port-restricted", True, 1),
        ("symmetric", False, 1),
        ("cgnat", False, 1),
        ("ipv6-only", True, 1),
    ],
)
def test_who_may_send_in_and_which_port_is_used(kinds, kind, one_port, let_in):
    with Lab(HOSTS, accesses=[kinds[kind], kinds["none"]]) as lab:
        hub, inside, outside = lab.hosts
        first, second = (host.placement.reached_at[-1] for host in (hub, outside))
        listener = talk(hub, (first, 7001), stay=True)
        member = talk(inside, (inside.address, 7000), (first, 7001), stay=True)
        (mapped,) = heard(listener, 1)
        listener.stop()
        assert (mapped[0] == inside.address) == (kind in ("none", "ipv6-only"))

        # The same address and port, another port, and another address.
        senders = [(hub, (first, 7001)), (hub, (first, 7002)), (outside, (second, 7001))]
        for host, place in senders:
            talk(host, place, mapped).finish()
        assert heard(member, let_in) == [place for _, place in senders[:let_in]]

        member.stop()
        listeners = [talk(hub, (first, 7003), stay=True), talk(outside, (second, 7003), stay=True)]
        talk(inside, (inside.address, 7000), (first, 7003), (second, 7003)).finish()
        ports = {mapped[1], *(heard(each, 1)[0][1] for each in listeners)}
        assert (len(ports) == 1) == one_port


def test_a_full_cone_is_closed_until_a_port_is_mapped_and_again_when_it_forgets(kinds):
    with Lab(HOSTS, accesses=[kinds["full-cone"], kinds["none"]]) as lab:
        hub, inside, outside = lab.hosts
        public = (lab.edge_of(inside).address, 7000)
        member = talk(inside, (inside.address, 7000), stay=True)
        talk(outside, (outside.address, 7001), public).finish()
        assert heard(member, 0) == []
        member.stop()
        member = talk(inside, (inside.address, 7000), (hub.address, 9), stay=True)
        talk(outside, (outside.address, 7002), public).finish()
        lab.apply(ForgetMappings())
        talk(outside, (outside.address, 7002), public).finish()
        assert heard(member, 1) == [(outside.address, 7002)]


def test_an_early_packet_from_the_peer_does_not_turn_a_cone_symmetric(kinds):
    with Lab(HOSTS, accesses=[kinds["port-restricted"], kinds["none"]]) as lab:
        _, inside, outside = lab.hosts
        public = (lab.edge_of(inside).address, 7000)
        peer = talk(outside, (outside.address, 7001), public, stay=True)
        talk(inside, (inside.address, 7000), (outside.address, 7001)).finish()
        assert heard(peer, 1) == [public]


def test_a_declared_timeout_ends_a_mapping(kinds):
    brief = kinds["port-restricted"].model_copy(
        update={"mapping_seconds": 2, "unanswered_seconds": 2}
    )
    with Lab(HOSTS, accesses=[brief, kinds["port-restricted"]]) as lab:
        hub, *members = lab.hosts
        jobs = [
            talk(each, (each.address, 7000), (hub.address, 7001), stay=True) for each in members
        ]
        time.sleep(3)
        talk(
            hub, (hub.address, 7001), *((lab.edge_of(each).address, 7000) for each in members)
        ).finish()
        assert [len(heard(jobs[1], 1)), len(heard(jobs[0], 0))] == [1, 0]


def test_one_lan_has_one_address_and_no_hairpin(kinds):
    with Lab(HOSTS, accesses=[kinds["same-lan"]] * 2) as lab:
        hub, one, other = lab.hosts
        assert lab.edge_of(one) is lab.edge_of(other)
        member = talk(one, (one.address, 7000), (hub.address, 9), stay=True)
        talk(other, (other.address, 7001), (lab.edge_of(one).address, 7000)).finish()
        talk(other, (other.address, 7002), (one.address, 7000)).finish()
        assert heard(member, 1) == [(other.address, 7002)]


def test_a_hotel_a_carrier_and_ipv6_are_what_they_say(kinds):
    accesses = [kinds[name] for name in ("udp-blocked", "cgnat", "ipv6-only")]
    with Lab([*HOSTS, "phone"], accesses=accesses) as lab:
        hub, guest, mobile, phone = lab.hosts
        seen = lab.observe_nat(guest, 0.2)
        assert (seen.udp, seen.tcp_ports) == (False, {80: True, 443: True, 3478: False})
        assert guest.run(["ping", "-c", "1", "-W", "0.3", hub.address]).returncode
        assert (
            "100.64.3.1" in mobile.run(["ping", "-c", "1", "-t", "2", hub.address]).stdout.decode()
        )
        assert phone.succeed(["ip", "-4", "-o", "address", "show", "dev", "eth0"]) == ""

        lab.apply(Impair(parse_netem("delay 30ms reverse delay 10ms")))
        said = phone.succeed(["ping", "-c", "3", "-i", "0.1", hub.placement.reached_at[1]])
        assert 39 < float(said.rpartition("= ")[2].split("/")[0]) < 55


def test_the_probe_tells_every_kind_from_every_other(kinds):
    names = [name for name in kinds if name != "same-lan"]
    with Lab(
        ["hub", *(f"m{n}" for n in range(len(names)))], accesses=[kinds[n] for n in names]
    ) as lab:
        for name, host in zip(names, lab.hosts[1:], strict=True):
            seen = lab.observe_nat(host, 0.1)
            fits = [other for other in names if not kinds[other].contradiction(seen)]
            assert fits == [name], seen


def test_members_that_should_share_a_gateway_and_do_not_are_caught(kinds):
    with Lab(HOSTS, accesses=[kinds["port-restricted"]] * 2) as lab:
        checks = check_gateways(lab, Network(nodes=nodes_of(HOSTS)).behind([kinds["same-lan"]]))
    assert checks[-1].problem == "inside and outside do not share one gateway"


def test_a_wrong_gateway_makes_its_trials_invalid(kinds, tmp_path, monkeypatch):
    ruleset = gateway.ruleset
    monkeypatch.setattr(gateway, "ruleset", lambda *_: ruleset(kinds["symmetric"], False))
    results = measure(tmp_path, vpns=["nebula"], nats=["port-restricted"], workloads=["traversal"])
    assert [each.outcome.status for each in results] == [Status.INVALID] * 2
    assert "not port-restricted: it picks a new public port" in results[0].outcome.reason
    assert not list(tmp_path.glob("meshes/*"))


@pytest.mark.parametrize(
    ("kind", "workload", "path"),
    [("port-restricted", "traversal", "direct"), ("symmetric", "traversal:limit=3", "relayed")],
)
def test_nebula_punches_through_home_routers_and_not_offices(kinds, tmp_path, kind, workload, path):
    results = measure(tmp_path, vpns=["nebula"], nats=[kind], workloads=[workload])
    bare, nebula = sorted(results, key=lambda each: each.trial.vpn)
    assert bare.outcome.status is Status.UNREACHABLE and bare.attempts[-1].facts["waited"] >= 1
    metrics = nebula.reading.metrics
    assert (nebula.reading.path, metrics["direct"]) == (path, path == "direct")
    assert ("direct_time" in metrics) == (path == "direct")


def test_a_relayed_trial_counts_and_is_labelled(kinds, tmp_path):
    require("wg", "wireguard-go", "iperf3")
    before = own_network()
    options = ["--vpn", "wireguard", "--nat", "none/cgnat,cgnat", "--repeats", 1, "--links", 1]
    done = meshbench("run", *options, "--workload", "tcp:duration=1", "--out", tmp_path)
    assert done.returncode == 0 and own_network() == before, done.stdout
    rows = [row for row in samples(tmp_path) if row["metric"] in ("", "throughput")]
    assert sorted(
        (r["vpn"], r["variant"], r["status"], r["path"], bool(r["value"])) for r in rows
    ) == [
        ("internal", "nat=cgnat/cgnat", "unreachable", "", False),
        ("internal", "nat=none/cgnat", "unreachable", "", False),
        ("wireguard", "nat=cgnat/cgnat;path=relayed", "ok", "relayed", True),
        ("wireguard", "nat=none/cgnat", "ok", "direct", True),
    ]
    assert {row["nat"] for row in rows} == {"none/cgnat", "cgnat/cgnat"}
