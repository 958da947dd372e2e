"""Events whose downtime is known, and an idle mesh whose traffic can be computed."""

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.model.events import Heal, Obstruct, Rebind, Roam
from meshbench.model.trial import Status
from meshbench.provision.scaffold import write_module
from meshbench.rigs.lab.testbed import Lab
from running import measure, require
from vpns.variants import write_variant

# Once it has lost its peer, it stays down until 5 s after the underlay is back.
FIVE_SECONDS = """
if self.index != 2 then node else service node { run = ''
  passes() { ping -n -q -c 1 -W 0.1 ${hub.address} > /dev/null 2>&1; }
  while sleep 0.2; do
    if ! passes && ! passes && ! passes && ! passes && ! passes; then
      tc qdisc add dev mb-plain root pfifo limit 0
      until passes; do :; done
      sleep 5
      tc qdisc del dev mb-plain root
    fi
  done
''; }
"""


@pytest.fixture(autouse=True)
def has_nat():
    require("nft", "conntrack")


def recovery(folder, vpn, settings, **options):
    spec = f"recovery:spread=0.5,{settings}"
    (result,) = measure(folder, vpn == "internal", vpns=[vpn], workloads=[spec], **options)
    return result


def test_the_bare_link_is_back_as_soon_as_an_outage_ends(tmp_path):
    result = recovery(tmp_path, "internal", "event=outage,duration=3")
    metrics = result.reading.metrics
    assert metrics["downtime"] < 0.2 and metrics["recovered"] == metrics["survived"] == 1
    silent_from = next(at for at, state in result.reading.series[0].points if not state)
    assert silent_from == pytest.approx(-3, abs=0.4)


def test_a_reconnection_timer_of_five_seconds_measures_as_that(tmp_path):
    plain = write_module("plain", tmp_path / "base") / "vpn.nix"
    write_variant(tmp_path / "modules/timer", plain, FIVE_SECONDS)
    result = recovery(
        tmp_path / "run", "timer", "event=outage,duration=2", modules=[tmp_path / "modules"]
    )
    assert result.reading.metrics["downtime"] == pytest.approx(5.1, abs=0.4)


def test_wireguard_roams_within_its_keepalive(tmp_path):
    reading = recovery(tmp_path, "wireguard", "event=roam").reading
    assert reading.metrics["downtime"] < 25 and reading.metrics["recovered"] == 1
    assert reading.path == "relayed" and reading.metrics["direct_after"] == 0


def test_a_module_that_pins_its_peers_address_does_not_recover(tmp_path):
    plain = write_module("plain", tmp_path / "base") / "vpn.nix"
    write_variant(tmp_path / "modules/pinned", plain, fields="{ traversal = { }; }")
    options = {"modules": [tmp_path / "modules"], "nats": ["none"]}
    result = recovery(tmp_path / "run", "pinned", "event=roam,limit=3", **options)
    assert result.outcome.status is Status.OK and result.reading.exceeded == {"downtime": 3}
    metrics = result.reading.metrics
    assert (metrics["recovered"], metrics["survived"], "downtime" in metrics) == (0, 0, False)


def test_a_black_hole_stops_full_size_packets_on_the_bare_link(tmp_path):
    result = recovery(tmp_path, "internal", "event=mtu-drop,limit=2")
    assert result.reading.exceeded == {"downtime": 2}
    assert "1300 bytes are lost, and those of 1280 pass" in result.attempts[-1].facts["proof"]


@pytest.mark.parametrize("event", ["roam", "rebind", "outage", "udp-blocked", "mtu-drop"])
def test_an_event_that_does_not_happen_is_invalid(tmp_path, monkeypatch, event):
    apply = Lab.apply
    lost = Roam | Rebind | Obstruct
    monkeypatch.setattr(Lab, "apply", lambda lab, e: [] if isinstance(e, lost) else apply(lab, e))
    outcome = recovery(tmp_path, "wireguard", f"event={event}").outcome
    assert outcome.status is Status.INVALID and "cannot be proven" in outcome.reason


def test_an_event_that_needs_a_nat_says_so(tmp_path):
    outcome = recovery(tmp_path, "internal", "event=rebind", nats=["none"]).outcome
    assert outcome.status is Status.UNSUPPORTED and "no UDP mappings" in outcome.reason


@pytest.mark.parametrize("kind", ["full-cone", "cgnat", "ipv6-only", "none"])
def test_the_network_is_whole_again_after_each_event(kind):
    kinds = load_catalog().accesses
    with Lab(["hub", "one", "two"], accesses=[kinds[kind], kinds["ipv6-only"]]) as lab:
        hub, member, _ = lab.hosts
        far = hub.placement.reached_at[kind == "ipv6-only"]

        def state():
            seen = lab.observe_nat(member, 0.1)
            full = ["ping", "-c", "1", "-W", "1", "-M", "do", "-s", "1452", far]
            return seen.address, kinds[kind].contradiction(seen), member.run(full).returncode

        whole = state()
        assert whole[1:] == ("", 0)
        events = [Roam("one"), Obstruct("one", "large", 1280), Obstruct("one", "udp")]
        for event in events:
            lab.apply(event)
            changed = state()
            assert changed != whole and (not isinstance(event, Roam) or changed[1:] == ("", 0))
            lab.apply(Heal())
            assert state() == whole
        if kind == "full-cone":
            lab.apply(Rebind("one"))
            assert state() == whole and lab.observe_nat(member, 0.1).port > 60000


def test_idle_wireguard_sends_what_its_keepalives_weigh(tmp_path, monkeypatch):
    """With keepalives a second apart, and a NAT that forgets in three."""
    catalog = load_catalog()
    base = catalog.modules["wireguard"].file
    peers = 'builtins.replaceStrings [ "= 25" ] [ "= 1" ] node.files."peers.conf"'
    faster = f'node // {{ files."peers.conf" = {peers}; }}'
    write_variant(tmp_path / "modules/eager", base, faster)
    catalog = load_catalog([tmp_path / "modules"])
    home = catalog.accesses["port-restricted"]
    catalog.accesses[home.name] = home.model_copy(update={"mapping_seconds": 3})
    monkeypatch.setattr("meshbench.plan.request.load_catalog", lambda _: catalog)
    # The hub answers the last of the traffic with one keepalive of its own, 10 s later.
    (result,) = measure(tmp_path / "run", vpns=["eager"], workloads=["idle:settle=0.5,duration=8"])
    metrics, keepalive_bytes = result.reading.metrics, 20 + 8 + 32
    assert metrics["idle_packets"] == pytest.approx(60, rel=0.15)
    per_packet = metrics["idle_traffic"] * 1e6 / (metrics["idle_packets"] * 1440)
    assert per_packet == pytest.approx(keepalive_bytes)
    assert metrics["wake_time"] < 1 and result.attempts[-1].facts["silence"] >= 8
