"""Who is ahead of whom in each experiment and condition, as far as the evidence says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from meshbench.model.metrics import metric_info
from meshbench.model.trial import BARE_LINK, Cause
from meshbench_analysis.campaign import Observation
from meshbench_analysis.evidence.verdicts import (
    SMALLEST_DIFFERENCE,
    Judgement,
    Pair,
    Verdict,
    judge_pairs,
)
from meshbench_analysis.experiments import CellResult, Condition, Experiment, by_name
from meshbench_analysis.findings import links_without
from meshbench_analysis.grid import Row, rank_key
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.text import MINUS, listed, number

# What a VPN costs is ranked too.
_COST_TITLES = {"throughput_per_core": "Throughput per core", "vpn_memory": "Memory"}
_COSTS = {"tcp": tuple(_COST_TITLES)}
_NOTHING_TO_COMPARE = "There are no two results to compare."


@dataclass(eq=False)
class Ranked:
    row: Row
    cell: CellResult
    estimate: Estimate
    ahead_of: list["Ranked"] = field(default_factory=list, repr=False)
    against_bare_link: str = ""  # empty unless the two can be told apart

    @property
    def is_vpn(self) -> bool:
        return self.row.vpn != BARE_LINK


@dataclass
class Standing:
    experiment: Experiment
    metric: str
    condition: Condition
    places: list[Ranked]  # the bare link, and then each VPN after those that are ahead of it
    judgements: list[Judgement] = field(default_factory=list)  # of the pairs with starts enough

    @property
    def is_headline(self) -> bool:
        return self.metric == self.experiment.headline

    @property
    def title(self) -> str:
        title = self.experiment.title
        return title if self.is_headline else f"{_COST_TITLES[self.metric]} under {title}"

    @property
    def bare_link(self) -> Ranked | None:
        return next((each for each in self.places if not each.is_vpn), None)

    @property
    def vpns(self) -> list[Ranked]:
        return [each for each in self.places if each.is_vpn]

    @property
    def measured(self) -> list[Ranked]:
        return [each for each in self.places if each.estimate.n]

    @property
    def lacks_starts(self) -> bool:
        return len(self.measured) > 1 and not self.judgements

    @property
    def differences(self) -> int:
        return sum(len(each.ahead_of) for each in self.places)

    @property
    def has_ties(self) -> bool:
        return self.differences < len(self.judgements)

    @property
    def leader(self) -> Ranked | None:
        """The VPN that is ahead of every other with a value."""
        rivals = [each for each in self.measured if each.is_vpn]
        ahead = (one for one in rivals if {one, *one.ahead_of} >= {*rivals})
        return next(ahead, None) if len(rivals) > 1 else None

    @property
    def summary(self) -> str:
        """All that can be said of it, in words that need no legend."""
        return " ".join(filter(None, [self.losses, self._order])) or _NOTHING_TO_COMPARE

    @property
    def losses(self) -> str:
        """The VPNs that gave no value in any trial, which is the clearest result of all."""
        lost = [e for e in self.vpns if e.estimate.crossed and _says_much(e.cell.trials)]
        left = [each for each in self.vpns if each not in lost]
        if not lost:
            return ""
        if len(left) == 1 and left[0].estimate.n:
            return f"Only {_names(left)} gave a value; {_names(lost)} failed in every trial."
        return f"{_names(lost)} failed in every trial." if left else "Every VPN failed."

    @property
    def _order(self) -> str:
        if len(self.measured) < 2:
            return ""
        if not self.differences:
            few = self.lacks_starts
            return "Too few starts for an order." if few else "They cannot be told apart."
        pairs = len(self.measured) * (len(self.measured) - 1) // 2
        rest = ["No other two can be told apart."] * (self.differences < pairs)
        return " ".join([*self._leads(), *rest])

    def _leads(self) -> Iterator[str]:
        groups: dict[tuple[Ranked, ...], list[Ranked]] = {}
        for one in self.places:
            if behind := tuple(each for each in self.places if each in one.ahead_of):
                groups.setdefault(behind, []).append(one)
        for behind, ahead in groups.items():
            others = _names(behind)
            if len(behind) > 2 and len(behind) + len(ahead) == len(self.measured):
                others = "all the others"
            sentence = f"{_names(ahead)} {'is' if len(ahead) == 1 else 'are'} ahead of {others}."
            yield sentence.replace("the", "The", 1) if sentence.startswith("the bare") else sentence


def standings(experiments: Sequence[Experiment], risk: float) -> list[Standing]:
    """`risk` is the chance that any of them shows a difference where there is none."""
    found = [
        _unjudged(experiment, metric, condition)
        for experiment in experiments
        for metric in dict.fromkeys([experiment.headline, *_COSTS.get(experiment.workload, ())])
        if metric == experiment.headline
        or (metric in experiment.metrics and experiment.grid(metric).values())
        for condition in experiment.conditions
    ]
    duels = [(each, *two) for each in found for two in combinations(each.measured, 2)]
    pairs = [Pair(each.metric, worse.cell.trials, best.cell.trials) for each, best, worse in duels]
    for duel, judgement in zip(duels, judge_pairs(pairs, SMALLEST_DIFFERENCE, risk), strict=True):
        _enter(*duel, judgement)
    for each in found:
        each.places = _by_evidence(each.places, each.metric)
    return found


def _unjudged(experiment: Experiment, metric: str, condition: Condition) -> Standing:
    """With the better medians first."""
    places = [
        Ranked(row, cell, experiment.estimate(row, condition, metric))
        for row in experiment.rows
        if (cell := experiment.cells.get((row, condition)))
        if row.vpn != BARE_LINK or metric == experiment.headline
    ]
    places.sort(key=lambda each: rank_key(each.estimate, metric_info(metric).better != "lower"))
    return Standing(experiment, metric, condition, places)


def _enter(standing: Standing, best: Ranked, worse: Ranked, judgement: Judgement) -> None:
    """`best` has the better median, which a lead by values must agree with."""
    if judgement.by_failures or (judgement.shift and judgement.shift.error):
        standing.judgements.append(judgement)
    if judgement.verdict is Verdict.WORSE and judgement.by_failures:
        worse.ahead_of.append(best)
    elif judgement.verdict is Verdict.BETTER:
        best.ahead_of.append(worse)
        vpn, bare = (best, worse) if best.is_vpn else (worse, best)
        is_whole = not any(links_without(each.cell.trials, standing.metric) for each in (vpn, bare))
        if not bare.is_vpn and is_whole and not judgement.by_failures:
            unit = metric_info(standing.metric).unit
            vpn.against_bare_link = _overhead(vpn.estimate.value, bare.estimate.value, unit)


def _by_evidence(places: list[Ranked], metric: str) -> list[Ranked]:
    """VPNs that cannot be told apart keep the alphabet's order, which a second run repeats."""

    def position(one: Ranked) -> tuple[object, ...]:
        behind = sum(one in other.ahead_of for other in places)
        is_partial = bool(links_without(one.cell.trials, metric))
        return (one.is_vpn, is_partial, behind - len(one.ahead_of), by_name(one.row))

    return sorted(places, key=position)


def _says_much(trials: Sequence[Observation]) -> bool:
    """What the machine or a tool's set-up spoiled is not the VPN's failure."""
    return all(each.is_evidence and each.outcome.cause is not Cause.SETUP for each in trials)


def _names(places: Sequence[Ranked]) -> str:
    return listed([each.row.title if each.is_vpn else "the bare link" for each in places])


def _overhead(value: float | None, bare: float | None, unit: str) -> str:
    """A VPN adds to a latency, and takes a share of anything else."""
    if value is None or bare is None:
        return ""
    sign, size = "+" if value > bare else MINUS, abs(value - bare)
    if unit in ("ms", "%") or bare == 0:
        return f"{sign}{number(size)} {'points' if unit == '%' else unit}"
    percent = size / bare * 100
    return f"{sign}{percent:,.{1 if percent < 9.95 else 0}f}%"
