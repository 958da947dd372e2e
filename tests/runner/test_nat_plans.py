"""What --nat and the workloads that need a NAT make of a plan."""

import shutil

import pytest

from meshbench.execute.launch import plan_without_hosts
from meshbench.model.errors import BadInputError
from meshbench.plan.availability import survey
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.plan.schedule import make_plan
from runner.conftest import MODULES
from running import ROOT, require


def planned(**options):
    require("nix-instantiate")
    request = resolve(RunOptions(**{"vpns": ["nebula"], "repeats": 1} | options))
    workloads = [each.workload for each in request.workloads]
    return make_plan(request, survey([], request.vpns, workloads))


def test_the_matrix_has_each_pair_once_and_each_trial_its_own_start():
    plan = planned(study="nat", repeats=None)
    assert len({frozenset(each.accesses) for each in plan.networks}) == len(plan.networks) == 37
    assert len(plan.blocks) == len(plan.trials) == 37 * 2 * 6
    assert {(t.trial.repeat % 2, t.trial.source) for t in plan.trials} == {(1, "yuki"), (0, "luna")}


def test_each_event_takes_the_network_that_it_needs():
    plan = planned(workloads=["ping,recovery,idle"], links=1)
    own = [each.cell for each in plan.trials if each.trial.vpn == "nebula"]
    nats = {c.case.settings.get("event", c.case.workload): c.network.nat.split("/")[0] for c in own}
    home = dict.fromkeys(["roam", "rebind", "idle"], "port-restricted")
    flat = dict.fromkeys(["ping", "outage", "controller-down", "mtu-drop"], "")
    assert nats == home | flat | {"udp-blocked": "none"} and len(own) == len(nats)


def test_nat_combines_with_profiles_and_the_hub_is_no_end():
    plan = planned(nats=[" CGNAT / none,symmetric"], profiles=["low,high"], workloads=["ping"])
    cells = {(each.trial.profile, each.trial.variant) for each in plan.trials}
    assert cells == {
        (p, f"nat={n}") for p in ("low", "high") for n in ("cgnat/none", "symmetric/symmetric")
    }
    assert {each.trial.source for each in plan.trials} == {"yuki", "luna"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"nats": ["symetric"]}, "Did you mean 'symmetric'"),
        ({"nats": ["none/none/none"]}, "two as A/B"),
        ({"nats": ["cgnat/"]}, "two as A/B"),
        ({"nats": ["same-lan/cgnat"]}, "pairs with no other kind"),
        ({"nats": ["cgnat"], "path": "relayed"}, "Leave out --path"),
        ({"nats": ["cgnat"], "lab_hosts": ["2"]}, "three hosts or more"),
        ({"nats": ["cgnat"], "hosts": ["a=192.0.2.1", "b=192.0.2.2"]}, "NAT that they really have"),
        (
            {"nats": ["cgnat"], "vpns": ["alpha"], "modules": [MODULES]},
            "not written for hosts behind",
        ),
        ({"profiles": ["mtu 1300"], "hosts": ["a=192.0.2.1", "b=192.0.2.2"]}, "profile with `mtu`"),
    ],
)
def test_what_cannot_be_is_refused(options, said):
    with pytest.raises(BadInputError, match=said):
        planned(**options)


def test_a_user_adds_a_kind_with_its_own_timeout(tmp_path, monkeypatch):
    for folder in ("lib", "profiles", "machines"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.setenv("MESHBENCH_DECLARATIONS", str(tmp_path))
    file = tmp_path / "profiles/nat/hasty.nix"
    file.write_text(
        '{ description = "x"; mapping = "cone"; filtering = "port"; mappingSeconds = 9; }'
    )
    options = RunOptions(vpns=["internal"], nats=["hasty"], workloads=["ping"])
    access = plan_without_hosts(resolve(options)).networks[0].accesses[0]
    assert (access.mapping_seconds, access.unanswered_seconds) == (9, 9)
    file.write_text('{ description = "x"; mapping = "symmetric"; }')
    with pytest.raises(BadInputError, match=r"hasty\.nix.*only a cone"):
        resolve(options)
