"""Every comparison that a report makes, under one risk, and the commands that would settle more."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.evidence.verdicts import RISK, Verdict
from meshbench_analysis.experiments import Analysis
from meshbench_analysis.outcomes import OutcomeTable
from meshbench_analysis.scorecard.card import Scorecard, scorecards
from meshbench_analysis.standings import Standing, standings
from meshbench_analysis.studies.contrasts import Contrast, contrasts
from meshbench_analysis.studies.places import places_by_workload
from meshbench_analysis.studies.recovery import Recoveries, recoveries
from meshbench_analysis.studies.traversal import NatMatrix, nat_matrices
from meshbench_analysis.text import distinct

_GAPS = (0.2, 0.1, 0.05)


@dataclass(frozen=True)
class NextRun:
    purpose: str
    words: list[str]  # after the program's name


@dataclass(frozen=True)
class Conclusions:
    standings: list[Standing]
    contrasts: list[Contrast]
    next_runs: list[NextRun]
    nat: list[NatMatrix]
    recoveries: list[Recoveries]
    scorecards: list[Scorecard]

    @property
    def overviews(self) -> list[OutcomeTable]:
        return [*(each.overview for each in self.nat), *(each.table for each in self.recoveries)]

    @property
    def outcome_tables(self) -> list[OutcomeTable]:
        return [*self.overviews, *(grid for each in self.nat for grid in each.grids)]


def conclude(analysis: Analysis) -> Conclusions:
    contrasted = contrasts(places_by_workload(analysis), RISK / 2)
    found = standings(analysis.ranked, RISK / 2 if contrasted else RISK)
    campaign, *others = analysis.campaigns
    can_repeat = not others and campaign.arguments[:1] == ["run"]
    next_runs = list(_next_runs(campaign, found)) if can_repeat else []
    outcomes = nat_matrices(analysis), recoveries(analysis)
    return Conclusions(found, contrasted, next_runs, *outcomes, scorecards(analysis, found))


def _next_runs(campaign: Campaign, found: Sequence[Standing]) -> Iterator[NextRun]:
    tied = [each for each in found if each.has_ties and each.is_headline and not _is_thin(each)]
    open_pairs = [
        (judgement.shift, judgement.risk)
        for each in tied
        for judgement in each.judgements
        if judgement.verdict is Verdict.INCONCLUSIVE and judgement.shift and judgement.shift.error
    ]
    for gap in _GAPS if open_pairs else ():
        noisiest, risk = max(open_pairs, key=lambda each: each[0].error)
        if (starts := noisiest.starts_to_show(gap, risk)) > max(noisiest.starts):
            purpose = f"To tell apart VPNs that differ by {gap:.0%}"
            yield NextRun(purpose, _again(campaign, tied, starts))
            break
    if unranked := [each for each in found if each.lacks_starts or _is_thin(each)]:
        purpose = "To compare what had too few starts"
        yield NextRun(purpose, _again(campaign, unranked, STARTS_FOR_INTERVAL))


def _is_thin(standing: Standing) -> bool:
    """Ties on so few starts that their spread cannot say how many it would take."""
    starts = [max(each.shift.starts) for each in standing.judgements if each.shift]
    is_open = standing.has_ties and standing.is_headline
    return is_open and max(starts, default=STARTS_FOR_INTERVAL) < STARTS_FOR_INTERVAL


def _again(campaign: Campaign, wanted: Sequence[Standing], starts: int) -> list[str]:
    """The run's own command, with so many starts of these workloads."""
    options = options_of(campaign.arguments[1:])
    for name in ("--out", "--seed", "--repeats", "--precision"):
        options.pop(name, None)
    if "--workload" not in options:
        options["--workload"] = [",".join(distinct(each.experiment.workload for each in wanted))]
    trials = [place.cell.trials for each in wanted for place in each.places]
    if all(len(own) == len({each.start for each in own}) for own in trials):
        options["--links"] = ["1"]  # as many trials in a start as before
    options["--repeats"] = [str(starts)]
    return ["run", *words_of(options)]


def words_of(options: dict[str, list[str]]) -> list[str]:
    return [word for name, values in options.items() for value in values for word in (name, value)]


def options_of(arguments: Sequence[str]) -> dict[str, list[str]]:
    """Without the one flag that takes no value, whose trials would decide nothing."""
    options: dict[str, list[str]] = {}
    words = (word for word in arguments if word != "--allow-busy")
    for word in words:
        name, equals, value = word.partition("=")
        options.setdefault(name, []).extend([value] if equals else itertools.islice(words, 1))
    return options
