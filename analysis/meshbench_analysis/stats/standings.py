"""Who is ahead of whom in each experiment and condition, as far as the evidence says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, takewhile

from meshbench.model.counting import CountsAs
from meshbench.model.metrics import metric_info
from meshbench.model.trial import BARE_LINK
from meshbench_analysis.data.estimates import Estimate, rank_key
from meshbench_analysis.data.experiments import CellResult, Condition, Experiment
from meshbench_analysis.data.rows import Row, by_name
from meshbench_analysis.data.text import MINUS, counted, listed, number
from meshbench_analysis.data.trials import grouped, links_without, measured_metrics
from meshbench_analysis.stats.pairs import (
    SMALLEST_DIFFERENCE,
    TOO_FEW_STARTS,
    Pair,
    PairResult,
    Verdict,
    judge_pairs,
)

# What a VPN costs is ranked too.
_COST_TITLES = {"throughput_per_core": "Throughput per core", "vpn_memory": "Memory"}
_COSTS = {"tcp": tuple(_COST_TITLES)}
_NOTHING_TO_COMPARE = "There are no two results to compare."
_NO_ORDER = "Too few starts for an order."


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
    pairs: dict[tuple[Ranked, Ranked], PairResult] = field(default_factory=dict)

    @property
    def compared(self) -> list[PairResult]:
        return [result for result in self.pairs.values() if not result.obstacle]

    @property
    def is_headline(self) -> bool:
        return self.metric == self.experiment.headline

    @property
    def title(self) -> str:
        title = self.experiment.title
        return title if self.is_headline else f"{_COST_TITLES[self.metric]} under {title}"

    @property
    def bare_link(self) -> Ranked | None:
        return next((place for place in self.places if not place.is_vpn), None)

    @property
    def vpns(self) -> list[Ranked]:
        return [place for place in self.places if place.is_vpn]

    @property
    def measured(self) -> list[Ranked]:
        """Those that have a value or a bound, whether or not it counts."""
        return [p for p in self.places if self.metric in measured_metrics(p.cell.trials)]

    @property
    def differences(self) -> int:
        return sum(len(place.ahead_of) for place in self.places)

    @property
    def has_ties(self) -> bool:
        return self.differences < len(self.compared)

    @property
    def leader(self) -> Ranked | None:
        """The VPN that is ahead of every other with a value."""
        rivals = [place for place in self.measured if place.is_vpn]
        ahead = (one for one in rivals if {one, *one.ahead_of} >= {*rivals})
        return next(ahead, None) if len(rivals) > 1 else None

    @property
    def laggards(self) -> list[Ranked]:
        return [place for place in self.vpns if any(place in vpn.ahead_of for vpn in self.vpns)]

    @property
    def leaders(self) -> list[Ranked]:
        """From the best median down, while each is ahead of some VPN and behind none.

        A noisy VPN is behind none, and so must not pass one with a better median.
        """
        rivals, behind = [place for place in self.measured if place.is_vpn], self.laggards
        if any(place.estimate.value is None and not place.estimate.crossed for place in rivals):
            return []  # a bound may be the best of all
        rivals.sort(key=lambda p: rank_key(p.estimate, metric_info(self.metric).better != "lower"))
        best = [*takewhile(lambda p: p not in behind and {*p.ahead_of} & {*rivals}, rivals)]
        return best if 2 * len(best) <= len(rivals) else []

    def not_compared(self, among: Sequence[Ranked]) -> Iterator[str]:
        """A sentence for each reason."""
        pairs = [pair for pair in self.pairs if {*pair} <= {*among}]
        for why, own in grouped(pairs, lambda pair: self.pairs[pair].obstacle).items():
            common = [place for place in among if all(place in pair for pair in own)][:1]
            others = [p for p in among if p not in common and any(p in pair for pair in own)]
            said = f"{counted(len(own), 'pair')} were not compared: {why}."
            if len(own) == len(pairs):
                said = _NO_ORDER if why == TOO_FEW_STARTS else f"No two were compared: {why}."
            elif common:
                said = f"{names_of(common)} was not compared with {names_of(others)}: {why}."
            if why:
                yield _opening(said)

    @property
    def summary(self) -> str:
        """All that can be said of it, in words that need no legend."""
        return " ".join(filter(None, [self.losses, self._order])) or _NOTHING_TO_COMPARE

    @property
    def losses(self) -> str:
        """The VPNs that gave no value in any trial, which is the clearest result of all."""
        lost = [e for e in self.vpns if e.estimate.crossed and _always_fails(e)]
        left = [vpn for vpn in self.vpns if vpn not in lost]
        if not lost:
            return ""
        if len(left) == 1 and left[0] in self.measured:
            return f"Only {names_of(left)} gave a value; {names_of(lost)} failed in every trial."
        return f"{names_of(lost)} failed in every trial." if left else "Every VPN failed."

    @property
    def _order(self) -> str:
        open_pairs = list(self.not_compared(self.places))
        ties = "No other two can" if self.differences or open_pairs else "They cannot"
        return " ".join(
            [*self._leads(), *open_pairs, *([f"{ties} be told apart."] if self.has_ties else [])]
        )

    def _leads(self) -> Iterator[str]:
        groups: dict[tuple[Ranked, ...], list[Ranked]] = {}
        for one in self.places:
            if behind := tuple(place for place in self.places if place in one.ahead_of):
                groups.setdefault(behind, []).append(one)
        for behind, ahead in groups.items():
            others = names_of(behind)
            if len(behind) > 2 and len(behind) + len(ahead) == len(self.measured):
                others = "all the others"
            yield _opening(f"{names_of(ahead)} {'are' if ahead[1:] else 'is'} ahead of {others}.")


def standings(experiments: Sequence[Experiment], risk: float) -> list[Standing]:
    """`risk` is the chance that any of them shows a difference where there is none."""
    found = [
        _unjudged(experiment, metric, condition)
        for experiment in experiments
        for metric in dict.fromkeys([experiment.headline, *_COSTS.get(experiment.workload, ())])
        if metric == experiment.headline or experiment.has_values(metric)
        for condition in experiment.conditions
    ]
    duels = [(each, *two) for each in found for two in combinations(each.measured, 2)]
    pairs = [Pair(each.metric, worse.cell.trials, best.cell.trials) for each, best, worse in duels]
    for duel, result in zip(duels, judge_pairs(pairs, SMALLEST_DIFFERENCE, risk), strict=True):
        _enter(*duel, result)
    for each in found:
        each.places = _by_evidence(each.places, each.metric)
    return found


def _unjudged(experiment: Experiment, metric: str, condition: Condition) -> Standing:
    """With the better medians first."""
    places = [
        Ranked(row, cell, experiment.estimate(row, condition, metric))
        for row, cell in experiment.under(condition).items()
        if row.vpn != BARE_LINK or metric == experiment.headline
    ]
    places.sort(key=lambda place: rank_key(place.estimate, metric_info(metric).better != "lower"))
    return Standing(experiment, metric, condition, places)


def _enter(standing: Standing, best: Ranked, worse: Ranked, result: PairResult) -> None:
    """`best` has the better median, which a lead by values must agree with."""
    standing.pairs[best, worse] = result
    if result.verdict is Verdict.WORSE and result.by_failures:
        worse.ahead_of.append(best)
    elif result.verdict is Verdict.BETTER:
        best.ahead_of.append(worse)
        vpn, bare = (best, worse) if best.is_vpn else (worse, best)
        is_whole = not any(links_without(each.cell.trials, standing.metric) for each in (vpn, bare))
        if not bare.is_vpn and is_whole and not result.by_failures:
            unit = metric_info(standing.metric).unit
            vpn.against_bare_link = _overhead(vpn.estimate.value, bare.estimate.value, unit)


def _by_evidence(places: list[Ranked], metric: str) -> list[Ranked]:
    """VPNs that cannot be told apart keep the alphabet's order, which a second run repeats."""

    def position(one: Ranked) -> tuple[object, ...]:
        behind = sum(one in other.ahead_of for other in places)
        is_partial = bool(links_without(one.cell.trials, metric))
        return (one.is_vpn, is_partial, behind - len(one.ahead_of), by_name(one.row))

    return sorted(places, key=position)


def _always_fails(place: Ranked) -> bool:
    return all(trial.counts_as is CountsAs.SETBACK for trial in place.cell.trials)


def _opening(sentence: str) -> str:
    return sentence.replace("the", "The", 1) if sentence.startswith("the bare") else sentence


def names_of(places: Sequence[Ranked]) -> str:
    return listed([place.row.title if place.is_vpn else "the bare link" for place in places])


def _overhead(value: float | None, bare: float | None, unit: str) -> str:
    """A VPN adds to a latency, and takes a share of anything else."""
    if value is None or bare is None:
        return ""
    sign, size = "+" if value > bare else MINUS, abs(value - bare)
    if unit in ("ms", "%") or bare == 0:
        return f"{sign}{number(size)} {'points' if unit == '%' else unit}"
    percent = size / bare * 100
    return f"{sign}{percent:,.{1 if percent < 9.95 else 0}f}%"
