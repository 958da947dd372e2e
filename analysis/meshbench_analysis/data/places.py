"""Where each cell lies among the parameters that a run varied."""

from collections.abc import Iterator
from dataclasses import dataclass

from meshbench.model.network import Profile
from meshbench_analysis.data.campaign import VpnInfo
from meshbench_analysis.data.experiments import Analysis, CellResult, Condition, Experiment
from meshbench_analysis.data.profile_words import numbers_of
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import as_number, distinct
from meshbench_analysis.data.trials import grouped

# Whose a parameter is: a profile and a workload may each have a rate.
PROFILE, SETTING, VPN, RUN = "profile", "setting", "vpn", "run"

Parameter = tuple[str, str]  # whose, and its name


@dataclass(frozen=True)
class Coordinate:
    label: str  # as in "loss 1%" or "streams=32"
    text: str
    number: float | None = None


@dataclass(frozen=True)
class Place:
    experiment: Experiment
    row: Row
    vpn: VpnInfo
    cell: CellResult
    condition: Condition
    values: dict[Parameter, Coordinate]

    def without(self, parameter: Parameter) -> tuple[Coordinate, ...]:
        """All else but the VPN's own settings, which its row names."""
        return tuple(v for p, v in self.values.items() if p != parameter and p[0] != VPN)


def places_by_workload(analysis: Analysis) -> dict[str, list[Place]]:
    campaigns = {campaign.name: campaign for campaign in analysis.campaigns}
    kinds = grouped(analysis.ranked, lambda experiment: experiment.workload)
    varied = {name: distinct(s for one in own for s in one.unusual) for name, own in kinds.items()}
    places = []
    for experiment, row, condition, cell in (c for c in analysis.cells if c[0].workload in varied):
        run, tuning = campaigns[condition.run], condition.tuning
        planned, vpn = cell.trials[0].parameters | experiment.unusual, run.vpns[row.vpn]
        values = dict(_of_profile(run.profiles[condition.profile]))
        values[RUN, "tuning"] = Coordinate(cell.trials[0].cell.tuning_words, tuning)
        values[RUN, "name"] = Coordinate(run.name if len(campaigns) > 1 else "", run.name)
        own = filter(planned.__contains__, varied[experiment.workload])
        values |= {(SETTING, name): _setting(name, planned[name]) for name in own}
        values |= {(VPN, name): _setting(name, text) for name, text in vpn.settings.items()}
        places.append(Place(experiment, row, vpn, cell, condition, values))
    return grouped(places, lambda place: place.experiment.workload)


def _setting(name: str, text: str) -> Coordinate:
    return Coordinate(f"{name}={text}", text, as_number(text))


def _of_profile(profile: Profile) -> Iterator[tuple[Parameter, Coordinate]]:
    """A profile in netem's words has a parameter for each; any other is one name."""
    netem = profile.impairment
    if profile.name != profile.netem or netem.reverse:
        yield (PROFILE, "name"), Coordinate(profile.name, profile.name)
        return
    clauses = {keyword: words for keyword, *words in netem.clauses}
    if len(clauses.get("delay", [])) > 1:
        clauses["delay"], clauses["jitter"] = clauses["delay"][:1], clauses["delay"][1:]
    numbers = {word: value for (word, _), value in numbers_of(profile).items()}
    for keyword in filter(clauses.__contains__, [*numbers, "distribution", "ordered"]):
        words = clauses[keyword]
        number = numbers.get(keyword) if len(words) == 1 else None
        yield (PROFILE, keyword), Coordinate(" ".join([keyword, *words]), " ".join(words), number)
