"""No command loses a file: not the user's, and not its own earlier output."""

import errno
import resource
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from analysis.made_up import contents
from meshbench.cli.app import app
from meshbench.model.errors import BadInputError
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.output.folder import output_folder
from meshbench_analysis.render.figures import render
from meshbench_analysis.thesis.writing import write_thesis


def write(out, files, **options):
    with output_folder(out, "report", **options) as folder:
        for name, text in files.items():
            folder.write(name, text)


def everything(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("command", "names"),
    [("report", ["index.html", "summary.csv"]), ("thesis", ["audit.md", "cells.csv"])],
)
def test_the_users_files_are_named_and_replaced_only_when_asked(run, out, command, names):
    for name in names:
        (out / name).write_text("mine")
    before = everything(out)
    with pytest.raises(BadInputError, match="--overwrite") as refusal:
        invoke(command, run.path, "--out", out)
    assert all(str(out / name) in str(refusal.value) for name in names)
    assert everything(out) == before and len(list(out.iterdir())) == 2
    assert invoke(command, run.path, "--out", out, "--overwrite").exit_code == 0
    assert (out / names[0]).read_text() != "mine"


def test_an_edited_file_is_neither_replaced_nor_removed(out):
    write(out, {"kept": "1", "edited": "1", "stale": "1"})
    (out / "edited").write_text("mine")
    with pytest.raises(BadInputError, match="edited was not written by meshbench, or has been"):
        write(out, {"kept": "2", "edited": "2"})
    assert (out / "kept").read_text() == "1"
    write(out, {"kept": "2"})
    assert contents(out, "[!.]*") == {Path("kept"): b"2", Path("edited"): b"mine"}


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_nothing_is_written_through_a_link(out, tmp_path, link):
    (precious := tmp_path / "precious").write_text("mine")
    for name in ("page", ".meshbench-report"):
        link(out / name, precious)
    with pytest.raises(BadInputError, match="page"):
        write(out, {"page": "ours"})
    write(out, {"page": "ours"}, overwrite=True)
    assert (precious.read_text(), (out / "page").read_text()) == ("mine", "ours")


def test_a_folder_is_never_replaced_nor_a_file_by_a_folder(out):
    (out / "page").mkdir()
    (out / "tables").write_text("mine")
    with pytest.raises(BadInputError, match=r"(?s)page is not a regular.*tables is not a folder"):
        write(out, {"page": "1", "tables/a": "1"}, overwrite=True)


def test_real_figures_are_not_replaced_with_empty_ones(run, out, monkeypatch):
    def sketch(drawings):
        for drawing in drawings:
            for file in drawing.files:
                file.write_text(str(len(drawing.draw.args[0].values())))

    monkeypatch.setattr(render, "_save", sketch)
    write_thesis(run.path, {}, out)
    write_thesis(run.path, {}, out)
    before = everything(out)
    for file in run.path.rglob("ping.json"):
        file.unlink()
    with pytest.raises(BadInputError, match=r"\.png shows data, and this run has none"):
        write_thesis(run.path, {}, out)
    assert everything(out) == before


def test_a_verdict_replaces_only_a_verdict(run, out):
    def compare(name, *more):
        sides = (f"{run.path}@acorn", f"{run.path}@internal")
        return invoke("compare", *sides, "--out", out / name, *more)

    compare("verdict.md")
    compare("other.md")
    printed = compare("verdict.md", "--threshold", "20%").stdout
    assert (out / "verdict.md").read_text() == printed != (out / "other.md").read_text()
    (out / "notes.md").write_text("mine")
    with pytest.raises(BadInputError, match=r"(?s)notes\.md.*add --overwrite"):
        compare("notes.md")
    assert (out / "notes.md").read_text() == "mine"


def test_without_room_the_earlier_report_stays_and_the_advice_is_a_command(run):
    out = write_report([run.path], run.path / "report").folder
    before, limits = everything(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(BadInputError) as refusal:
            write_report([run.path], out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert everything(out) == before
    assert f"meshbench report {run.path}`" in str(refusal.value)
    assert "--out" not in str(refusal.value)


def test_a_disk_that_fills_half_way_changes_nothing(out, monkeypatch):
    write(out, {"a": "1", "b": "1"})
    before, copy = everything(out), shutil.copyfile

    def filling(source, target):
        copy(source, target)
        if source.name == "b":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", filling)
    with pytest.raises(BadInputError, match=r"No space left.*Make room"):
        write(out, {"a": "2", "b": "2"})
    assert everything(out) == before


def test_after_a_kill_between_two_files_both_are_still_ours(out, monkeypatch):
    write(out, {"a": "1", "b": "1"})
    replace = Path.replace

    def killed(source, target):
        if target.name == "b":
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", killed)
        write(out, {"a": "2", "b": "2"})
    write(out, {"a": "3", "b": "3"})
    assert contents(out, "[!.]*") == {Path("a"): b"3", Path("b"): b"3"}
