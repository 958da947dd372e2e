import hashlib
import re
import tomllib
from pathlib import Path

import pytest

from analysis.made_up import THESIS, meshbench
from meshbench.model.errors import BadInputError
from meshbench_analysis.commands.listings import Source, write_listings

ROOT = Path(__file__).resolve().parents[2]
DECLARED = tomllib.loads((ROOT / "Listings/listings.toml").read_text())

CODE = "package oak\n\nconst size = 7\n\nfunc Grow() {\n\tif wet {\n\t\tdrink()\n\t}\n}\n// end\n"
EXCERPT = "const size = 7\n// ...\nfunc Grow() {\n\tif wet {\n\t\tdrink()\n\t}\n}\n"
DECLARATION = f"""
[projects.oak]
url = "https://example.org/oak"
revision = "v1"
licence = "MIT"

[listings."grow.go"]
project = "oak"
file = "oak.go"
digest = "{hashlib.sha256(EXCERPT.encode()).hexdigest()[:16]}"
parts = [{{ first = "const size" }}, {{ first = "func Grow(", block = true }}]

[listings."drink.go"]
project = "oak"
file = "oak.go"
parts = [{{ first = "if wet", last = "drink(", plus = 1 }}]
"""


def cut(folder, code, declaration=DECLARATION):
    (folder / "Listings").mkdir()
    (folder / "Listings/listings.toml").write_text(declaration)
    (folder / "oak.go").write_bytes(code.encode())
    write_listings(folder, {"oak": Source(folder, "v2")}, folder / "out")
    return {file.name: file.read_text() for file in folder.glob("out/Listings/*")}


@pytest.mark.parametrize("code", [CODE, "\ufeff" + CODE.replace("\n", "\r\n")])
def test_an_excerpt_has_its_parts_and_its_provenance(tmp_path, code):
    files = cut(tmp_path, code)
    assert (
        files["grow.go"] == f"// example.org/oak v2 (MIT), oak.go:3,5-9; same text as v1\n{EXCERPT}"
    )
    assert files["drink.go"].partition("\n")[2] == "\tif wet {\n\t\tdrink()\n\t}\n"


def test_text_that_changed_between_the_anchors_is_said_to_differ(tmp_path):
    files = cut(tmp_path, "// new\n" + CODE.replace("7", "8"))
    assert "oak.go:4,6-10; differs from v1" in files["grow.go"]


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        (CODE.replace("Grow", "Shrink"), "grow.go: .* has 0 lines with `func Grow"),
        (CODE + "const size2 = 1\n", "grow.go: .* has 2 lines with `const size`"),
        (CODE.replace("drink", "sip"), r"drink.go: .* has no `drink\(`"),
    ],
)
def test_a_moved_anchor_is_named_and_nothing_is_written(tmp_path, code, problem):
    with pytest.raises(BadInputError, match=problem):
        cut(tmp_path, code)
    assert not (tmp_path / "out").exists()


def test_a_misspelt_field_is_named(tmp_path):
    with pytest.raises(BadInputError, match="blok"):
        cut(tmp_path, CODE, DECLARATION.replace("block", "blok"))


def test_the_command_cuts_every_declared_excerpt(tmp_path):
    """The third-party trees are stand-ins that hold only the anchors; our own module is real."""
    files = {}
    for listing in DECLARED["listings"].values():
        for part in listing["parts"] if "project" in listing else []:
            lines = files.setdefault(tmp_path / listing["project"] / listing["file"], [])
            lines += [
                each for each in (part["first"], part.get("last")) if each and each not in lines
            ]
            lines += ["}"] * 4
    for file, lines in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(lines))
    sources = [f"--source={name}@1.0={tmp_path / name}" for name in DECLARED["projects"]]
    done = meshbench("listings", "--source=nebula=overridden", *sources, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("out/Listings/*"))) == 11
    ours = (tmp_path / "out/Listings/rig_interface_name.nix").read_text()
    assert 'interface = "' in ours and "tailscaled --tun" in ours


def test_missing_sources_exit_2_and_say_what_to_get(tmp_path):
    done = meshbench("listings", "--out", tmp_path)
    assert done.returncode == 2
    assert "--source nebula=DIR, a checkout of https://github.com/slackhq/nebula" in done.stderr


def test_the_declared_names_are_the_chapters(thesis_data):
    included = re.findall(r"\{Listings/([^}]+)\}", (THESIS / "Results.tex").read_text())
    assert sorted(included) == sorted(DECLARED["listings"])


def test_an_edited_excerpt_is_replaced_only_when_asked(tmp_path):
    cut(tmp_path, CODE)
    (excerpt := tmp_path / "out/Listings/grow.go").write_text("shortened by hand")
    arguments = (tmp_path, {"oak": Source(tmp_path, "v2")}, tmp_path / "out")
    with pytest.raises(BadInputError, match=r"(?s)grow\.go.*add --overwrite"):
        write_listings(*arguments)
    assert excerpt.read_text() == "shortened by hand"
    write_listings(*arguments, overwrite=True)
    assert excerpt.read_text().endswith(EXCERPT)
