"""The meshbench commands in the manual's shell examples."""

import re
import shlex

from running import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

_PROGRAMS = {"./bench": True, "meshbench": False, ".venv/bin/meshbench": False}  # implies `run`


def commands_in(page):
    """Each as the words after the program's name."""
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            program, *words = shlex.split(line, comments=True) or [""]
            if program in _PROGRAMS:
                is_implied = _PROGRAMS[program] and not re.match("[a-z]", "".join(words[:1]))
                yield ["run"] * is_implied + words
