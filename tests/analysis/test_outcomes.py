"""Findings that are no numbers: a path, an unreachable peer, and a downtime past its limit."""

import math

from analysis.simulated import OK, campaign_of
from meshbench.model.trial import Outcome, Status, Trial
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.data.trials import Observation
from meshbench_analysis.sections.scorecard.card import scorecards
from meshbench_analysis.sections.vpns import overviews
from meshbench_analysis.sections.workloads import metric_table
from meshbench_analysis.stats.conclusions import conclude
from meshbench_analysis.stats.pairs import Pair, Verdict, judge_pairs


def cards_of(analysis):
    return scorecards(analysis, conclude(analysis).standings)


def observed(workload, settings, entries):
    variant = ";".join(f"{name}={value}" for name, value in settings.items())
    link = {"source": "yuki", "target": "luna", "profile": "baseline", "vpn": "a"}
    return [
        Observation(
            Trial(workload=workload, variant=variant, repeat=n, **link),
            **{"outcome": OK, "files": [], "start": n, "unusual": settings, "parameters": settings}
            | entry,
        )
        for n, entry in enumerate(entries, start=1)
    ]


def recoveries(*downtimes):
    def entry(seconds):
        metrics = {"recovered": float(bool(seconds)), "survived": float(bool(seconds))}
        if seconds:
            return {"metrics": metrics | {"downtime": seconds, "direct_after": 0}, "path": "direct"}
        return {"metrics": metrics, "exceeded": {"downtime": 120}, "path": "direct"}

    return observed("recovery", {"event": "roam"}, map(entry, downtimes))


def summary(trials, metric):
    analysis = analyse([campaign_of(trials)])
    (entry,) = overviews(analysis)[0].entries[0]
    return analysis, analysis.summary.set_index("metric").loc[metric], str(entry)


def test_a_trial_that_never_recovers_is_neither_120_nor_left_out():
    analysis, row, entry = summary(recoveries(1, 2, 9, None, None), "downtime")
    assert (row["median"], row["n"], row["low"]) == (9, 5, 1) and math.isnan(row["high"])
    assert row["note"].startswith("over 120 s in 2 of 5")
    assert entry == "9.0 s, back 3 of 5, TCP 3, direct → relayed"
    downtimes = analysis.samples[analysis.samples["metric"] == "downtime"]
    assert list(downtimes["reason"]) == [""] * 3 + ["over 120 s"] * 2
    assert downtimes["value"].isna().sum() == 2

    _, row, entry = summary(recoveries(1, 2, None, None, None), "downtime")
    assert math.isnan(row["median"]) and entry.startswith("over 120 s, back 2 of 5")


def test_no_longer_recovering_is_worse_although_the_survivors_are_faster():
    before, after = recoveries(*[5] * 8), recoveries(1, *[None] * 7)
    assert judge_pairs([Pair("downtime", before, after)], 0.05)[0].verdict is Verdict.WORSE


def test_hole_punching_is_counted_with_the_starts_that_never_connected():
    def connected(path, seconds):
        metrics = {"connected": 1, "direct": float(path == "direct"), "connect_time": 0.5}
        return {"path": path, "metrics": metrics | ({"direct_time": seconds} if seconds else {})}

    lost = {"outcome": Outcome(status=Status.UNREACHABLE), "metrics": {"connected": 0, "direct": 0}}
    entries = [*(connected("direct", n) for n in (2, 3, 7)), connected("relayed", 0), lost]
    trials = observed("traversal", {"nat": "cgnat/port-restricted"}, entries)
    analysis, row, entry = summary(trials, "direct")
    assert row["note"].startswith("3 of 5")
    assert entry == "direct, 3 of 5, 3.0 s, 1 relayed, 1 unreachable"
    assert overviews(analysis)[0].columns[0].title == "Home to mobile"


def test_a_figure_of_one_path_says_so_and_counts_the_vpns_that_it_lacks():
    measured, nat = [{"metrics": {"idle_traffic": 1}}], {"nat": "cgnat/cgnat"}
    (relayed,) = observed("idle", nat, [measured[0] | {"path": "relayed"}])
    relayed.trial = relayed.trial.model_copy(update={"vpn": "b"})
    analysis = analyse([campaign_of([*observed("idle", nat, measured), relayed])])
    grids = [metric_table(each, "idle_traffic") for each in analysis.experiments]
    assert "path=direct" in grids[0].title and "path=relayed" in grids[1].title
    assert all("without 1 that took another path" in each.subtitle for each in grids)
    (idle,) = cards_of(analysis)[0].columns
    assert {row.vpn: score.rest for row, score in idle.scores.items()} == {"a": "", "b": "relayed"}


def test_a_path_that_a_vpn_found_behind_nat_is_not_held_against_its_other_path():
    def contrasts(settings):
        paths = ({}, {"path": "relayed"})
        trials = [
            trial
            for path in paths
            for trial in observed("ping", settings | path, [{"metrics": {"rtt": 1}}])
        ]
        trials[0].parameters = trials[0].parameters | {"path": "direct"}
        return conclude(analyse([campaign_of(trials)])).contrasts

    assert contrasts({}) and not contrasts({"nat": "cgnat/cgnat"})


def test_the_tables_of_outcomes_explain_their_profile():
    found = observed("traversal", {"nat": "cgnat/cgnat"}, [{"metrics": {"connected": 1}}])
    tables = overviews(analyse([campaign_of(found + recoveries(1))]))
    assert [table.notes[0].partition(". ")[0] for table in tables] == ["Baseline: a clean link"] * 2


def test_a_vpn_suits_a_mobile_connection_only_if_it_always_connected_and_came_back():
    def vpn(name, paths, downtimes):
        lost = {"outcome": Outcome(status=Status.UNREACHABLE), "metrics": {"connected": 0}}
        entries = [{"path": p, "metrics": {"connected": 1}} if p else lost for p in paths]
        trials = observed("traversal", {"nat": "cgnat/cgnat"}, entries) + recoveries(*downtimes)
        for each in trials:
            each.trial = each.trial.model_copy(update={"vpn": name})
        return trials

    trials = [
        *vpn("quick", ["relayed"] * 6, [1] * 6),
        *vpn("slow", ["direct"] * 6, [1] * 5 + [20]),
        *vpn("unreliable", ["direct"] * 5 + [None], [1] * 6),
        *vpn("stuck", ["direct"] * 6, [1] * 5 + [None]),
    ]
    (card,) = cards_of(analyse([campaign_of(trials)]))
    (sentence,) = card.sentences
    assert "quick and slow always connected" in sentence and "under 5 s with quick." in sentence
    assert "stuck and unreliable failed" in sentence and "39%" in sentence
    assert [card.columns[0].scores[row].text for row in card.rows] == ["0/1", "1/1", "1/1", "1/1"]


def test_a_flood_that_met_the_cap_is_no_failure_and_loses_to_nobody():
    def floods(*rates):
        capped = {"exceeded": {"throughput": 250}}
        return observed("udp", {}, [{"metrics": {"throughput": n}} if n else capped for n in rates])

    mostly_capped, slower = floods(100, 101, *[None] * 4), floods(*range(150, 156))
    for pair in ((mostly_capped, slower), (slower, mostly_capped)):
        assert judge_pairs([Pair("throughput", *pair)], 0.05)[0].verdict is Verdict.INCONCLUSIVE
    (experiment,) = analyse([campaign_of(mostly_capped)]).experiments
    (estimate,) = metric_table(experiment, "throughput").estimates()
    assert (estimate.value, estimate.crossed, estimate.absence) == (None, False, "over 250 Mbit/s")
