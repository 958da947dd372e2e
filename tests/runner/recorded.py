"""A real run in each format, and ways to alter attempts."""

from functools import cache
from pathlib import Path

from meshbench.results.run import Run

FORMAT_1 = Path(__file__).with_name("format-1")
FORMAT_2 = Path(__file__).with_name("format-2")
FORMAT_3 = Path(__file__).with_name("format-3")
FORMAT_4 = Path(__file__).with_name("format-4")


@cache
def attempts(folder=FORMAT_1):
    return [result.attempts[-1] for result in Run(folder).results()]


def attempt(workload, variant=""):
    """The first of its kind through the VPN."""
    found = [a for a in attempts() if (a.trial.vpn, a.trial.workload) == ("nebula", workload)]
    return next(each for each in found if not variant or each.trial.variant == variant)


def command(original, role):
    return next(each for each in original.commands if each.role == role)


def with_command(original, role, **changes):
    commands = [
        each.model_copy(update=changes) if each.role == role else each for each in original.commands
    ]
    return original.model_copy(update={"commands": commands})


def with_evidence(original, **changes):
    return original.model_copy(update={"evidence": original.evidence.model_copy(update=changes)})
