"""The manual's commands work, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import sys

import pytest
import typer

from manual.commands import PAGES, commands_in
from meshbench import __version__
from meshbench.catalog.loading import load_catalog
from meshbench.cli.app import app, main
from runner.recorded import FORMAT_1
from running import ROOT, require

COMMANDS = {shlex.join(words): words for page in PAGES for words in commands_in(page)}
# These need data from elsewhere, a compiler, or a run that was made for them.
ONLY_PARSED = ("thesis", "listings", "install", "merge", "resume", "doctor")
NEEDS_OTHER_DATA = ("$data", "runs/ab@", "runs/nightly-")


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """A folder with what the examples name, and every VPN as a program that is never started."""
    require("nix-instantiate")
    for run in ("monday", "tuesday"):
        shutil.copytree(FORMAT_1, tmp_path / "runs" / run)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "mine.nix").write_text('{ question = "Why?"; }')
    vpns = [module.vpn for module in load_catalog().modules.values()]
    programs = {"derper", "hyper-derp", *(name for vpn in vpns for name in vpn.binaries)}
    for folder in ("bin", "builds/v1", "builds/v2"):
        (tmp_path / folder).mkdir(parents=True)
        for name in programs:
            (tmp_path / folder / name).touch(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path / 'bin'}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("meshbench_analysis.sections.workloads.experiment_figures", lambda *_: [])
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["meshbench", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    return run


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_works(line, elsewhere):
    name, *words = [
        each.replace("/opt/nebula/bin", "bin").replace("/opt/new", "bin") for each in COMMANDS[line]
    ]
    if name in ONLY_PARSED or any(each in line for each in NEEDS_OTHER_DATA):
        assert typer.main.get_command(app).commands[name].make_context(name, words).params
    else:
        assert elsewhere(name, *words, *["--dry-run"] * (name in ("run", "gate"))) == 0


def test_the_python_examples_run(elsewhere, capsys):
    assert elsewhere("report", "examples/reference-run", "--out", "report") == 0
    for page in ("report.md", "results.md"):
        capsys.readouterr()
        (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
        exec(code, {})
        assert "ebula" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("clanModules/*/README.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", e).replace(" ", "-") for e in headings], file


def test_the_citation_file_has_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()
