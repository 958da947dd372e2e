"""Whatever looks like data is read, or is named with the reason."""

import shutil

import pytest

from meshbench.model.errors import BadInputError
from meshbench_analysis.readers.discovery import read_campaigns
from runner.recorded import FORMAT_1


def read(path):
    (campaign,) = read_campaigns([path])
    return campaign


def values(campaign):
    return [(each.trial, each.metrics) for each in campaign.observations]


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        *(
            ("Acorn/baseline/0_ash", f"Acorn/baseline/{name}")
            for name in ("0_ash.bak", "0_ash copy", "0_ash2", "3_ash", "00_ash", "old/0_ash")
        ),
        *(
            ("Acorn", name)
            for name in ("Acorn copy", "Acorn - Copy (2)", "Copy of Acorn", "Acorn.bak", "Acorn 2")
        ),
        ("Acorn/baseline", "Acorn/baseline.old"),
        ("Acorn/low_impairment", "Acorn/low_impairment_backup"),
        ("Acorn/low_impairment", "Acorn/low_impairment~"),
        ("Acorn", "rerun/Acorn"),
        ("Acorn/baseline/0_ash/ping.json", "Acorn/baseline/0_ash/ping (1).json"),
        ("Acorn/baseline/0_ash/ping.json", "Acorn/baseline/0_ash/sctp.json"),
        ("Acorn/baseline/0_ash/ping.json", "Acorn/baseline/ping.json"),
        ("Acorn/baseline/parallel_tcp_iperf3.json", "Acorn/parallel_tcp_iperf3.json"),
    ],
)
def test_a_copy_changes_no_value_and_is_named(run, original, copy):
    before = read(run.path)
    assert before.warnings == []
    source = run.path / original
    (shutil.copytree if source.is_dir() else shutil.copy)(source, run.path / copy)
    after = read(run.path)
    assert values(after) == values(before)
    (warning,) = after.warnings
    assert copy in warning and "is left out: " in warning


def test_a_vpn_whose_name_extends_anothers_is_read(run):
    shutil.copytree(run.path / "Acorn", run.path / "Acorn-tuned")
    campaign = read(run.path)
    assert "acorn-tuned" in campaign.vpns and campaign.warnings == []


@pytest.mark.parametrize("name", ["parallel_tcp_iperf3.json", "ping.json"])
def test_a_test_that_the_siblings_have_is_missed(run, name):
    for file in (run.path / "Acorn").rglob(name):
        file.unlink()
    (warning,) = read(run.path).warnings
    assert warning.startswith(f"Acorn/baseline lacks {name}")


def test_a_profile_that_the_siblings_have_is_missed(run):
    shutil.rmtree(run.path / "Acorn/low_impairment")
    assert read(run.path).warnings == ["Acorn has no results for low, as other VPNs do."]


def test_nested_runs_are_found_and_keep_their_date(run, tmp_path):
    data = tmp_path / "data"
    for name in ("flat", "06.02.2026/baseline", "2025/spring/first"):
        shutil.copytree(run.path, data / name)
    (data / "2025/loop").symlink_to(data)
    campaigns = read_campaigns([data])
    assert [each.name for each in campaigns] == ["06.02.2026/baseline", "2025/spring/first", "flat"]
    assert not any(each.warnings for each in campaigns)
    assert read(data / "06.02.2026/baseline").name == "06.02.2026/baseline"


def test_what_is_no_readable_run_is_named_beside_those_that_are(run, tmp_path):
    data = tmp_path / "data"
    for name in ("whole", "lost", "torn", "whole/inner"):
        shutil.copytree(FORMAT_1, data / name)
    (data / "lost/manifest.json").unlink()
    (data / "torn/manifest.json").write_text("{")
    shutil.copytree(run.path / "Acorn/baseline", data / "loose")
    (data / "more.tar.gz").write_text("packed")
    (data / "latest").symlink_to("gone")
    said = "\n".join(read(data).warnings)
    for expected in (
        "data/lost is left out: it has lost its manifest.json",
        "data/torn is left out. Cannot open the run",
        "data/whole/inner is left out: it is a run inside another",
        "data/loose is left out: no run's layout",
        "data/more.tar.gz is left out: it is an archive",
        "data/latest is left out: it is a link",
    ):
        assert said.count(expected) == 1
    with pytest.raises(BadInputError, match="has lost its manifest"):
        read(data / "lost")
