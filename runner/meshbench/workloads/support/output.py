"""What every parser needs: its command, proof that it ended well, and typed JSON."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from meshbench.model.reading import Reading, TrialError
from meshbench.model.records import Attempt, Command
from meshbench.model.trial import Cause, Status
from meshbench.system.host import last_lines

_CLOCK_DRIFT = 0.001  # between the runner and a host
_STEP_SECONDS = 0.25  # more than the shell needs to read both clocks

# Bounded, so that no sum or product of them overflows.
Amount = Annotated[float, Field(ge=0, le=1e20)]
Count = Annotated[int, Field(ge=0, le=10**20)]
Span = Annotated[float, Field(ge=1e-9, le=1e20)]  # safe to divide by


class Printed(BaseModel):
    """Something that a tool prints as JSON. Fields that we do not read are ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


PrintedT = TypeVar("PrintedT", bound=Printed)


def commands_of(attempt: Attempt, role: str) -> list[Command]:
    return [command for command in attempt.commands if command.role == role]


def command_of(attempt: Attempt, role: str) -> Command:
    if commands := commands_of(attempt, role):
        return commands[-1]
    raise TrialError(Status.FAILED, f"the {role} never ran")


def command_began(attempt: Attempt, role: str) -> float | None:
    """The first whose role begins so, on the runner's clock. Old records do not say."""
    return next((each.began for each in attempt.commands if each.role.startswith(role)), None)


def ring_of(attempt: Attempt) -> list[str]:
    """The hosts of a trial on all links."""
    hosts = str(attempt.facts.get("ring", "")).split()
    if len(hosts) < 2:
        raise TrialError(Status.FAILED, "the record does not say which hosts took part")
    return hosts


def number_fact(attempt: Attempt, name: str) -> float:
    if isinstance(value := attempt.facts.get(name), int | float):
        return float(value)
    raise TrialError(Status.FAILED, f"the record lacks its {name}")


def require_in_time(command: Command, tool: str) -> None:
    if command.ending == "deadline":
        reason = f"{tool} on {command.host} had not ended after {command.elapsed:.0f} s"
        raise TrialError(Status.TIMEOUT, reason)
    if command.ending == "stopped":
        raise TrialError(Status.FAILED, f"{tool} on {command.host} was stopped before its end")


def require_success(command: Command, tool: str) -> None:
    require_in_time(command, tool)
    if command.exit_status != 0:
        raise failure(command, tool, f"exited {command.exit_status}")


def failure(command: Command, tool: str, what: str, cause: Cause | None = None) -> TrialError:
    said = last_lines(command.stderr.strip() or command.stdout)
    return TrialError(Status.FAILED, f"{tool} on {command.host} {what}: {said}", cause)


def json_lines(text: str, kind: type[PrintedT]) -> Iterator[PrintedT]:
    """The lines that end in such a document; tools mix them with other talk."""
    for line in text.splitlines():
        if "{" in line:
            try:
                yield kind.model_validate_json(line[line.index("{") :])
            except ValidationError:
                continue


def last_json_line(command: Command, tool: str, kind: type[PrintedT]) -> PrintedT:
    if found := list(json_lines(command.stdout, kind)):
        return found[-1]
    raise failure(command, tool, "printed no result")


def bound(reading: Reading, metric: str, most: float, tool: str) -> None:
    """A side value that cannot be true is withdrawn, and the others stand."""
    if (value := reading.metrics.get(metric, 0)) > most:
        del reading.metrics[metric]
        reading.unavailable[metric] = f"{tool} gave {value:,.0f}, and it cannot exceed {most:,.0f}"


def longest_seconds(command: Command) -> float:
    """No time that a command prints can exceed its life, which a steady clock measured."""
    return command.elapsed * (1 + _CLOCK_DRIFT) or math.inf


def require_possible_time(command: Command, tool: str, seconds: float) -> None:
    if seconds > longest_seconds(command):
        reason = f"{tool} on {command.host} timed {seconds:g} s in a life of {command.elapsed:g} s"
        raise TrialError(Status.INVALID, reason, Cause.SETUP)


def require_steady_clock(command: Command, tool: str, seconds: float) -> None:
    """`seconds` is by the time of day, between the command's two lines of `UPTIME`."""
    require_possible_time(command, tool, seconds)
    ups = list(map(float, re.findall(r"^uptime (\d{1,12}\.\d+)$", command.stdout, re.MULTILINE)))
    if len(ups) == 2 and abs(ups[1] - ups[0] - seconds) > _STEP_SECONDS:
        reason = f"the clock of {command.host} stepped while {tool} was timed by it"
        raise TrialError(Status.INVALID, reason, Cause.SETUP)


def mbit_per_second(size_bytes: float, seconds: float) -> float:
    return size_bytes * 8 / 1e6 / seconds


def flood_notes(attempt: Attempt) -> list[str]:
    cap = attempt.facts.get("flood_cap_mbit")
    if not isinstance(cap, int | float):
        return []
    return [f"The flood was capped at {cap:g} Mbit/s, which the emulator can carry."]
