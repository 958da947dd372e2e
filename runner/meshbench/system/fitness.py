"""Tells the programs that meshbench drives from their imitations, and from versions too old."""

import re
from collections.abc import Iterable

from meshbench.system.host import Host, shell
from meshbench.system.tools import Tool

_ASK = r"""
while [ $# -gt 0 ]; do
  if command -v "$1"; then "$1" "$2" 2>&1 < /dev/null | head -n 20; fi
  printf '\0'
  shift 2
done
"""
_IMITATORS = ("BusyBox", "Toybox", "GNU inetutils")


def unfit_tools(host: Host, tools: Iterable[Tool]) -> dict[Tool, str]:
    """For each that is there but will not do: why not, and the remedy."""
    asked = [tool for tool in dict.fromkeys(tools) if tool.maker or tool.oldest]
    words = [word for tool in asked for word in (tool.program, tool.version_option)]
    answers = host.succeed(shell(_ASK, *words)).split("\0") if asked else []
    unfit = {}
    for tool, answer in zip(asked, answers, strict=False):
        path, _, said = answer.partition("\n")
        if path and (fault := _fault(tool, said)):
            unfit[tool] = f"{tool.program} on {host.name} {fault}"
    return unfit


def _fault(tool: Tool, said: str) -> str:
    if tool.maker not in said:
        whose = [f"from {name}, " for name in _IMITATORS if name.lower() in said.lower()]
        return (
            f"is {''.join(whose[:1])}not from {tool.maker}. {tool.remedy} "
            "It must come first on PATH."
        )
    version = re.search(r"\d+(\.\d+)+", said)
    if tool.oldest and version and _numbers(version[0]) < _numbers(tool.oldest):
        return f"is version {version[0]}, and {tool.oldest} or later is needed. {tool.remedy}"
    return ""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
