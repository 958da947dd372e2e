"""One side of a comparison: a run, or those of its trials that have one VPN, tuning or setting."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench.model.names import nearest_hint
from meshbench.model.settings import spell_settings
from meshbench.model.trial import CellKey
from meshbench_analysis.campaign import Campaign, Observation
from meshbench_analysis.findings import grouped
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.text import distinct, listed

_FIELDS = ("vpn", "profile", "tuning")  # the first of a cell's


@dataclass(frozen=True)
class Side:
    campaign: Campaign
    dimension: str = ""  # a field of the cell, or a setting
    value: str = ""

    @property
    def title(self) -> str:
        chosen = self.value if self.dimension in _FIELDS else f"{self.dimension}={self.value}"
        return f"{self.campaign.name}@{chosen}" if self.dimension else self.campaign.name

    @property
    def trials(self) -> list[Observation]:
        every = self.campaign.observations
        return [e for e in every if not self.dimension or _value(e, self.dimension) == self.value]

    def cells(self, ignoring: str) -> dict[CellKey, list[Observation]]:
        """Keyed without the dimension in which the sides differ."""

        def key(each: Observation) -> CellKey:
            vpn, profile, tuning = ("" if f == ignoring else _value(each, f) for f in _FIELDS)
            others = {name: text for name, text in each.unusual.items() if name != ignoring}
            return (vpn, profile, tuning, each.trial.workload, spell_settings(others))

        return grouped(self.trials, key)


def read_sides(before: str, after: str) -> tuple[Side, Side]:
    """Each is RUN or RUN@NAME."""
    campaigns: dict[Path, Campaign] = {}

    def campaign_at(path: Path) -> Campaign:
        if path.resolve() not in campaigns:
            found = read_campaigns([path])
            if len(found) > 1:
                names = listed([each.name for each in found])
                raise BadInputError(f"{path} holds several runs ({names}). Name one of them.")
            campaigns[path.resolve()] = found[0]
        return campaigns[path.resolve()]

    first, second = (_side(text, campaign_at) for text in (before, after))
    if first.dimension != second.dimension:
        raise BadInputError(
            f"{first.title} and {second.title} are not of one kind. Compare two whole runs, "
            "two VPNs, two tunings, two profiles, or two values of a setting."
        )
    if first.campaign is second.campaign and first.value == second.value:
        raise BadInputError(
            f"Both sides are {first.title}. Name another run, or two variants as RUN@A RUN@B."
        )
    if first.campaign is not second.campaign and first.campaign.name == second.campaign.name:
        first.campaign.name, second.campaign.name = (str(s.campaign.path) for s in (first, second))
    return first, second


def _side(text: str, campaign_at: Callable[[Path], Campaign]) -> Side:
    """A folder's name may have an @ too, so the longest part that is a folder is the run."""
    cuts = [len(text), *(at for at in reversed(range(len(text))) if text[at] == "@")]
    cut = next((at for at in cuts if _is_folder(text[:at])), len(text))
    campaign = campaign_at(Path(text[:cut]))
    if cut == len(text):
        return Side(campaign)
    choices = _choices(campaign)
    wanted = _canonical(text[cut + 1 :])
    for name, (dimension, value) in choices.items():
        if wanted in (_canonical(name), _canonical(f"{dimension}={value}")):
            return Side(campaign, dimension, value)
    raise BadInputError(f"{text}: that run has no such variant.{nearest_hint(wanted, choices)}")


def _is_folder(text: str) -> bool:
    try:
        return Path(text).is_dir()
    except OSError:
        return False


def _choices(campaign: Campaign) -> dict[str, tuple[str, str]]:
    trials = campaign.observations
    varied = distinct(name for each in trials for name in each.unusual)
    choices: dict[str, tuple[str, str]] = {}
    for dimension in (*_FIELDS, *varied):
        for value in distinct(_value(each, dimension) for each in trials):
            is_plain = dimension in _FIELDS and value not in choices
            choices[value if is_plain else f"{dimension}={value}"] = (dimension, value)
    return choices


def _value(each: Observation, dimension: str) -> str:
    if dimension in _FIELDS:
        return str(getattr(each.trial, dimension))
    return each.parameters.get(dimension, "")


def _canonical(name: str) -> str:
    """A VPN's settings may come in any order, and with commas as on the command line."""
    module, colon, settings = name.strip().casefold().partition(":")
    return module + colon + ";".join(sorted(settings.replace(",", ";").split(";")))
