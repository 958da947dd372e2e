"""`meshbench compare`, on run folders."""

import pytest

from analysis.invented_runs import invent_run
from analysis.made_up import meshbench
from meshbench.errors import BadInputError
from meshbench.results.run import Run
from meshbench.results.trial import Status
from meshbench_analysis.compare import compare
from meshbench_analysis.compare.markdown import comparison_markdown
from runner.recorded import FORMAT_1


def verdicts(*sides, **options):
    found = compare(*map(str, sides), **options).judgements
    return {"".join(each.pair.cell[::4]): str(each.verdict) for each in found}


def vpns(**results):
    return [({"vpn": name}, result) for name, result in results.items()]


def test_two_runs_cell_by_cell_with_what_else_differed(tmp_path):
    hosts = [each.model_copy(update={"kernel": "Linux 9"}) for each in Run(FORMAT_1).manifest.hosts]
    old = invent_run(tmp_path / "old", vpns(a=100, b=100, c=100, d=100, gone=1))
    new = invent_run(tmp_path / "n@w", vpns(a=90, b=101, c=120, d=Status.FAILED), hosts=hosts)
    assert verdicts(old, new) == {"a": "worse", "b": "same", "c": "better", "d": "worse"}
    assert verdicts(old, new, threshold=0.15)["a"] == "same"

    done = meshbench("compare", old, new, "--out", tmp_path / "pr.md")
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
    assert done.returncode == 0 and "## Inconclusive" in done.stdout and "never ran" in done.stdout
    assert "- b, medium, tcp, throughput: after: " in done.stdout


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
