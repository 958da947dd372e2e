"""A change is marked where it began, and only if it lasted."""

import random

import pytest

from analysis.made_up import rows
from analysis.simulated import planned, simulate
from meshbench_analysis.commands.trend import writing
from meshbench_analysis.data.campaign import VpnInfo
from meshbench_analysis.stats.changes import changes_in


def found(levels, noise, seed):
    rng = random.Random(seed)
    changes = changes_in([level + rng.gauss(0, noise) for level in levels], 0.05, 0.05)
    return {change.first: change.kind for change in changes}


@pytest.mark.parametrize("noise", [0.02, 0.1])
@pytest.mark.parametrize("runs", [4, 8, 25])
def test_runs_that_only_wander_seldom_show_a_change(runs, noise):
    assert sum(bool(found([0] * runs, noise, seed)) for seed in range(200)) <= 10


@pytest.mark.parametrize(
    ("levels", "changes"),
    [
        ([0] * 5 + [-0.2] * 4, {5: "step"}),
        ([0] * 4 + [-0.3] * 4 + [0] * 4, {4: "step", 8: "step"}),
        ([0] * 4 + [-0.4] + [0] * 4, {}),
        ([0] * 7 + [-0.4], {7: "newest"}),
        ([0, 0, 0.6, 0, 0, 0, -0.2, -0.2, -0.2, -0.2], {6: "step"}),
    ],
)
def test_a_step_is_found_and_an_odd_run_is_not(levels, changes):
    assert sum(found(levels, 0.02, seed) == changes for seed in range(100)) >= 90


def test_a_slower_machine_is_no_change_and_a_slower_version_is(tmp_path, monkeypatch):
    rng, plan, campaigns = random.Random(1), planned(("nebula", "tinc"), workloads=("tcp",)), []
    for day in range(8):
        machine = 0.5 if day >= 2 else 1
        factors = {
            "internal": machine,
            "tinc": machine,
            "nebula": machine * (0.7 if day >= 5 else 1),
        }
        campaign = simulate(rng, plan, 0.005, 0.005, factors)
        campaign.name, campaign.method = f"day {day}", {"Measured": f"2026-01-0{day + 1}"}
        version = f"1.{int(day >= 5)}"
        campaign.vpns = {name: VpnInfo(name, version, module=name) for name in campaign.vpns}
        campaigns.append(campaign)
    monkeypatch.setattr(writing, "read_campaigns", lambda _: campaigns[::-1])

    said, others, _ = writing.write_trend([], tmp_path, 0.05, ["throughput"], overwrite=False)
    assert said.startswith("nebula, TCP, Baseline: worse from day 5 (1.1) on, with throughput at -")
    assert others == "The level holds in 1 other cell."
    (marked,) = [row for row in rows(tmp_path / "trend.csv") if row["change"]]
    assert (marked["run"], float(marked["change"])) == ("day 5", pytest.approx(0.7, abs=0.02))
    assert (tmp_path / "figures/tcp-baseline.png").stat().st_size
