"""What a trial was planned as. What it found, such as its path, is no part of that."""

from dataclasses import dataclass, replace
from typing import Any

from meshbench.model.settings import Settings, spell_settings, spell_value
from meshbench.model.trial import DEFAULT_TUNING, CellKey, Trial
from meshbench_analysis.data.text import distinct, one_line

FIELDS = ("vpn", "profile", "tuning")


@dataclass(frozen=True, order=True)
class Cell:
    vpn: str
    profile: str
    tuning: str
    workload: str
    settings: tuple[tuple[str, str], ...] = ()  # the unusual ones, by name

    @classmethod
    def of(cls, trial: Trial, unusual: Settings) -> "Cell":
        settings = tuple(spelled(unusual).items())
        return cls(trial.vpn, trial.profile, trial.tuning, trial.workload, settings)

    @property
    def variant(self) -> str:
        return spell_settings(dict(self.settings))

    @property
    def key(self) -> CellKey:
        return CellKey(self.vpn, self.profile, self.tuning, self.workload, self.variant)

    @property
    def tuning_words(self) -> str:
        return "" if self.tuning == DEFAULT_TUNING else f"{self.tuning} tuning"

    def without(self, *names: str) -> "Cell":
        """What cells have in common that differ only in these fields or settings."""
        blank: dict[str, Any] = {name: "" for name in names if name in FIELDS}
        return replace(self, settings=tuple(s for s in self.settings if s[0] not in names), **blank)

    def on(self, path: str) -> "Cell":
        """As a table spells the part of it that took this path."""
        settings = spelled(dict(self.settings) | {"path": path})
        return replace(self, settings=tuple(settings.items())) if path else self

    def __str__(self) -> str:
        return ", ".join(distinct(part for part in self.key if part != DEFAULT_TUNING))


def spelled(settings: Settings) -> dict[str, str]:
    return {name: one_line(spell_value(settings[name])) for name in sorted(settings)}
