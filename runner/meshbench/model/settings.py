"""Settings, the one way to spell them, and the base of every stored value."""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

Setting = bool | int | float | str
Settings = Mapping[str, Setting]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


RecordT = TypeVar("RecordT", bound=Record)


def spell_settings(settings: Settings, separator: str = ";") -> str:
    """As `a=1;b=2`, sorted by name. The spelling is for people, and is never parsed back."""
    return separator.join(f"{name}={spell_value(settings[name])}" for name in sorted(settings))


def spell_value(value: Setting) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)
