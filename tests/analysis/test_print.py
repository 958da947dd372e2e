"""Figures as drawn, and tables as typeset."""

import shutil
import subprocess

import pytest

from analysis.legibility import assert_legible
from analysis.made_up import rows
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.thesis.writing import write_thesis

AWKWARD = r"=a&b_c%d$e#{f}~^\input<x>[ü]日本"


def test_the_chapters_labels_do_not_overlap(thesis_data, tmp_path, drawings, monkeypatch):
    write_thesis(thesis_data.parent, {}, tmp_path)
    assert len(drawings) == 30
    (tcp,) = [each for each in drawings if each.files[0].stem == "TCP Throughput Heatmap"]
    assert any("Low: 0.25% loss" in text.get_text() for text in tcp.draw().texts)
    assert_legible(drawings, monkeypatch)


def test_awkward_names_and_missing_data_are_legible(run, tmp_path, drawings, monkeypatch):
    run.add_tcp(f"{AWKWARD} with a name that goes on and on", (1, 2, 3), "delay 40ms 3ms loss 1%")
    write_thesis(run.path, {}, tmp_path)
    write_report([run.path], tmp_path)
    assert_legible(drawings, monkeypatch)


def test_figures_come_in_three_formats(thesis_report):
    starts = {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}
    for suffix, start in starts.items():
        files = list(thesis_report.glob(f"figures/*.{suffix}"))
        assert len(files) == 18
        assert all(file.read_bytes().startswith(start) for file in files)


def typeset(tables, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex (Debian: texlive-latex-base)")
    body = "\\clearpage\n".join(table.read_text("utf-8") for table in tables)
    document = f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\\end{{document}}\n"
    (folder / "all.tex").write_text(document, "utf-8")
    command = [
        "pdflatex",
        "-halt-on-error",
        "-no-shell-escape",
        "-interaction=batchmode",
        "all.tex",
    ]
    status = subprocess.run(command, cwd=folder, capture_output=True, timeout=120).returncode
    log = (folder / "all.log").read_text(errors="replace")
    assert status == 0, log[-2000:]
    assert (folder / "all.aux").read_text().count("\\newlabel{tab:") == len(tables)
    return log


def test_the_chapters_tables_compile(chapter_folder, tmp_path):
    typeset(sorted(chapter_folder.glob("tables/*.tex")), tmp_path)


def test_names_stay_text(run, tmp_path):
    run.add_tcp(AWKWARD, (1, 2, 3), profile="loss 1%")
    out = tmp_path / "out"
    write_thesis(run.path, {}, out)
    page = write_report([run.path], out).page.read_text()
    assert "<x>" not in page and "&lt;x&gt;" in page
    assert rows(out / "tables/tcp_baseline.csv", VPN=f"'{AWKWARD}")  # not a formula
    typeset(sorted(out.glob("tables/*.tex")), tmp_path)
