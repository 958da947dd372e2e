"""What import-linter cannot hold about the tree."""

import ast
import re

from running import ROOT

SOURCES = [file for folder in ("runner", "analysis") for file in (ROOT / folder).rglob("*.py")]


def test_an_init_file_has_a_docstring_and_no_logic():
    for file in (each for each in SOURCES if each.name == "__init__.py"):
        _, *rest = ast.parse(file.read_text()).body
        assert all(ast.unparse(each).startswith("__version__ = ") for each in rest), file


def test_only_the_rigs_ask_which_kind_of_rig_there_is():
    asking = re.compile(r"\b(info|rig)\.kind\b|isinstance\([^)]*\b(Lab|Ssh)")
    assert [f for f in SOURCES if "rigs" not in f.parts and asking.search(f.read_text())] == []
