"""Where each cell lies among the parameters that a run varied."""

from collections.abc import Iterator
from dataclasses import dataclass

from meshbench.model.network import Profile
from meshbench.model.trial import DEFAULT_TUNING
from meshbench_analysis.campaign import VpnInfo
from meshbench_analysis.experiments import Analysis, CellResult, Condition, Experiment
from meshbench_analysis.grid import Row
from meshbench_analysis.text import as_number, distinct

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
    found: dict[str, list[Place]] = {}
    for experiment in analysis.ranked:
        siblings = [each for each in analysis.ranked if each.workload == experiment.workload]
        varied = distinct(name for each in siblings for name in each.unusual)
        for condition in experiment.conditions:
            for row in (row for row in experiment.rows if (row, condition) in experiment.cells):
                cell, campaign = experiment.cells[row, condition], campaigns[condition.run]
                planned = cell.trials[0].parameters
                values = dict(_of_profile(campaign.profiles[condition.profile]))
                label = "" if condition.tuning == DEFAULT_TUNING else f"{condition.tuning} tuning"
                values[RUN, "tuning"] = Coordinate(label, condition.tuning)
                values[RUN, "name"] = Coordinate(
                    campaign.name * (len(campaigns) > 1), campaign.name
                )
                for name in filter(planned.__contains__, varied):
                    values[SETTING, name] = _setting(name, planned[name])
                for name, text in campaign.vpns[row.vpn].settings.items():
                    values[VPN, name] = _setting(name, text)
                found.setdefault(experiment.workload, []).append(
                    Place(experiment, row, campaign.vpns[row.vpn], cell, condition, values)
                )
    return found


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
    numbers = {
        "delay": netem.delay_ms,
        "jitter": netem.jitter_ms,
        "loss": None if netem.burst_loss else 100 * netem.loss.probability,
        "reorder": 100 * netem.reorder.probability,
        "duplicate": 100 * netem.duplicate,
        "corrupt": 100 * netem.corrupt,
        "mtu": netem.mtu,
        "rate": netem.rate_mbit,
        "limit": netem.limit,
    }
    for keyword in filter(clauses.__contains__, [*numbers, "distribution", "ordered"]):
        words = clauses[keyword]
        number = numbers.get(keyword) if len(words) == 1 else None
        yield (PROFILE, keyword), Coordinate(" ".join([keyword, *words]), " ".join(words), number)
