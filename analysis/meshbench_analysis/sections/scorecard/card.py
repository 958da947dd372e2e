"""Chooses the scorecard's columns from what a run measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from meshbench.model.access import HOME
from meshbench.model.metrics import metric_info
from meshbench.workloads.registry import WORKLOADS
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.experiments import Analysis, Condition
from meshbench_analysis.data.profile_words import is_clean, loss_share
from meshbench_analysis.data.rows import Row, by_name
from meshbench_analysis.data.text import distinct, labels, workload_title
from meshbench_analysis.data.trials import Observation, grouped
from meshbench_analysis.sections.scorecard import scores as scoring
from meshbench_analysis.sections.scorecard.scores import Cells, Column, ranked_scores, unmarked
from meshbench_analysis.sections.scorecard.sentences import comparison_sentence, mobile_sentence
from meshbench_analysis.stats.standings import Standing

_USUAL_LOSSY = ("lossy", "medium")
_MOST_SENTENCES = 3

_Where = tuple[Condition, list[str]]


@dataclass(frozen=True)
class Scorecard:
    run: Campaign
    rows: list[Row]
    columns: list[Column]  # the usual ones, and then a column for each other workload
    sentences: list[str]


def scorecards(analysis: Analysis, standings: Sequence[Standing]) -> list[Scorecard]:
    """One for each run, since runs are never pooled."""
    return [_Chooser(analysis, campaign, standings).card() for campaign in analysis.campaigns]


class _Chooser:
    def __init__(self, analysis: Analysis, run: Campaign, standings: Sequence[Standing]) -> None:
        self._analysis, self._run = analysis, run
        self._standings = [standing for standing in standings if standing.condition.run == run.name]

    def card(self) -> Scorecard:
        speeds = list(self._speeds())
        columns = [*speeds, *self._costs()]
        nat: Cells = {}
        roams: Cells = {}
        if found := self._outcomes("traversal", "nat"):
            where, nat = found
            scores = {row: scoring.direct_pairs(cells) for row, cells in nat.items()}
            columns.append(Column("NAT pairs direct", ["Direct", "pairs"], "", *where, scores))
        if found := self._outcomes("recovery", event="roam"):
            where, roams = found
            scores = {row: scoring.downtime(cells) for row, cells in roams.items()}
            columns.append(Column("Roaming downtime", ["Roam", "s"], "s", *where, scores))
        if idle := self._cleanest("idle", "idle_traffic"):
            columns.append(self._column(idle, "Idle traffic", "Idle"))
        columns += self._others(columns)

        # The two questions that people ask most come first.
        compared = [*speeds[::-1], *columns[len(speeds) :]]
        said = [comparison_sentence(each) for each in compared if _has_news(each)]
        sentences = [*said[:1], mobile_sentence(nat, roams), *said[1:]]
        sentences = [sentence for sentence in sentences if sentence][:_MOST_SENTENCES]
        if not said:
            fullest = sorted(compared, key=lambda each: -len(each.scores))[:1]
            sentences += filter(None, map(comparison_sentence, fullest))
        if not any(trial.has_result for trial in self._run.observations):
            sentences = ["This run: No trial gave a value."]
        rows = sorted({row for column in columns for row in column.scores}, key=by_name)
        return Scorecard(self._run, rows, columns, sentences)

    def _speeds(self) -> Iterator[Column]:
        found, profiles = self._matching("tcp"), self._run.profiles
        found = [each for each in found if each.metric.startswith("throughput")]
        clean = [each for each in found if is_clean(profiles[each.condition.profile])]
        lossy = [each for each in found if loss_share(profiles[each.condition.profile])]
        lossy.sort(key=lambda each: loss_share(profiles[each.condition.profile]))
        usual = [e for name in _USUAL_LOSSY for e in lossy if e.condition.profile == name]
        if clean:
            yield self._column(clean[0], "Speed on a clean link", "Clean")
        if lossy:
            chosen = next(iter(usual), lossy[len(lossy) // 2])
            yield self._column(chosen, "Speed on a lossy link", "Lossy")
        elif others := [each for each in found if each not in clean]:
            yield self._column(others[0], "Speed on an impaired link", "TCP")

    def _costs(self) -> Iterator[Column]:
        if ping := self._cleanest("ping", "rtt"):
            if not self._on_other_paths(ping) and (added := scoring.added_latency(ping)):
                yield replace(self._column(ping, "Added latency", "Adds"), scores=added)
            else:
                yield self._column(ping, "Round trip", "Ping")
        if cpu := self._cleanest("tcp", "throughput_per_core"):
            column = self._column(cpu, "CPU for each Gbit/s", "CPU", lambda mbit: 1000 / mbit)
            yield replace(column, unit="cores", short=["Cores", "/Gbit"])
        if memory := self._cleanest("tcp", "vpn_memory"):
            yield self._column(memory, "Memory", "Memory")

    def _others(self, columns: Sequence[Column]) -> list[Column]:
        shown = {column.standing.experiment.workload for column in columns if column.standing}
        workloads = dict.fromkeys(standing.experiment.workload for standing in self._standings)
        others = []
        for workload in (workload for workload in workloads if workload not in shown):
            if standing := self._cleanest(workload):
                name = workload_title(workload)
                title = f"{name}: {metric_info(standing.metric).title}"
                short = WORKLOADS[workload].short_title if workload in WORKLOADS else ""
                others.append(self._column(standing, title, short or name))
        return others

    def _matching(self, workload: str, metric: str = "") -> list[Standing]:
        """Of the workload's plainest case, in its first tuning. No metric is its headline."""
        found = [
            standing
            for standing in self._standings
            if standing.experiment.workload == workload and standing.places
            if (standing.metric == metric if metric else standing.is_headline)
        ]
        if not found:
            return []
        first = min(
            found, key=lambda e: (len(e.experiment.unusual), -len(e.places), e.condition.place[2])
        )
        alike = (each for each in found if each.experiment is first.experiment)
        return [each for each in alike if each.condition.tuning == first.condition.tuning]

    def _cleanest(self, workload: str, metric: str = "") -> Standing | None:
        found = self._matching(workload, metric)
        return min(found, key=lambda each: self._harshness(each.condition), default=None)

    def _harshness(self, condition: Condition) -> tuple[object, ...]:
        return (not is_clean(self._run.profiles[condition.profile]), condition.place)

    def _column(
        self, standing: Standing, title: str, short: str, shown: Callable[[float], float] = float
    ) -> Column:
        scores = ranked_scores(standing, shown)
        for other in self._on_other_paths(standing):  # with which those were not compared
            scores = unmarked(ranked_scores(other, shown) | scores)
        unit, trial = metric_info(standing.metric).unit, standing.places[0].cell.trials[0]
        where = standing.condition, self._settings(trial, [])
        return Column(title, [short, unit], unit, *where, scores, standing)

    def _on_other_paths(self, standing: Standing) -> list[Standing]:
        """Behind NAT each path has a comparison of its own."""

        def planned(one: Standing) -> object:
            return one.metric, one.condition, one.places[0].cell.trials[0].cell.without("vpn")

        others = (other for other in self._standings if other.places and other is not standing)
        return [other for other in others if planned(other) == planned(standing)]

    def _settings(self, trial: Observation, within: Sequence[str]) -> list[str]:
        """What a column has to say of its cells, besides their profile."""
        usual = {*self._analysis.shared_settings, "event=roam", f"nat={HOME}/{HOME}"}
        own = labels(dict(trial.cell.without(*within).settings))
        return distinct([trial.cell.tuning_words, *(text for text in own if text not in usual)])

    def _outcomes(
        self, workload: str, *within: str, event: str = ""
    ) -> tuple[_Where, Cells] | None:
        """Of one network under the cleanest profile: the one that most VPNs have, or else home."""
        found = [
            (condition, row, cell)
            for experiment, row, condition, cell in self._analysis.cells
            if experiment.workload == workload and experiment.unusual.get("event", "") == event
            if condition.run == self._run.name
        ]
        networks = grouped(found, lambda one: one[2].trials[0].cell.without("vpn", *within))

        def rank(network: Cell) -> tuple[object, ...]:
            own, is_away = networks[network], ("nat", f"{HOME}/{HOME}") not in network.settings
            return self._harshness(own[0][0]), -len({row for _, row, _ in own}), is_away, network

        if not networks:
            return None
        chosen = networks[min(networks, key=rank)]
        cells = {row: [c for _, r, c in chosen if r == row] for _, row, _ in chosen}
        return (chosen[0][0], self._settings(chosen[0][2].trials[0], within)), cells


def _has_news(column: Column) -> bool:
    standing = column.standing
    return bool(standing and (standing.compared or standing.losses))
