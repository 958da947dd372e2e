"""From a study's file to its plan."""

import itertools
from collections import Counter

import pytest

from meshbench.model.errors import BadInputError
from meshbench.plan.availability import survey
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.plan.schedule import make_plan
from meshbench.plan.study import shipped_studies
from running import ROOT, meshbench, require


@pytest.fixture(autouse=True)
def nix():
    require("nix-instantiate")


def plan(study, **options):
    request = resolve(RunOptions(study=str(study), seed=1, **options))
    return make_plan(
        request, survey([], request.vpns, [each.workload for each in request.workloads])
    )


def seen(planned, field):
    return {getattr(each.trial, field) for each in planned.trials}


def study_file(tmp_path, body):
    (tmp_path / "mine.nix").write_text(f'{{ question = "Why?"; {body} }}')
    return tmp_path / "mine.nix"


@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_study_has_a_page_and_no_trial_twice(name):
    trials = [each.trial for each in plan(name).trials]
    assert len(set(trials)) == len(trials)
    assert name == "thesis" or min(Counter(each.cell for each in trials).values()) >= 6
    assert f"| [`{name}`](" in (ROOT / "docs/studies.md").read_text()


def test_thesis_is_eleven_targets_by_four_profiles():
    assert len({each.trial.cell[:2] for each in plan("thesis").trials}) == 11 * 4


def test_lists_and_ranges_multiply(tmp_path):
    body = """
      vpns = [ { name = "nebula"; mtu = { from = 1200; to = 1300; step = 100; }; } ];
      profiles = [ { loss = { from = "0%"; to = "1%"; step = "0.5%"; }; delay = "5ms"; } ];
      workloads = [ { name = "tcp"; streams = [ 1 32 ]; } ];
    """
    planned = plan(study_file(tmp_path, body))
    assert seen(planned, "vpn") == {"internal", "nebula:mtu=1200", "nebula"}
    assert seen(planned, "profile") == {f"delay 5ms loss {n}%" for n in ("0", "0.5", "1")}
    assert seen(planned, "variant") == {"", "streams=32"}
    assert len(planned.trials) == 3 * 3 * 2 * 6


def test_options_narrow_a_study_and_keep_its_other_settings():
    fan = plan("fan", vpns=["nebula"], workloads=["fan:direction=in"], duration=1, repeats=1)
    assert seen(fan, "variant") == {"direction=in;hosts=5;mss=1200"}
    assert [each.cell.case.settings["duration"] for each in fan.trials] == [1, 1]
    both = plan("transports", vpns=["tinc"], profiles=["low"])
    assert seen(both, "vpn") == {"internal", "tinc", "tinc:transport=tcp"}
    assert seen(both, "profile") == {"low"}


def test_tunings_are_interleaved_and_set_the_congestion_control():
    options = {"profiles": ["low"], "vpns": ["wireguard"], "tunings": ["cubic,bbr"], "repeats": 6}
    trials = plan("tuning", workloads=["tcp", "parallel:cc=cubic"], **options).trials
    assert {
        (t.trial.tuning, t.trial.workload, t.trial.variant, t.cell.case.settings["cc"])
        for t in trials
    } == {
        ("cubic", "tcp", "", "cubic"),
        ("bbr", "tcp", "", "bbr"),
        ("cubic", "parallel", "cc=cubic", "cubic"),
        ("bbr", "parallel", "cc=cubic", "cubic"),
    }
    firsts = {each.trial.repeat: each.trial.tuning for each in reversed(trials)}
    assert set(firsts.values()) == {"cubic", "bbr"}


def test_the_relay_is_no_end_and_what_cannot_relay_is_named():
    planned = plan("relay")
    for each in planned.trials:
        relayed = "path=relayed" in each.trial.variant
        assert relayed == (each.trial.vpn != "internal")
        assert not relayed or "lom" not in (each.trial.source, each.trial.target)
    assert "wireguard, relayed" in planned.skipped and "wireguard" not in seen(planned, "vpn")


def test_real_hosts_take_the_sizes_that_they_can():
    planned = plan("scale", hosts=[f"h{n}=192.0.2.{n}" for n in range(1, 7)])
    assert {len(each.nodes) for each in planned.networks} == {3, 5}
    assert (
        planned.networks[-1].hosts == ["h1", "h2", "h3", "h4", "h5"]
        and "50 hosts" in planned.skipped
    )


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ('profile = [ "low" ];', "profile: unknown field; did you mean 'profiles'"),
        ('profiles = [ { dealy = "1ms"; } ];', r"profiles\.0\.dealy: .*'delay'"),
        ('profiles = [ "low" { delay = [ "1ms" "5%" ]; } ];', r"profiles\.1\.delay: .*units"),
        ('profiles = [ { loss = "1ms"; } ];', r"profiles\.0\.loss: .*percentage"),
        ('profiles = [ { delay = { from = "1ms"; to = "1s"; step = "1ms"; }; } ];', "same unit"),
        ("profiles = [ { limit = { from = 2; to = 999999; step = 1; }; } ];", "limit is 1,000"),
        ('vpns = [ { name = "tinc"; transprot = "tcp"; } ];', r"vpns\.0: .*'transport'"),
        ('vpns = [ { name = "tinc"; mtu = "1400,transport=tcp"; } ];', r"vpns\.0: .*whole number"),
        ('workloads = [ { name = "tcp"; streams = [ 1 129 ]; } ];', r"workloads\.0: .*streams"),
        ("workloads = [ 7 ];", r"workloads\.0: give a name"),
        ('tunings = [ "brr" ];', "tunings: .*'bbr'"),
        ("hosts = [ 3 500 ];", "hosts: .*from 2 to 100"),
        ('path = "relay";', "path: .*'relayed'"),
        ('precision = "5";', "precision: .*such as 5%"),
        (
            "repeats = 1000;",
            "repeats: the plan is over the limit of 100,000 trials",
        ),
        ("hosts = builtins.foldl' (a: _: [ a ]) 3 (builtins.genList (n: n) 5000);", ""),
        ("hosts = let a = [ a ]; in a;", ""),
        (f"# {'x' * 2**20}\n", "1 MiB at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_study_is_refused_with_its_file_and_field(tmp_path, body, complaint):
    with pytest.raises(BadInputError, match=rf"mine\.nix: .*{complaint}"):
        plan(study_file(tmp_path, body))


def test_a_refusal_is_status_2_and_starts_nothing(tmp_path):
    done = meshbench("run", "--study", study_file(tmp_path, "repeats = 0;"), cwd=tmp_path)
    assert done.returncode == 2 and "mine.nix: repeats" in done.stderr
    assert not list(tmp_path.glob("runs/*"))


def test_each_part_has_its_own_networks_and_comes_whole():
    trials = [each.trial for each in plan("scorecard", vpns=["nebula"]).trials]
    kinds = [(each.profile, "nat=" in each.variant) for each in trials]
    assert [kind for kind, _ in itertools.groupby(kinds)] == [
        ("baseline", False),
        ("lossy", False),
        ("baseline", True),
    ]
    assert "lom" not in {end for each in trials for end in (each.source, each.target)}


def test_options_narrow_only_the_parts_that_have_them():
    narrowed = plan("scorecard", vpns=["nebula"], profiles=["high"], workloads=["tcp,idle"])
    cells = {(each.trial.workload, each.trial.profile) for each in narrowed.trials}
    assert cells == {("tcp", "baseline"), ("tcp", "high"), ("idle", "baseline")}
    with pytest.raises(BadInputError, match="no part of scorecard has it"):
        plan("scorecard", workloads=["udp"])
    twice = [
        each.trial for each in plan("scorecard", vpns=["nebula"], profiles=["baseline"]).trials
    ]
    assert len(twice) == len(set(twice))


@pytest.mark.parametrize(
    ("typed", "profiles"),
    [
        ("loss 0..5%", [f"loss {n}%" for n in range(6)]),
        ("Loss 0% .. 1%/0.5", ["loss 0%", "loss 0.5%", "loss 1%"]),
        ("delay 1..2ms/1 loss 1%", ["delay 1ms loss 1%", "delay 2ms loss 1%"]),
    ],
)
def test_a_sweep_can_be_typed(typed, profiles):
    request = resolve(RunOptions(vpns=["internal"], profiles=[typed]))
    assert [each.profile.name for each in request.networks] == profiles


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("loss 5..0%", "must go upwards"),
        ("loss 0..%", "FROM..TO"),
        ("delay 1ms..1s", "same unit"),
        ("loss 0..5%/0.001", "the limit is"),
    ],
)
def test_a_wrong_sweep_names_its_fault(typed, complaint):
    with pytest.raises(BadInputError, match=complaint):
        resolve(RunOptions(profiles=[typed]))
