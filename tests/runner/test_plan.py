from collections import Counter

import pytest

from meshbench.plan.availability import survey
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.plan.schedule import make_plan
from running import require


def plan(**options):
    require("nix-instantiate")
    request = resolve(RunOptions(**{"vpns": ["nebula"], "seed": 1, **options}))
    return make_plan(
        request, survey([], request.vpns, [each.workload for each in request.workloads])
    )


def sizes(planned):
    trials = [each.trial for each in planned.trials]
    assert len(set(trials)) == len(trials)
    return Counter(trial.cell for trial in trials)


def test_quick_has_six_starts_round_the_ring_for_ping_and_tcp_and_two_for_the_rest():
    planned = plan()
    cells = sizes(planned)
    assert {cell[3] for cell, count in cells.items() if count == 6} == {"ping", "tcp"}
    assert set(cells.values()) == {2, 6}
    workloads = {
        vpn: [cell[3] for cell in cells if cell[0] == vpn] for vpn in ("internal", "nebula")
    }
    assert len(workloads["nebula"]) == len(set(workloads["nebula"])) == 11
    assert set(workloads["nebula"]) - set(workloads["internal"]) == {"reconnect"}
    tcp = [each for each in planned.trials if each.trial.cell[::3] == ("nebula", "tcp")]
    assert [each.trial.source for each in tcp] == ["lom", "yuki", "luna"] * 2
    assert len({each.block.number for each in tcp}) == 6


@pytest.mark.parametrize("options", [{"preset": "standard"}, {"repeats": 2}, {"precision": "5%"}])
def test_a_repeat_is_a_start_also_where_all_links_are_used_at_once(options):
    trials = plan(workloads=["parallel,fan,full-mesh,tcp"], **options).trials
    starts = {(each.trial.vpn, each.trial.repeat, each.block.number) for each in trials}
    assert len(starts) == len({each.block.number for each in trials})


@pytest.mark.parametrize("options", [{}, {"repeats": 3, "links": 1}, {"preset": "standard"}])
def test_beside_a_star_all_vpns_are_measured_on_the_same_links(options):
    trials = [e.trial for e in plan(vpns=["nebula,openvpn"], workloads=["tcp"], **options).trials]
    assert {(each.source, each.target) for each in trials} == {("yuki", "luna")}


def test_a_ring_of_more_links_than_starts_is_covered():
    planned = plan(workloads=["tcp"], lab_hosts=["10"])
    assert len({each.trial.source for each in planned.trials}) == 10


def test_a_workloads_path_is_not_the_networks():
    closure = f"/nix/store/{'a' * 32}-hello"
    cells = sizes(plan(workloads=[f"nix-cache:path={closure}"], path="relayed"))
    assert {cell[4] for cell in cells} == {
        f"nix-cache.path={closure}",
        f"nix-cache.path={closure};path=relayed",
    }


@pytest.mark.parametrize("hosts", [[], ["a=192.0.2.1", "b=192.0.2.2"]])
def test_standard_has_six_trials_in_every_cell(hosts):
    assert set(sizes(plan(preset="standard", hosts=hosts)).values()) == {6}


def test_the_thesis_preset_has_the_thesis_parameters():
    settings = {
        each.trial.workload: each.cell.case.settings for each in plan(preset="thesis").trials
    }
    assert (settings["tcp"]["duration"], settings["tcp"]["direction"]) == (30, "both")
    assert settings["parallel"]["duration"] == 60
    assert settings["ping"]["duration"] / settings["ping"]["interval"] == 300
    assert (settings["quic"]["connections"], settings["rist"]["payload"]) == (8, 1316)
    assert settings["nix-cache"]["paths"] == 370


def test_the_order_is_interleaved_and_follows_the_seed():
    def order(seed):
        options = {"vpns": ["nebula,tinc"], "workloads": ["parallel"], "repeats": 8}
        return [each.trial.vpn for each in plan(**options, seed=seed).trials]

    assert order(1) == order(1) != order(2)
    rounds = [tuple(order(1)[start : start + 3]) for start in range(0, 24, 3)]
    assert all(len(set(each)) == 3 for each in rounds) and len(set(rounds)) > 1


def test_a_variant_has_one_spelling():
    workloads = ["UDP:rate=FLOOD", "udp:rate=50.0", "tcp:direction=both,CC=BBR,tcp:cc=cubic"]
    cells = sizes(plan(workloads=workloads, impair="batches"))
    assert {cell[3:] for cell in cells} == {
        ("udp", "impair=batches;rate=flood"),
        ("udp", "impair=batches"),
        ("tcp", "cc=bbr;direction=both;impair=batches"),
        ("tcp", "impair=batches"),
    }


def test_a_vpn_has_one_spelling():
    vpns = ["Nebula:mtu=1280,CIPHER=ChaChaPoly,tinc", "nebula:cipher=aes", "nebula", "internal"]
    names = [each.name for each in plan(vpns=vpns).subjects]
    assert names == ["internal", "nebula:cipher=chachapoly;mtu=1280", "tinc", "nebula"]
    assert [each.name for each in plan(vpns=names).subjects] == names


def test_the_estimate_allows_a_second_for_each_syn_that_loss_will_take():
    def seconds(streams, profile):
        chosen = plan(vpns=["internal"], workloads=[f"tcp:streams={streams}"], profiles=[profile])
        return chosen.trials[0].estimated_seconds

    assert seconds(101, "delay 10ms") - seconds(1, "delay 10ms") == pytest.approx(2, abs=0.05)
    lost_syns = 100 * (1 - 0.95**2)
    lossy = "delay 10ms loss 5%"
    assert seconds(101, lossy) - seconds(1, lossy) == pytest.approx(2 + lost_syns, abs=0.05)
