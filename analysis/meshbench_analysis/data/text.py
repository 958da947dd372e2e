"""Numbers and names as people read them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from meshbench.model.metrics import metric_info
from meshbench.workloads.registry import WORKLOADS

MARK = "†"
CROSS = "\N{MULTIPLICATION SIGN}"
MINUS = "\N{MINUS SIGN}"


def workload_title(name: str) -> str:
    return (WORKLOADS[name].title if name in WORKLOADS else "") or name


def measure(metric: str) -> str:
    info = metric_info(metric)
    quantity = f"{info.title} in {info.unit}" if info.unit else info.title
    return f"{quantity}, {info.better} is better" if info.better else quantity


def number(value: float) -> str:
    """Three significant digits, every digit before the point, and never an exponent."""
    if value == 0:
        return "0"
    digits = 3 if abs(value) >= 0.01 else 2
    rounded = float(f"{value:.{digits}g}")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(rounded))))
    return f"{value:,.{0 if float(value).is_integer() else min(decimals, 9)}f}"


def as_number(setting: str) -> float | None:
    is_number = setting.replace(".", "", 1).isdecimal() and len(setting) < 20
    return float(setting) if is_number else None


def with_unit(value: float, unit: str) -> str:
    return f"{number(value)}{'' if unit in ('%', '', CROSS) else ' '}{unit}"


def seconds_text(seconds: float) -> str:
    """A start or a recovery is timed to about a tenth of a second."""
    return f"{seconds:,.0f} s" if seconds >= 9.95 else f"{max(seconds, 0):.1f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def distinct(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_.]+", "-", text.lower())[:90].strip("-.")


def one_line(text: str) -> str:
    """Without control characters, which would steer a terminal or break a table's row."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def profile_title(name: str) -> str:
    return name.capitalize() if name.isalpha() else name


def labels(settings: Mapping[str, str]) -> list[str]:
    return [f"{name}={settings[name]}" for name in sorted(settings)]
