"""The one rule for what a trial counts for. Every median and every verdict takes its answer."""

from enum import StrEnum

from meshbench.model.trial import Cause, Outcome, Status


class CountsAs(StrEnum):
    VALUE = "value"
    BOUND = "bound"  # as in "over 120 s", or a rate that was still rising
    SETBACK = "setback"  # the VPN failed, stalled, was unreachable or took a detour
    NOTHING = "no evidence"  # the machine or a tool spoiled it, cannot run it, or never ran it


def counts_as(
    outcome: Outcome, *, is_bounded: bool, is_crowded: bool, is_recorded: bool = True
) -> CountsAs:
    if is_crowded or not is_recorded or outcome.cause in (Cause.MACHINE, Cause.SETUP):
        return CountsAs.NOTHING
    if outcome.status is Status.OK:
        return CountsAs.BOUND if is_bounded else CountsAs.VALUE
    is_the_rigs = outcome.status in (Status.INVALID, Status.UNSUPPORTED)
    return (
        CountsAs.NOTHING if is_the_rigs and outcome.cause is not Cause.DETOUR else CountsAs.SETBACK
    )
