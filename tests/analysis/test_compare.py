"""`meshbench compare`, on run folders."""

import re

import pytest

from analysis.invented_runs import invent_run
from analysis.made_up import meshbench
from meshbench.model.errors import BadInputError
from meshbench.model.trial import Status
from meshbench.results.run import Run
from meshbench_analysis.commands.compare import comparison as comparing
from meshbench_analysis.commands.compare.sides import read_sides
from meshbench_analysis.commands.compare.wording import comparison_markdown
from runner.recorded import FORMAT_1


def compare(before, after, threshold=0.05, drift=0.3):
    return comparing.compare(*read_sides(before, after), threshold, [], drift)


def verdicts(*sides, **options):
    found = compare(*map(str, sides), **options).lines
    headlines = (line for line in found if line.pair.metric == "throughput")
    return {line.cell.vpn + line.cell.variant: str(line.result.verdict) for line in headlines}


def vpns(**results):
    return [({"vpn": name}, result) for name, result in results.items()]


def test_two_runs_cell_by_cell_with_what_else_differed(tmp_path):
    hosts = [each.model_copy(update={"kernel": "Linux 9"}) for each in Run(FORMAT_1).manifest.hosts]
    old = invent_run(tmp_path / "old", vpns(a=100, b=100, c=100, d=100, gone=1))
    new = invent_run(tmp_path / "n@w", vpns(a=90, b=101, c=120, d=Status.FAILED), hosts=hosts)
    assert verdicts(old, new, drift=0) == {"a": "worse", "b": "same", "c": "better", "d": "worse"}
    assert verdicts(old, new, threshold=0.15)["a"] == "same"

    done = meshbench("compare", old, new, "--drift", "0%", "--out", tmp_path / "pr.md")
    text = " ".join(done.stdout.split())
    assert done.returncode == 1 and done.stdout == (tmp_path / "pr.md").read_text()
    assert (
        text.startswith("## 2 regressions")
        and "| 0.90\N{MULTIPLICATION SIGN} | 0.89 to 0.91 |" in text
    )
    assert "| Kernel (lom, yuki, luna) |" in text and "gone, medium, tcp: only before" in text
    assert r"\<b\>so" in text and "not interleaved" in text


def test_a_run_that_was_cut_short_is_neither_cleared_nor_blamed(tmp_path):
    old, new = (invent_run(tmp_path / name, vpns(a=100, b=100)) for name in ("old", "new"))
    for file in sorted(new.glob("attempts/*"))[5:]:
        file.unlink()
    assert verdicts(old, new) == {"a": "inconclusive", "b": "inconclusive"}
    done = meshbench("compare", old, new)
    assert done.returncode == 0 and "## Undecided" in done.stdout and "never ran" in done.stdout
    assert "after, 6 of 6 trials have no value" in done.stdout


OK, BAD, SPOILT = 100, Status.FAILED, Status.INVALID


@pytest.mark.parametrize(
    ("before", "after", "status", "headline"),
    [
        ([OK] * 6, [OK, *[BAD] * 5], 1, "1 regression"),
        ([BAD, *[OK] * 5], [BAD] * 6, 1, "1 regression"),
        ([OK] * 6, [Status.STALLED] * 6, 1, "1 regression"),
        ([OK] * 6, [BAD, *[OK] * 5], 0, "Undecided"),
        ([OK] * 6, [SPOILT] * 6, 0, "Undecided"),
        ([OK] * 6, [SPOILT, *[OK] * 5], 0, "No regression found"),
        ([BAD] * 6, [OK] * 6, 0, "No regression found"),
    ],
)
def test_more_failures_are_worse_unless_the_machine_caused_them(
    tmp_path, before, after, status, headline
):
    run = invent_run(tmp_path, vpns(old=before, new=after))
    comparison = compare(f"{run}@old", f"{run}@new")
    assert comparison.has_regression == status
    assert comparison_markdown(comparison).startswith(f"## {headline}")


def test_one_open_row_makes_the_whole_comparison_undecided(tmp_path):
    noisy = [70, 130, 90, 110, 80, 120]
    cells = [({"vpn": v, "streams": n}, r) for v in "ab" for n, r in ((1, 100), (2, noisy))]
    text = comparison_markdown(compare(*(f"{invent_run(tmp_path / v, cells)}@{v}" for v in "ab")))
    assert text.startswith("## Undecided: 1 of 6 rows")


def test_the_ratio_is_that_of_the_values_beside_it(tmp_path):
    run = invent_run(tmp_path, vpns(a=[10, 10, 10, 10, 400, 900], b=[1, 2, 30, 30, 30, 30]))
    text = comparison_markdown(compare(f"{run}@a", f"{run}@b"))
    row = next(line for line in text.splitlines() if "Mbit/s" in line)
    before, after, ratio = (float(re.search(r"[\d.]+", part)[0]) for part in row.split("|")[3:6])
    assert after / before == pytest.approx(ratio, abs=0.006)
    assert "`--repeats " in text


@pytest.mark.parametrize(
    ("bare_link", "vpn", "verdict"),
    [(900, 85, "inconclusive"), (900, 60, "worse"), (500, 60, "inconclusive"), (900, 100, "same")],
)
def test_runs_of_different_times_must_differ_by_more_than_drift(tmp_path, bare_link, vpn, verdict):
    old = invent_run(tmp_path / "old", vpns(internal=900, a=100))
    new = invent_run(tmp_path / "new", vpns(internal=bare_link, a=vpn))
    assert verdicts(old, new)["a"] == verdicts(f"{old}@a", f"{new}@a")[""] == verdict


def test_two_variants_of_one_run(tmp_path):
    build = "a:bin=/opt/my|build;mtu=1400"
    cells = [*vpns(a=100), ({"vpn": build}, 80), ({"vpn": "a", "streams": 4}, 300)]
    run = invent_run(tmp_path, [*cells, ({"vpn": "a", "tuning": "bbr"}, 200)])

    assert verdicts(f"{run}@A", f"{run}@a:mtu=1400,bin=/opt/my|build") == {"": "worse"}
    assert verdicts(f"{run}@default", f"{run}@tuning=bbr") == {"a": "better"}
    text = comparison_markdown(compare(f"{run}@a", f"{run}@{build}"))
    assert r"/opt/my\|build" in text and "not interleaved" not in text


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ("", "", "Both sides are"),
        ("@acorn", "@brich", "Did you mean 'birch'"),
        ("@acorn", "@medium", "not of one kind"),
        ("@acorn", "@birch", "no cell in common"),
        ("", "/none", "does not exist"),
    ],
)
def test_what_cannot_be_compared_is_refused(tmp_path, before, after, complaint):
    run = invent_run(tmp_path, [*vpns(acorn=1), ({"vpn": "birch", "streams": 2}, 1)], repeats=1)
    with pytest.raises(BadInputError, match=complaint):
        compare(f"{run}{before}", f"{run}{after}")


def test_a_vpn_that_the_new_run_has_lost_is_not_cleared(tmp_path):
    old, new = invent_run(tmp_path / "a", vpns(a=9, b=9)), invent_run(tmp_path / "b", vpns(a=9))
    assert comparison_markdown(compare(str(old), str(new))).startswith("## Undecided: the side")
