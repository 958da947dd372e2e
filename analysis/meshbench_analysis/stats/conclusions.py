"""Every comparison that a report makes, under one risk, and the commands that would settle more."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.places import places_by_workload
from meshbench_analysis.data.text import distinct
from meshbench_analysis.stats.contrasts import Contrast, contrasts
from meshbench_analysis.stats.pairs import CROWDED, RISK, TOO_FEW_STARTS, Verdict
from meshbench_analysis.stats.standings import Standing, standings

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


def conclude(analysis: Analysis) -> Conclusions:
    contrasted = contrasts(places_by_workload(analysis), RISK / 2)
    found = standings(analysis.ranked, RISK / 2 if contrasted else RISK)
    campaign, *others = analysis.campaigns
    can_repeat = not others and campaign.arguments[:1] == ["run"]
    next_runs = list(_next_runs(campaign, found)) if can_repeat else []
    return Conclusions(found, contrasted, next_runs)


def _next_runs(campaign: Campaign, found: Sequence[Standing]) -> Iterator[NextRun]:
    tied = [one for one in found if one.has_ties and one.is_headline and not _has_few_starts(one)]
    open_pairs = [
        (result.shift, result.risk, _planned_starts(standing))
        for standing in tied
        for result in standing.compared
        if result.verdict is Verdict.INCONCLUSIVE and result.shift and result.shift.error
    ]
    for gap in _GAPS if open_pairs else ():
        noisiest, risk, planned = max(open_pairs, key=lambda pair: pair[0].error)
        if (starts := noisiest.starts_to_show(gap, risk)) > planned:
            purpose = f"To tell apart VPNs that differ by {gap:.0%}"
            yield NextRun(purpose, _again(campaign, tied, starts))
            break
    is_open = [s for s in found if _meets(s, TOO_FEW_STARTS) or (s.has_ties and s.is_headline)]
    if thin := list(filter(_has_few_starts, is_open)):
        purpose = "To compare what had too few starts"
        yield NextRun(purpose, _again(campaign, thin, STARTS_FOR_INTERVAL))
    if crowded := [standing for standing in found if _meets(standing, CROWDED)]:
        starts = max(STARTS_FOR_INTERVAL, *map(_planned_starts, crowded))
        purpose = "To compare what was crowded, end the other work first"
        yield NextRun(purpose, _again(campaign, crowded, starts))


def _meets(standing: Standing, obstacle: str) -> bool:
    return any(result.obstacle == obstacle for result in standing.pairs.values())


def _planned_starts(standing: Standing) -> int:
    return max(len({trial.start for trial in place.cell.trials}) for place in standing.places)


def _has_few_starts(standing: Standing) -> bool:
    """Too few for their spread to say how many it would take."""
    return _planned_starts(standing) < STARTS_FOR_INTERVAL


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
