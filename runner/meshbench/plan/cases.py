"""A workload with its settings, as the user or the preset chose them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from meshbench.model.errors import BadInputError
from meshbench.model.names import Spec, resolve_name
from meshbench.model.plan import Case
from meshbench.model.settings import Setting, spell_settings
from meshbench.model.validation import explain
from meshbench.network.path import Path
from meshbench.plan.presets import PRESETS
from meshbench.workloads.base import Options, Workload
from meshbench.workloads.registry import WORKLOADS

AUTO = "auto"  # of a warm-up that follows from the network


@dataclass(frozen=True)
class WorkloadChoice:
    workload: Workload[Any]
    options: Options
    unusual: dict[str, Setting]
    named: frozenset[str] = field(compare=False)  # settings that the user gave
    fixed: frozenset[str] = field(compare=False)  # and all others that no network changes

    @cached_property
    def case(self) -> Case:
        settings = self.options.model_dump()
        return Case(workload=self.workload.name, settings=settings, unusual=self.unusual)

    @property
    def key(self) -> tuple[str, str]:
        """Results tell two choices apart only if this differs."""
        return self.workload.name, spell_settings(self.unusual)

    @property
    def nat(self) -> str:
        return self.workload.nat(self.options)

    def on(self, path: Path) -> "WorkloadChoice":
        """With the settings that follow from the network. They make no variant."""
        fitted = self.workload.fitted(self.options, path)
        free = {name: value for name, value in fitted.items() if name not in self.fixed}
        return replace(self, options=self.options.model_validate(self.options.model_dump() | free))

    def with_congestion_control(self, algorithm: str | None) -> "WorkloadChoice":
        """A tuning's becomes the default. One that the user named stays, and says so."""
        own = getattr(self.options, "cc", None)
        if algorithm is None or own is None:
            return self
        if "cc" in self.named:
            return replace(self, unusual=self.unusual | {"cc": own})
        return replace(self, options=self.options.model_copy(update={"cc": algorithm}))


def choose_cases(
    spec: Spec, preset: str = "quick", duration: float | None = None
) -> list[WorkloadChoice]:
    """The settings apply to each of the workload's usual cases."""
    workload = WORKLOADS[resolve_name("workload", spec.name, WORKLOADS)]
    fields, kind = workload.options.model_fields, f"setting of {workload.name}"
    given = {resolve_name(kind, key, fields): text for key, text in spec.settings.items()}
    given = {key: text if key in workload.verbatim else text.lower() for key, text in given.items()}
    given = {key: text for key, text in given.items() if (key, text) != ("warmup", AUTO)}
    base = dict(workload.presets.get(preset, {}))
    fixed = {*given, *(() if PRESETS[preset].fits_the_network else fields)}
    if duration is not None and "duration" in fields:
        base["duration"] = duration
        fixed.add("duration")
    defaults, choices = workload.options().model_dump(), []
    for case in workload.cases:
        try:
            options = workload.options.model_validate({**base, **case, **given})
        except ValidationError as error:
            problem = explain(error, workload.options)
            raise BadInputError(f"--workload {spec}: {problem}.") from error
        unusual = {
            key: value
            for key, value in options.model_dump().items()
            if key not in workload.lengths
            and (value != defaults[key] or _always_named(workload, key))
        }
        choices.append(
            WorkloadChoice(workload, options, unusual, frozenset(given), frozenset(fixed))
        )
    return choices


def _always_named(workload: Workload[Any], key: str) -> bool:
    return all(key in case for case in workload.cases)
