"""One side of a comparison: a run, or those of its trials that have one VPN, tuning or setting."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench.model.names import nearest_hint
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import FIELDS, Cell
from meshbench_analysis.data.text import distinct, listed
from meshbench_analysis.data.trials import Observation, grouped
from meshbench_analysis.readers.discovery import read_campaigns


@dataclass(frozen=True)
class Side:
    campaign: Campaign
    dimension: str = ""  # a field of the cell, or a setting
    value: str = ""

    @property
    def title(self) -> str:
        chosen = self.value if self.dimension in FIELDS else f"{self.dimension}={self.value}"
        return f"{self.campaign.name}@{chosen}" if self.dimension else self.campaign.name

    @property
    def trials(self) -> list[Observation]:
        every = self.campaign.observations
        return [e for e in every if not self.dimension or _value(e, self.dimension) == self.value]

    @property
    def cells(self) -> dict[Cell, list[Observation]]:
        """Without the dimension in which the sides differ."""
        return grouped(self.trials, lambda trial: trial.cell.without(self.dimension))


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
    varied = distinct(name for trial in trials for name in trial.unusual)
    choices: dict[str, tuple[str, str]] = {}
    for dimension in (*FIELDS, *varied):
        for value in distinct(_value(trial, dimension) for trial in trials):
            is_plain = dimension in FIELDS and value not in choices
            choices[value if is_plain else f"{dimension}={value}"] = (dimension, value)
    return choices


def _value(trial: Observation, dimension: str) -> str:
    if dimension in FIELDS:
        return str(getattr(trial.trial, dimension))
    return trial.parameters.get(dimension, "")


def _canonical(name: str) -> str:
    """A VPN's settings may come in any order, and with commas as on the command line."""
    module, colon, settings = name.strip().casefold().partition(":")
    return module + colon + ";".join(sorted(settings.replace(",", ";").split(";")))
