"""Shards, merged, are the run that one machine would have made."""

import pytest

from meshbench.results.run import Run
from running import measure, samples

OPTIONS = {"profiles": ["baseline,delay 5ms"], "path": "direct,relayed", "repeats": 4, "links": 1}


@pytest.fixture
def shards(tmp_path, alpha):
    folders = [tmp_path / f"shard {n}" for n in (1, 2, 3)]
    for n, folder in enumerate(folders, start=1):
        measure(folder, **alpha, **OPTIONS, shard=f"{n}/3")
    return folders


def test_three_shards_hold_exactly_the_trials_of_the_plan(tmp_path, shards, alpha, cli):
    whole = measure(tmp_path / "whole", **alpha, **OPTIONS, seed=0)
    shares = [[each.trial for each in Run(folder).results()] for folder in shards]
    places = [{(trial.repeat, trial.profile) for trial in share} for share in shares]
    assert sorted(map(len, places)) == [2, 3, 3] and len(set.union(*places)) == 8
    assert all(len(share) == 3 * len(own) for share, own in zip(shares, places, strict=True))

    done = cli("merge", *shards, shards[1], "--out", tmp_path / "merged")
    assert done.returncode == 0 and "2/3 is given twice, and counts once" in done.stdout
    merged = Run(tmp_path / "merged")
    assert merged.manifest.plan == Run(tmp_path / "whole").manifest.plan and not merged.damaged
    assert [(r.trial, len(r.files), bool(r.reading)) for r in merged.results()] == [
        (each.trial, 1, True) for each in whole
    ]
    assert len(merged.meshes) == len(merged.manifest.plan.blocks)


def test_a_missing_shard_is_named_and_can_be_measured_later(tmp_path, shards, cli):
    out = tmp_path / "merged"
    done = cli("merge", shards[0], "--out", out)
    assert done.returncode == 2 and "Missing shards: 2/3, 3/3." in done.stderr and not out.exists()
    assert cli("merge", shards[0], "--partial", "--out", out).returncode == 1
    assert any("never ran" in row["reason"] for row in samples(out))
    assert cli("resume", out).returncode == 0


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seed": 5}, "seed"),
        ({"repeats": 5}, "repeats"),
        ({"shard": "3/4"}, "number of shards"),
        ({}, "same build"),
    ],
)
def test_shards_that_differ_are_refused(tmp_path, shards, alpha, rig, cli, change, said):
    rig.build = "a" if change else "b"
    measure(tmp_path / "other", **alpha | OPTIONS | {"shard": "3/3"} | change)
    done = cli("merge", *shards[:2], tmp_path / "other", "--out", tmp_path / "merged")
    assert done.returncode == 2 and said in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--shard", "0/3"], "I from 1 to N"),
        (["--shard", "1/9"], "only 6 of those"),
        (["--shard", "1/2", "--precision", "5%"], "Use --repeats"),
        (["--jobs", "0"], "give auto"),
    ],
)
def test_a_share_that_cannot_be_is_refused(rig, cli, words, said):
    done = cli("run", "--vpn", "internal", "--workload", "ping", "--dry-run", *words)
    assert done.returncode == 2 and said in done.stderr
