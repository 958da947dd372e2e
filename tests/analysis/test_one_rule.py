"""Every command counts the same trials, and none clears a cell that has no evidence."""

from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.simulated import campaign_of
from analysis.trials import (
    DETOUR,
    FAILED,
    NEVER_RAN,
    SET_UP,
    UNREACHABLE,
    cell,
    compared,
    ended,
    gated,
    rate,
    trend_of,
)
from meshbench.model.counting import CountsAs
from meshbench.model.trial import Cause, Status
from meshbench_analysis.commands.compare.wording import comparison_markdown
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.stats.gate import GateAnswer

CROWDED = {"crowded_by": "other work"}
# The answers are written down here, and not taken from the rule.
KINDS = {
    CountsAs.VALUE: [rate(100), rate(100.5), rate(100, failed_starts=["it crashed"])],
    CountsAs.BOUND: [{"exceeded": {"throughput": 100}}, {"below": {"throughput": 100}}],
    CountsAs.SETBACK: [FAILED, UNREACHABLE, DETOUR, ended(Status.STALLED), ended(Status.TIMEOUT)],
    CountsAs.NOTHING: [
        rate(100, **CROWDED),
        FAILED | CROWDED,
        NEVER_RAN,
        SET_UP,
        ended(Status.INVALID),
        ended(Status.INVALID, Cause.MACHINE),
        ended(Status.UNSUPPORTED),
    ],
}
ALL = [(kind, entry) for kind, entries in KINDS.items() for entry in entries]
# A run mixes a few kinds, so that runs of nothing but one are common.
RUNS = st.lists(st.sampled_from(ALL), min_size=1, max_size=3).flatmap(
    lambda kinds: st.lists(st.sampled_from(kinds), min_size=1, max_size=9)
)


def count(drawn, *kinds):
    return sum(kind in kinds for kind, _ in drawn)


def three_commands(drawn):
    entries = [entry for _, entry in drawn]
    old, new = cell("old", [rate(100)] * len(drawn)), cell("new", entries)
    (history,), said = trend_of(*[cell("a", [rate(100)] * 6)] * 4, cell("a", entries))
    return compared(old, new), gated(old, new, threshold=0.001), history.moments[-1], said


@settings(max_examples=200, deadline=None, derandomize=True)
@given(RUNS)
def test_they_count_the_same_trials(drawn):
    new = cell("new", [entry for _, entry in drawn])
    assert [trial.counts_as for trial in new] == [kind for kind, _ in drawn]
    comparison, gate, moment, _ = three_commands(drawn)
    (summary,) = analyse([campaign_of(new)]).summary.to_dict("records")
    values, bounds = count(drawn, CountsAs.VALUE), count(drawn, CountsAs.BOUND)

    assert summary["starts"] == summary["n"] == moment.starts == values + bounds
    shift = comparison.lines[0].result.shift
    assert (shift.starts[1] if shift else 0) == values
    (check,) = gate.checks
    seen = drawn[: len(check.rows) + len(check.left_out)]
    assert seen == drawn or not check.is_open
    assert len(check.left_out) == count(seen, CountsAs.NOTHING)
    assert sum(side.has("throughput") for _, side in check.rows) == count(seen, CountsAs.VALUE)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(RUNS, st.booleans())
def test_no_all_clear_without_values(drawn, is_old_alike):
    drawn = [(kind, entry) for kind, entry in drawn * 6 if kind is not CountsAs.VALUE] or [ALL[-1]]
    entries = [entry for _, entry in drawn]
    before = entries if is_old_alike else [rate(100)] * len(entries)
    old, new = cell("old", before), cell("new", entries)

    assert "No regression found" not in comparison_markdown(compared(old, new))
    assert gated(old, new).answer is not GateAnswer.PASS
    said = trend_of(*[cell("a", before)] * 4, cell("a", entries))[1]
    assert "No lasting change" not in said and "no value from" in said


def test_values_alone_do_get_the_all_clear():
    old, new = (cell(name, [rate(100)] * 6) for name in ("old", "new"))
    assert "No regression found" in comparison_markdown(compared(old, new))
    assert gated(old, new).answer is GateAnswer.PASS
    assert trend_of(*[new] * 4)[1].startswith("No lasting change")
