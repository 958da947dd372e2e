"""Modules for tests, each a change to one that works."""

import json
import re
import subprocess
import sys

_CHANGED = """
let
  base = import (/. + {base});
  change = {{ self, peers, hub, secret, dirs, ... }}: node: {node};
  service = node: changes: node // {{ services = [ (builtins.head node.services // changes) ]; }};
  after = node: script: service node {{ post = (builtins.head node.services).post + script; }};
in
base // {{
  node = all:
    change all (base.node (builtins.intersectAttrs (builtins.functionArgs base.node) all));
}} // {fields}
"""


def write_variant(folder, base, node="node", fields="{ }"):
    """`node` is Nix for the changed node, and `fields` for what else is replaced."""
    folder.mkdir(parents=True)
    text = _CHANGED.format(base=json.dumps(str(base)), node=node, fields=fields)
    (folder / "vpn.nix").write_text(text)


def meshbench(*arguments, env=None, cwd=None):
    command = [sys.executable, "-m", "meshbench", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=cwd, timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def outcomes(printed):
    return dict(
        re.findall(
            r"^  ([a-z-]+) +(passed|failed|not checked|not declared)$", printed, re.MULTILINE
        )
    )


ALL_PASSED = dict.fromkeys(
    [
        "meshes",
        "full-size",
        "direct",
        "restart",
        "starts",
        "contacts",
        "leftovers",
        "secrets",
        "nat",
    ],
    "passed",
)
FLAT_ONLY = ALL_PASSED | {"nat": "not declared"}
