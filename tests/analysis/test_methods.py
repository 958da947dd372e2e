"""Rates that include the ramp, labs without the wire, and bounds: marked, and never compared."""

import random
import shutil
from dataclasses import replace

import pytest

from analysis.made_up import meshbench, rows
from analysis.simulated import planned, simulate
from meshbench_analysis.commands.trend.histories import histories
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.sections.scorecard.card import scorecards
from meshbench_analysis.stats.conclusions import conclude
from meshbench_analysis.stats.pairs import Pair, Verdict, judge_pairs
from runner.recorded import FORMAT_2, FORMAT_4


def campaign(seed=1, **factors):
    return simulate(random.Random(seed), planned(("nebula",), workloads=("tcp",)), 0.01, 0, factors)


def test_an_old_run_keeps_its_values_and_says_how_they_were_measured(tmp_path):
    done = meshbench("report", shutil.copytree(FORMAT_2, tmp_path / "run"))
    said = " ".join(done.stdout.split())
    assert "Rates include the ramp" in said and "the lab now has a wire" in said
    tcp = rows(tmp_path / "run/report/samples.csv", workload="tcp", metric="throughput")
    assert len(tcp) == 3 and all(float(each["value"]) > 1 for each in tcp)
    assert all("including the ramp and without the lab's wire" in each["notes"] for each in tcp)


def test_a_new_run_is_not_held_against_an_old_one():
    done = meshbench("compare", FORMAT_2, FORMAT_4)
    assert "## Undecided" in done.stdout and "only one side was measured including" in done.stdout
    assert "only one side was measured without the lab's wire" in done.stdout


@pytest.mark.parametrize("flaw", ["includes_ramp", "lacks_wire"])
def test_methods_that_differ_give_no_verdict_and_no_trend(flaw):
    old, new = campaign(nebula=0.5), campaign(2)

    def verdict():
        sides = ([t for t in each.observations if t.trial.vpn == "nebula"] for each in (old, new))
        return judge_pairs([Pair("throughput", *sides)], 0.05)[0].verdict

    assert verdict() is Verdict.BETTER
    old.observations = [replace(each, **{flaw: True}) for each in old.observations]
    assert verdict() is Verdict.INCONCLUSIVE
    (history,) = histories([old, new], 0.05, ["throughput"])
    assert [each.value is None for each in history.moments] == [True, False]


@pytest.mark.parametrize(("side", "word"), [("exceeded", "over"), ("below", "under")])
def test_a_bound_is_shown_as_one_and_ranks_nobody(side, word):
    run = campaign(nebula=0.5)
    for each in (each for each in run.observations if each.trial.vpn == "nebula"):
        del each.metrics["throughput"]
        setattr(each, side, {"throughput": 12.5})
    analysis = analyse([run])
    own = analysis.summary.query("vpn == 'nebula' and metric == 'throughput'").iloc[0]
    assert own[["median", "low", "high"]].isna().all()
    assert f"{word} 12.5 Mbit/s in 6 of 6" in own["note"] and "Not levelled off" in own["note"]
    conclusions = conclude(analysis)
    assert f"{word} 12.5 Mbit/s" in {
        e.text for e in scorecards(analysis, conclusions.standings)[0].columns[0].scores.values()
    }
    assert not conclusions.standings[0].differences
