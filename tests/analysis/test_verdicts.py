"""All-clears and verdicts that the data would not support."""

import json
import random

import pytest

from analysis.simulated import campaign_of, planned
from analysis.test_conclusions import printed, report_on
from analysis.trials import (
    DETOUR,
    FAILED,
    HOME,
    NEVER_RAN,
    SET_UP,
    UNREACHABLE,
    cell,
    compared,
    gated,
    rate,
    trend_of,
)
from meshbench.execute.precision import Measured, is_hopeless, precision_of
from meshbench.model.reading import Reading
from meshbench.model.trial import Outcome, Status
from meshbench_analysis.commands.compare.wording import comparison_markdown
from meshbench_analysis.commands.gate.formats import write_gate
from meshbench_analysis.data.campaign import VpnInfo
from meshbench_analysis.data.trials import grouped
from meshbench_analysis.sections.scorecard.card import scorecards
from meshbench_analysis.sections.vpns import overviews
from meshbench_analysis.stats.gate import GateAnswer

BUILDS = (VpnInfo("old", "1"), VpnInfo("new", "2"))
NEVER_BACK = {"metrics": {"recovered": 0, "survived": 0}, "exceeded": {"downtime": 120}}


def back(seconds, path="direct"):
    return {"metrics": {"downtime": seconds, "recovered": 1, "survived": 1}, "path": path}


def card_of(*cells):
    report = report_on(campaign_of([trial for trials in cells for trial in trials]))
    return scorecards(report.analysis, report.conclusions.standings)[0], report


def around(median, spread):
    return [rate(median * (1 + spread * n)) for n in (-1, 1, -0.5, 0.5, -0.1, 0.1)]


@pytest.mark.parametrize("starts", [2, 10])
@pytest.mark.parametrize("mbit", [100, 5])
def test_direct_before_and_relayed_now_is_worse(starts, mbit):
    direct, relayed = [rate(100, path="direct")] * starts, [rate(mbit, path="relayed")] * starts
    old, new = cell("old", direct, **HOME), cell("new", relayed, **HOME)
    comparison = compared(old, new)
    assert comparison.has_regression and not compared(new, old).has_regression
    text = comparison_markdown(comparison)
    assert text.count(f"Mbit/s ({starts} starts)") == 2 and f"after, {starts} relayed" in text
    assert (gated(old, new).answer is GateAnswer.FAIL) == (starts == 10)
    said = trend_of(*[cell("a", direct, **HOME)] * 3, *[cell("a", relayed, **HOME)] * 2)[1]
    assert "the path was direct, is relayed from night 3 on" in said and "No lasting" not in said


def test_values_of_two_paths_are_not_pooled():
    entries = [rate(100, path="direct")] * 6 + [rate(5, path="relayed")] * 2
    (line,) = compared(cell("old", entries, **HOME), cell("new", entries, **HOME)).lines
    assert line.result.shift.means == pytest.approx((100, 100)) and line.result.verdict == "same"


@pytest.mark.parametrize("workload", ["tcp", "traversal"])
def test_two_builds_through_which_nothing_got_are_not_cleared(workload):
    zeros = {"metrics": {"connected": 0, "direct": 0}} if workload == "traversal" else {}
    old, new = (cell(name, [UNREACHABLE | zeros] * 20, workload, **HOME) for name in ("old", "new"))
    gate = gated(old, new)
    assert gate.answer is GateAnswer.UNDECIDED and len(gate.checks[0].rows) == 6
    assert comparison_markdown(compared(old, new)).startswith("## Undecided")


def test_memory_and_cpu_are_judged_unless_other_metrics_are_named():
    def build(name, mib):
        metrics = {"throughput": 400, "vpn_memory": mib, "throughput_per_core": 300}
        return cell(name, [{"metrics": metrics}] * 8)

    old, new = build("old", 13.3), build("new", 24.7)
    assert {metric: result.answer for _, metric, result in gated(old, new).results}[
        "vpn_memory"
    ] is GateAnswer.FAIL
    assert gated(old, new, metrics=["throughput"]).answer is GateAnswer.PASS
    assert gated(old, new, metrics=["rtt"]).answer is GateAnswer.UNDECIDED
    assert compared(old, new).has_regression
    assert not compared(old, new, ["throughput"]).has_regression
    nights = [build("a", 13.3)] * 3 + [build("a", 24.7)] * 3
    assert "worse from night 3 (no version) on, with vpn_memory at +86%" in trend_of(*nights)[1]
    assert trend_of(*nights, metrics=["throughput"])[1].startswith("No lasting")


def test_a_build_that_always_takes_a_detour_is_worse():
    old, new = cell("old", [rate(100)] * 10), cell("new", [DETOUR] * 10)
    assert gated(old, new).answer is GateAnswer.FAIL and compared(old, new).has_regression


@pytest.mark.parametrize(
    ("nights", "words"),
    [
        ([100] * 7 + [50], "worse in night 7 (no version), with throughput at -50%. One run"),
        ([100, 110, 92, 104, 50], "worse in night 4"),
        ([100] * 7 + [None], "a, TCP, Baseline: no value from night 7 on (not in the run)"),
        ([100] + ["busy"] * 6 + [100], "6 runs left out (crowded)"),
        (["busy"] * 8, "no value from night 0 on (crowded)"),
        ([100 * 0.98**n for n in range(12)], "by -2.0% a run, with throughput at -20% by now"),
        ([100] * 6 + [100 * 0.98**n for n in range(1, 9)], "drifts worse from night 6"),
    ],
)
def test_a_trend_says_what_it_saw_and_what_it_lacks(nights, words):
    def night(mbit):
        entry = rate(100, crowded_by="a build") if mbit == "busy" else rate(mbit)
        return cell("b", [rate(9)] * 6) + (cell("a", [entry] * 6) if mbit else [])

    said = trend_of(*map(night, nights))[1]
    assert words in said and "No lasting" not in said and "1 other cell" in said


def test_a_noisy_drift_is_mostly_told_from_a_step():
    rng, kinds = random.Random(1), []
    for _ in range(40):
        nights = [cell("a", [rate(100 * 0.98**n * rng.gauss(1, 0.01))]) for n in range(14)]
        kinds += [change.kind for change in trend_of(*nights)[0][0].changes.values()]
    assert kinds.count("drift") >= 36


def test_crowded_trials_decide_nothing(tmp_path):
    old, new = cell("old", [rate(100)] * 9), cell("new", [rate(10, crowded_by="a build ran")] * 9)
    gate = gated(old, new)
    assert gate.answer is GateAnswer.UNDECIDED
    assert "9 repeats gave no evidence: a build ran" in write_gate(gate, "x", BUILDS, tmp_path)


@pytest.mark.parametrize("failures", [[FAILED], [SET_UP], [SET_UP] * 6])
def test_one_failure_or_a_tools_set_up_is_no_regression(failures):
    comparison = compared(cell("old", [rate(100)] * len(failures)), cell("new", failures))
    assert comparison_markdown(comparison).startswith("## Undecided")


def test_survivors_neither_settle_a_cell_nor_are_charted(tmp_path):
    def measured(entries):
        ok = Outcome(status=Status.OK)
        readings = (Reading(e["metrics"], exceeded=e.get("exceeded", {})) for e in entries)
        return [Measured.of(n, ok, reading, False) for n, reading in enumerate(readings)]

    entries = [back(2), NEVER_BACK, NEVER_BACK] * 7
    assert precision_of("recovery", measured([back(2)] * 7)) == 0
    assert precision_of("recovery", measured(entries)) > 1
    assert is_hopeless("recovery", measured([NEVER_BACK] * 6))
    gate = gated(*(cell(name, entries, "recovery") for name in ("old", "new")))
    assert gate.answer is GateAnswer.UNDECIDED
    assert "only a bound" in write_gate(gate, "x", BUILDS, tmp_path)
    assert json.loads((tmp_path / "benchmark-smaller-is-better.json").read_text()) == []


def test_a_column_is_of_one_network_and_names_a_relayed_path():
    def roams(vpn, entries, nat):
        return cell(vpn, entries, "recovery", event="roam", nat=nat)

    card, report = card_of(
        roams("a", [back(1)] * 2, HOME["nat"]),
        roams("a", [back(50)] * 6, "cgnat/cgnat"),
        roams("b", [back(2, "relayed")] * 6, HOME["nat"]),
        roams("b", [back(60)] * 2, "cgnat/cgnat"),
        *(cell(vpn, around(9, 0.1)) + cell(vpn, around(9, 0.1), "udp") for vpn in "ab"),
    )
    column = next(column for column in card.columns if column.title == "Roaming downtime")
    assert [(s.text, s.rest) for s in column.scores.values()] == [("1.0", ""), ("2.0", "relayed")]
    assert "~2.0" in printed(report) and "~ went through a relay" in printed(report)


@pytest.mark.parametrize(
    ("vpns", "marked"),
    [
        (
            {"best": (950, 0.001), "good": (860, 0.001), "noisy": (698, 0.4), "slow": (9, 0)},
            ["best"],
        ),
        ({**{f"v{n}": (500, 0.02) for n in range(6)}, "slow": (9, 0)}, []),
    ],
)
def test_a_mark_passes_no_better_median_and_goes_to_few(vpns, marked):
    card, _ = card_of(*(cell(vpn, around(*shape)) for vpn, shape in vpns.items()))
    assert [row.vpn for row, s in card.columns[0].scores.items() if s.kind == "leads"] == marked


@pytest.mark.parametrize("options", [{}, {"repeats": 2}, {"links": 1}, {"preset": "standard"}])
def test_every_pair_shares_a_link_in_every_cell(options):
    trials = [t.trial for t in planned(("openvpn", "fastd", "nebula"), **options).trials]
    for own in grouped(trials, lambda trial: trial.cell._replace(vpn="")).values():
        links = grouped(own, lambda trial: trial.vpn).values()
        assert set.intersection(*({(t.source, t.target) for t in one} for one in links))


def test_a_pair_that_was_not_compared_is_not_called_alike():
    star = cell("star", around(50, 0.01))
    for trial in star:
        trial.trial = trial.trial.model_copy(update={"source": "lom"})
    card, _ = card_of(star, cell("a", around(100, 0.1)), cell("b", around(100, 0.1)))
    assert "star was not compared with a and b: no link" in card.sentences[0]
    assert "the other VPNs cannot be told apart" in card.sentences[0]


def test_crowded_starts_are_not_called_too_few():
    _, report = card_of(*(cell(vpn, [rate(9, crowded_by="x")] * 17) for vpn in "ab"))
    said = " ".join(printed(report).split())
    assert "No two were compared: other work crowded" in said and "too few" not in said.lower()
    assert "?9" in said and "end the other work first" in said


def test_a_time_says_how_many_starts_it_rests_on_and_what_never_ran_did_not_fail():
    untimed = {"metrics": {"connected": 1, "direct": 1}, "path": "direct"}
    timed = untimed | {"metrics": untimed["metrics"] | {"direct_time": 0.4}}
    _, report = card_of(
        cell("a", [timed] + [untimed] * 5, "traversal", **HOME),
        cell("b", [NEVER_RAN] * 6, "traversal", **HOME),
        cell("b", [NEVER_RAN] * 6),
    )
    (a,), (b,) = overviews(report.analysis)[0].entries
    assert (str(a), str(b)) == ("direct, 6 of 6, 0.4 s in the 1 timed", "never ran, 6 of 6")
    assert "failed" not in printed(report)
