"""All that the runs know of one VPN."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from meshbench.model.metrics import metric_info
from meshbench.model.trial import BARE_LINK, DIRECT
from meshbench_analysis.campaign import Observation, VpnInfo
from meshbench_analysis.conclusions import Conclusions
from meshbench_analysis.experiments import Analysis, CellResult, by_name
from meshbench_analysis.findings import grouped
from meshbench_analysis.grid import Row
from meshbench_analysis.report import matrices
from meshbench_analysis.report.matrix import Field, Line, Matrix, entry_for
from meshbench_analysis.standings import Standing

_PLANES = {"kernel": "in the kernel", "userspace": "in user space"}


@dataclass(frozen=True)
class Failure:
    where: str
    cell: CellResult
    trials: list[Observation]  # that ended alike


@dataclass(frozen=True)
class VpnSection:
    row: Row
    facts: list[dict[str, str]]  # for each run that has it
    programs: list[dict[str, str]]  # for each build in those, with their SHA-256
    tables: list[Matrix]
    failures: list[Failure]

    @property
    def failed_trials(self) -> int:
        return sum(len(each.trials) for each in self.failures)


def vpn_sections(analysis: Analysis, conclusions: Conclusions) -> list[VpnSection]:
    facts: dict[Row, list[dict[str, str]]] = {}
    programs: dict[Row, list[dict[str, str]]] = {}
    for campaign in analysis.campaigns:
        run = {"Run": campaign.name} if len(analysis.campaigns) > 1 else {}
        for name, trials in grouped(campaign.observations, lambda each: each.trial.vpn).items():
            own = run | _facts(campaign.vpns[name], trials)
            row = analysis.row(campaign, name)
            facts.setdefault(row, []).append(own)
            builds = campaign.vpns[name].builds
            for started, binaries in builds.items():
                since = {"First started": started} if len(builds) > 1 else {}
                programs.setdefault(row, []).append(run | since | binaries)
    return [
        VpnSection(
            row,
            facts[row],
            programs.get(row, []),
            [each for each in _tables(row, conclusions) if each.lines],
            list(_failures(row, analysis)),
        )
        for row in sorted(facts, key=by_name)
    ]


def _facts(vpn: VpnInfo, trials: Sequence[Observation]) -> dict[str, str]:
    settings = (
        f"{name}={value}" + " (changed)" * (name in vpn.overrides)
        for name, value in (vpn.settings | vpn.overrides).items()
    )
    paths = Counter(each.path for each in trials if each.ok and each.path).most_common()
    facts = {
        "Version": vpn.version,
        "Packets carried": _PLANES.get(vpn.data_plane, ""),
        "Settings": ", ".join(settings),
        "Tunnel": ", ".join(
            [f"MTU {vpn.mtu}"] * bool(vpn.mtu) + [f"IPv{vpn.family}"] * bool(vpn.family)
        ),
        "Paths of its trials": ", ".join(f"{count} {path}" for path, count in paths),
    }
    return {name: value for name, value in facts.items() if value}


def _tables(row: Row, conclusions: Conclusions) -> Iterator[Matrix]:
    if row.vpn != BARE_LINK:
        columns = [("Median", "and interval"), ("Bare link", ""), ("Difference", "where shown")]
        lines = [line for each in conclusions.standings for line in _result(row, each)]
        yield Matrix("Beside the bare link", "Measure", columns, lines, stems=["summary"])
    for table in map(matrices.outcomes, conclusions.overviews):
        lines = [
            Line(Row(title), [entry], under)
            for line in table.lines
            if line.head == row
            for (title, under), entry in zip(table.columns, line.entries, strict=True)
            if entry
        ]
        yield Matrix(table.caption, "Network", [("Outcome", "")], lines, "heat", table.stems)


def _result(row: Row, standing: Standing) -> Iterator[Line]:
    bare, unit = standing.bare_link, metric_info(standing.metric).unit
    for place in (each for each in standing.places if each.row == row):
        paths = sorted({each.path for each in place.cell.trials} - {"", DIRECT})
        entries = [
            entry_for(place.estimate, place.cell.anchor, with_interval=True),
            entry_for(bare.estimate, bare.cell.anchor, with_interval=True) if bare else None,
            Field(place.against_bare_link, trials=place.cell.anchor)
            if place.against_bare_link
            else None,
        ]
        under = ", ".join(filter(None, [unit, str(standing.condition), *paths]))
        yield Line(Row(standing.title), entries, under)


def _failures(row: Row, analysis: Analysis) -> Iterator[Failure]:
    for experiment in analysis.experiments:
        for condition in experiment.conditions:
            if cell := experiment.cells.get((row, condition)):
                for trials in grouped(cell.trials, lambda each: each.outcome).values():
                    if not trials[0].has_result:
                        yield Failure(f"{experiment.title}, {condition}", cell, trials)
