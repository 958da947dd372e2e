"""The example, which is a real run of ours, as it is and with single files changed."""

import io
import json
import re
import shutil
import statistics
from pathlib import Path

import pytest
from rich.console import Console

from analysis.legibility import assert_legible
from analysis.made_up import rows
from meshbench.results.run import Run
from meshbench_analysis.commands.closing import print_report
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.thesis.writing import write_thesis

EXAMPLE = Path(__file__).resolve().parents[2] / "tests/analysis/quick-run"

pytestmark = [
    pytest.mark.usefixtures("drawings"),
]


@pytest.fixture(scope="module")
def results():
    return list(Run(EXAMPLE).results())


@pytest.fixture(scope="module")
def cell(results):
    """The TCP trials of one VPN under one profile."""
    first = next(
        each.trial
        for each in results
        if each.trial.workload == "tcp" and each.reading and "vpn_cpu" in each.reading.metrics
    )
    return [each for each in results if each.trial.cell == first.cell]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "a run", ignore=shutil.ignore_patterns("report"))


def edit(copy, result, change):
    file = copy / result.files[-1].relative_to(EXAMPLE)
    attempt = json.loads(file.read_text())
    change(attempt)
    file.write_text(json.dumps(attempt))


def summary(out, cell, metric):
    trial = cell[0].trial
    where = {
        "vpn": trial.vpn,
        "profile": trial.profile,
        "workload": "tcp",
        "variant": trial.variant,
    }
    (row,) = rows(out / "summary.csv", metric=metric, **where)
    return row


def throughputs(cell):
    return [each.reading.metrics["throughput"] for each in cell if each.reading]


def test_the_csv_files_keep_their_contract(results, cell, tmp_path):
    write_report([EXAMPLE], tmp_path)
    key = "vpn,profile,tuning,workload,variant,"
    samples = f"{key}source,target,repeat,status,metric,value,unit,reason"
    assert (tmp_path / "samples.csv").read_text().startswith(samples)
    assert (
        (tmp_path / "summary.csv")
        .read_text()
        .startswith(f"{key}metric,n,failed,median,low,high,unit")
    )
    expected = sum(len(each.reading.metrics) if each.reading else 1 for each in results)
    assert len(rows(tmp_path / "samples.csv")) == expected
    row, values = summary(tmp_path, cell, "throughput"), throughputs(cell)
    spread = [float(row[name]) for name in ("median", "low", "high")]
    assert spread == pytest.approx([statistics.median(values), min(values), max(values)])


def test_a_run_that_went_on_with_another_build_names_both(tmp_path):
    run = shutil.copytree(EXAMPLE, tmp_path / "run")
    file = sorted(run.glob("meshes/*-tinc.json"))[-1]
    old = json.loads(file.read_text())
    new = old | {"version": "tinc 9", "binaries": dict.fromkeys(old["binaries"], "b" * 64)}
    file.write_text(json.dumps(new))
    report = write_report([run], tmp_path / "report")
    page = report.page.read_text()
    assert all(each in page for each in [*old["binaries"].values(), "b" * 64, new["started"]])
    assert page.count("First started") == 2
    versions = {row["version"] for row in rows(report.folder / "summary.csv", vpn="tinc")}
    assert versions == {f"{old['version']}, then tinc 9"}


def test_the_page_says_how_it_was_measured(cell, tmp_path):
    run, page = Run(EXAMPLE), write_report([EXAMPLE], tmp_path).page.read_text()
    mesh = next(each for each in run.meshes if each.vpn == cell[0].trial.vpn)
    wanted = [mesh.title, mesh.version, *mesh.binaries.values(), f"mtu={mesh.mtu}"]
    wanted += [run.manifest.hosts[0].kernel, run.manifest.rig.backend, cell[0].files[-1].name]
    high = [check.measured_rtt_ms for check in run.profile_checks if check.profile == "high"]
    wanted.append(f">{statistics.median(high):.2f}<")
    assert [text for text in wanted if text not in page] == []


def test_what_cannot_be_measured_is_unavailable_and_not_zero(copy, cell, tmp_path):
    for each in cell:
        edit(copy, each, lambda attempt: attempt["facts"].update(data_plane="kernel"))
    page = write_report([copy], tmp_path).page.read_text()
    row = summary(tmp_path, cell, "vpn_cpu")
    assert (row["n"], row["median"]) == ("0", "")
    assert row["note"].startswith("unavailable: this VPN works in the kernel")
    assert "Unavailable: this VPN works in the kernel" in page
    assert "unavailable" in (tmp_path / "tables/tcp-vpn_cpu.csv").read_text()


def test_a_truncated_attempt_is_named_and_left_out_of_the_median(copy, cell, tmp_path):
    file = copy / cell[0].files[-1].relative_to(EXAMPLE)
    file.write_text(file.read_text()[:200])
    report = write_report([copy], tmp_path)
    row = summary(tmp_path, cell, "throughput")
    assert row["failed"] == "1"
    assert float(row["median"]) == pytest.approx(statistics.median(throughputs(cell[1:])))
    assert f"{file.name} is truncated" in report.page.read_text()


def test_the_ranking_fits_a_plain_terminal_and_prints_reasons_as_text(copy, cell, tmp_path):
    fault = {"status": "failed", "reason": "[/bold] \x1b[2J died"}
    edit(copy, cell[0], lambda attempt: attempt.update(fault=fault))
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    print_report(write_report([copy], tmp_path), Console(file=stream, width=80))
    stream.seek(0)
    text = stream.read()
    assert "failed: [/bold] [2J died" in " ".join(text.split())
    assert "Bare link" in text and re.search(r" 1 of 24$", text, re.MULTILINE)


def test_a_setting_makes_a_row_of_its_own(copy, cell, tmp_path):
    name = cell[0].trial.vpn
    for file in copy.rglob("*.json"):
        text = file.read_text().replace('"module": "internal"', f'"module": "{name}"')
        file.write_text(re.sub(r'("(?:vpn|name)": )"internal"', rf'\1"{name}:mtu=1280"', text))
    write_report([copy], tmp_path)
    before, after = (rows(tmp_path / "samples.csv", vpn=vpn) for vpn in (name, f"{name}:mtu=1280"))
    assert before and after
    titles = [row["VPN"] for row in rows(tmp_path / "tables/tcp-throughput.csv")]
    assert len(titles) == len(Run(EXAMPLE).manifest.plan.subjects)
    assert sum(title.endswith(" mtu=1280") for title in titles) == 1


def test_thesis_takes_a_run_of_ours(results, cell, tmp_path, drawings, monkeypatch):
    write_thesis(EXAMPLE, {}, tmp_path)
    trial = cell[0].trial
    title = next(mesh.title for mesh in Run(EXAMPLE).meshes if mesh.vpn == trial.vpn)
    column = trial.profile.capitalize()
    (row,) = rows(tmp_path / "cells.csv", table="tab:tcp_impairment", row=title, column=column)
    assert float(row["value"]) == pytest.approx(statistics.mean(throughputs(cell)))
    assert sum("Figures" in each.files[0].parts for each in drawings) == 30
    tables = [file.stem for file in tmp_path.glob("supplement/tables/*.tex")]
    for each in results:
        for metric in each.reading.metrics if each.reading else []:
            assert any(t.startswith(each.trial.workload) and t.endswith(metric) for t in tables)
    assert_legible(drawings, monkeypatch)
