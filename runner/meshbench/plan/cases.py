"""A workload with its settings, as the user or the preset chose them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name, split_spec
from meshbench.model.trial import Setting
from meshbench.model.validation import explain
from meshbench.workloads.base import Options, Workload
from meshbench.workloads.registry import WORKLOADS

# These change how long a trial takes and not what it measures, so they make no variant.
_TIMES = ("duration", "limit")


@dataclass(frozen=True)
class WorkloadChoice:
    workload: Workload[Any]
    options: Options
    variant: dict[str, Setting]
    named: frozenset[str] = field(default=frozenset(), compare=False)  # settings that the user gave

    def with_congestion_control(self, algorithm: str | None) -> "WorkloadChoice":
        """A tuning's becomes the default. One that the user named stays, and says so."""
        own = getattr(self.options, "cc", None)
        if algorithm is None or own is None:
            return self
        if "cc" in self.named:
            return replace(self, variant=self.variant | {"cc": own})
        return replace(self, options=self.options.model_copy(update={"cc": algorithm}))


def choose_cases(spec: str, preset: str, duration: float | None) -> list[WorkloadChoice]:
    """`spec` is NAME or NAME:SETTING=VALUE,...; settings apply to each of the usual cases."""
    name, texts = split_spec("--workload", spec)
    workload = WORKLOADS[resolve_name("workload", name, WORKLOADS)]
    fields = workload.options.model_fields
    given = {resolve_name(f"setting of {workload.name}", k, fields): v for k, v in texts.items()}
    given = {key: text if key == "path" else text.lower() for key, text in given.items()}
    base = dict(workload.presets.get(preset, {}))
    if duration is not None and "duration" in fields:
        base["duration"] = duration
    cases = [_case(spec, workload, {**base, **case, **given}) for case in workload.cases]
    return [replace(case, named=frozenset(given)) for case in cases]


def _case(spec: str, workload: Workload[Any], settings: Mapping[str, Setting]) -> WorkloadChoice:
    try:
        options = workload.options.model_validate(settings)
    except ValidationError as error:
        raise BadInputError(f"--workload {spec}: {explain(error, workload.options)}.") from error
    defaults = workload.options().model_dump()
    variant = {
        key: value
        for key, value in options.model_dump().items()
        if key not in _TIMES and (value != defaults[key] or _always_named(workload, key))
    }
    return WorkloadChoice(workload, options, variant)


def _always_named(workload: Workload[Any], key: str) -> bool:
    return all(key in case for case in workload.cases)
