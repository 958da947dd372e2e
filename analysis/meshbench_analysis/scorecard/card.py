"""Chooses the scorecard's columns from what a run measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from meshbench.model.access import HOME
from meshbench.model.metrics import metric_info
from meshbench.model.trial import DIRECT
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.experiments import Analysis, CellResult, Condition, by_name
from meshbench_analysis.grid import Row
from meshbench_analysis.profile_words import in_words, is_clean, loss_share
from meshbench_analysis.scorecard.scores import (
    Column,
    Score,
    added_latency,
    direct_pairs,
    downtimes,
    ranked_scores,
)
from meshbench_analysis.scorecard.sentences import comparison_sentence, mobile_sentence
from meshbench_analysis.standings import Standing
from meshbench_analysis.text import WORKLOAD_TITLES, labels

_USUAL_LOSSY = ("lossy", "medium")
_MOST_SENTENCES = 3
_SHORT_TITLES = {
    "parallel": "Parallel",
    "loaded-latency": "Loaded",
    "rist": "RIST",
    "transfer": "Fetch",
    "reconnect": "Rejoin",
    "nix-cache": "Nix",
}


@dataclass(frozen=True)
class Scorecard:
    run: str
    rows: list[Row]
    columns: list[Column]  # the usual ones, and then a column for each other workload
    sentences: list[str]
    failures: dict[Row, str]  # of all of a row's trials, so that a column left out hides none


def scorecards(analysis: Analysis, standings: Sequence[Standing]) -> list[Scorecard]:
    """One for each run, since runs are never pooled."""
    return [_Chooser(analysis, each, standings).card() for each in analysis.campaigns]


class _Chooser:
    def __init__(self, analysis: Analysis, run: Campaign, standings: Sequence[Standing]) -> None:
        self._analysis, self._run = analysis, run
        self._standings = [each for each in standings if each.condition.run == run.name]

    def card(self) -> Scorecard:
        nat, roams = self._cells("traversal"), self._cells("recovery", "roam")
        speeds = list(self._speeds())
        columns = [*speeds, *self._costs()]
        if nat:
            profile, where = self._where(nat)
            heading = ("NAT pairs direct", ["Direct", "pairs"], "")
            columns.append(Column(*heading, where, direct_pairs(nat), "nat", profile))
        if roams:
            profile, where = self._where(roams)
            heading = ("Roaming downtime", ["Roam", "s"], "s")
            columns.append(Column(*heading, where, downtimes(roams), "recovery", profile))
        if idle := self._cleanest("idle", "idle_traffic"):
            columns.append(self._column(idle, "Idle traffic", "Idle"))
        columns += self._others(columns)

        # The two questions that people ask most come first.
        compared = [*speeds[::-1], *columns[len(speeds) :]]
        said = [comparison_sentence(each) for each in compared if _has_news(each)]
        sentences = [*said[:1], mobile_sentence(nat, roams), *said[1:]]
        sentences = [each for each in sentences if each][:_MOST_SENTENCES]
        if not said:
            fullest = sorted(compared, key=lambda each: -len(each.scores))[:1]
            sentences += filter(None, map(comparison_sentence, fullest))
        if not any(each.has_result for each in self._run.observations):
            sentences = ["This run: No trial gave a value."]
        rows = sorted({row for each in columns for row in each.scores}, key=by_name)
        return Scorecard(self._run.name, rows, columns, sentences, self._failures())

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
            if added := added_latency(ping):
                yield replace(self._column(ping, "Added latency", "Adds"), scores=added)
            else:
                yield self._column(ping, "Round trip", "Ping")
        if cpu := self._cleanest("tcp", "throughput_per_core"):
            scores = ranked_scores(cpu, lambda mbit: 1000 / mbit)
            column = self._column(cpu, "CPU for each Gbit/s", "CPU")
            yield replace(column, scores=scores, unit="cores", short=["Cores", "/Gbit"])
        if memory := self._cleanest("tcp", "vpn_memory"):
            yield self._column(memory, "Memory", "Memory")

    def _others(self, columns: Sequence[Column]) -> list[Column]:
        shown = {each.standing.experiment.workload for each in columns if each.standing}
        workloads = dict.fromkeys(each.experiment.workload for each in self._standings)
        others = []
        for workload in (each for each in workloads if each not in shown):
            if standing := self._cleanest(workload):
                name = WORKLOAD_TITLES.get(workload, workload)
                title = f"{name}: {metric_info(standing.metric).title}"
                others.append(self._column(standing, title, _SHORT_TITLES.get(workload, name)))
        return others

    def _matching(self, workload: str, metric: str = "") -> list[Standing]:
        """Of the workload's plainest case, in its first tuning. No metric is its headline."""
        found = [
            each
            for each in self._standings
            if each.experiment.workload == workload and each.places
            if (each.metric == metric if metric else each.is_headline)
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

    def _column(self, standing: Standing, title: str, short: str) -> Column:
        experiment, condition = standing.experiment, standing.condition
        settings = [
            e for e in labels(experiment.unusual) if e not in self._analysis.shared_settings
        ]
        if experiment.workload == "idle":  # its NAT is the usual one, and each row names its path
            settings = [
                each for each in settings if each != f"nat={HOME}/{HOME}" and "path=" not in each
            ]
        tuning = [f"{condition.tuning} tuning"] * condition.place[2]
        where = "; ".join([condition.meaning, *tuning, *settings])
        unit = metric_info(standing.metric).unit
        scores = ranked_scores(standing)
        if others := self._on_other_paths(standing):  # with which those were not compared
            scores = {row: replace(e, leads=False) for row, e in (others | scores).items()}
        section = f"w-{experiment.name}"
        return Column(
            title, [short, unit], unit, where, scores, section, condition.profile, standing
        )

    def _on_other_paths(self, standing: Standing) -> dict[Row, Score]:
        """Behind NAT each path has a comparison of its own."""
        own, scores = standing.experiment, {}
        for each in self._standings:
            other = each.experiment
            differing = {name for name, _ in other.unusual.items() ^ own.unusual.items()}
            is_alike = (other.workload, each.metric) == (own.workload, standing.metric)
            if is_alike and each.condition == standing.condition and differing == {"path"}:
                path = other.unusual.get("path", DIRECT)
                for row, score in ranked_scores(each).items():
                    scores[row] = replace(score, under=path)
        return scores if "nat" in own.unusual else {}

    def _cells(self, workload: str, event: str = "") -> dict[Row, list[CellResult]]:
        """Under the cleanest profile that has any."""
        found = [
            (condition, row, cell)
            for experiment in self._analysis.experiments
            if experiment.workload == workload and experiment.unusual.get("event", "") == event
            for (row, condition), cell in experiment.cells.items()
            if condition.run == self._run.name
        ]
        cleanest = min((each for each, _, _ in found), key=self._harshness, default=None)
        cells: dict[Row, list[CellResult]] = {}
        for _, row, cell in (each for each in found if each[0] == cleanest):
            cells.setdefault(row, []).append(cell)
        return cells

    def _where(self, cells: dict[Row, list[CellResult]]) -> tuple[str, str]:
        """The profile's name, and its meaning."""
        name = next(iter(cells.values()))[0].trials[0].trial.profile
        return name, in_words(self._run.profiles[name])

    def _failures(self) -> dict[Row, str]:
        counted: dict[Row, list[bool]] = {}
        for experiment in self._analysis.experiments:
            for (row, condition), cell in experiment.cells.items():
                if condition.run == self._run.name:
                    counted.setdefault(row, []).extend(each.has_result for each in cell.trials)
        return {
            row: f"{own.count(False)} of {len(own)}" for row, own in counted.items() if not all(own)
        }


def _has_news(column: Column) -> bool:
    standing = column.standing
    return bool(standing and (standing.judgements or standing.losses))
