"""All that the runs know of one VPN."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from meshbench.model.metrics import metric_info
from meshbench.model.trial import BARE_LINK, DIRECT
from meshbench_analysis.data.campaign import VpnInfo
from meshbench_analysis.data.experiments import Analysis, CellResult
from meshbench_analysis.data.rows import Row, by_name
from meshbench_analysis.data.trials import Observation, grouped
from meshbench_analysis.render.page import Section, Template
from meshbench_analysis.render.table import Entry, Heading, Table
from meshbench_analysis.sections.nat import nat_matrices
from meshbench_analysis.sections.recovery import recoveries
from meshbench_analysis.stats.conclusions import Conclusions
from meshbench_analysis.stats.standings import Standing

_PLANES = {"kernel": "in the kernel", "userspace": "in user space"}
_BESIDE = [
    Heading("Median", "and interval"),
    Heading("Bare link"),
    Heading("Difference", "where shown"),
]


@dataclass(frozen=True)
class Failure:
    row: Row
    where: str
    cell: CellResult
    trials: list[Observation]  # that ended alike


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    failed, tables = failures(analysis), overviews(analysis)
    vpns = [
        {
            "row": row,
            **_builds(row, analysis),
            "tables": [table for table in _tables(row, conclusions, tables) if table.rows],
            "failures": [failure for failure in failed if failure.row == row],
        }
        for row in vpn_anchors(analysis)
    ]
    yield Section("vpns", "Each VPN", [Template("vpns.html", {"vpns": vpns})])
    statuses = Counter(trial.status for failure in failed for trial in failure.trials)
    by_vpn = Counter(failure.row for failure in failed for _ in failure.trials)
    data = {"statuses": statuses.most_common(), "by_vpn": by_vpn.most_common()}
    yield Section("failures", "Failures", [Template("failures.html", data)])


def vpn_anchors(analysis: Analysis) -> dict[Row, str]:
    return {row: f"vpn-{n}" for n, row in enumerate(sorted({*analysis.rows.values()}, key=by_name))}


def overviews(analysis: Analysis) -> list[Table]:
    return [own[0] for own in nat_matrices(analysis)] + [table for table, _ in recoveries(analysis)]


def failures(analysis: Analysis) -> list[Failure]:
    return [
        Failure(row, f"{experiment.title}, {condition}", cell, trials)
        for experiment, row, condition, cell in analysis.cells
        for trials in grouped(cell.trials, lambda trial: trial.outcome).values()
        if not trials[0].has_result
    ]


def _builds(row: Row, analysis: Analysis) -> dict[str, list[dict[str, str]]]:
    """Its facts in each run that has it, and each build's programs with their SHA-256."""
    facts, programs = [], []
    for campaign in (c for c in analysis.campaigns if analysis.rows.get((c.name, row.vpn)) == row):
        run, vpn = {"Run": campaign.name} if analysis.campaigns[1:] else {}, campaign.vpns[row.vpn]
        facts.append(run | _facts(vpn, [t for t in campaign.observations if t.cell.vpn == row.vpn]))
        for started, binaries in vpn.builds.items():
            since = {"First started": started} if len(vpn.builds) > 1 else {}
            programs.append(run | since | binaries)
    return {"facts": facts, "programs": programs}


def _facts(vpn: VpnInfo, trials: Sequence[Observation]) -> dict[str, str]:
    settings = (
        f"{name}={value}" + (" (changed)" if name in vpn.overrides else "")
        for name, value in (vpn.settings | vpn.overrides).items()
    )
    paths = Counter(trial.path for trial in trials if trial.ok and trial.path).most_common()
    facts = {
        "Version": vpn.version,
        "Packets carried": _PLANES.get(vpn.data_plane, ""),
        "Settings": ", ".join(settings),
        "Tunnel": ", ".join(f"{k}{n}" for k, n in (("MTU ", vpn.mtu), ("IPv", vpn.family)) if n),
        "Failed starts": f"{vpn.failed_starts} of {vpn.starts}" if vpn.failed_starts else "",
        "Paths of its trials": ", ".join(f"{count} {path}" for path, count in paths),
    }
    return {name: value for name, value in facts.items() if value}


def _tables(row: Row, conclusions: Conclusions, outcomes: Sequence[Table]) -> Iterator[Table]:
    standings = [] if row.vpn == BARE_LINK else conclusions.standings
    lines = [line for standing in standings for line in _result(row, standing)]
    rows, entries = [head for head, _ in lines], [own for _, own in lines]
    yield Table("Beside the bare link", _BESIDE, rows, entries, "", ["Measure"], files=["summary"])
    for table in (table for table in outcomes if row in table.rows):
        own = zip(table.columns, table.entries[table.rows.index(row)], strict=True)
        found = {column: [entry] for column, entry in own if entry}
        rows = [Row(column.title, under=column.under) for column in found]
        turned = replace(table, columns=[Heading("Outcome")], corner=["Network"], notes=())
        yield replace(turned, rows=rows, entries=[*found.values()])


def _result(row: Row, standing: Standing) -> Iterator[tuple[Row, list[Entry | None]]]:
    bare, unit = standing.bare_link, metric_info(standing.metric).unit
    for place in (place for place in standing.places if place.row == row):
        paths = sorted({trial.path for trial in place.cell.trials} - {"", DIRECT})
        difference = Entry(place.against_bare_link, trials=place.cell.anchor)
        entries = [
            Entry.of(place.estimate, place.cell.anchor, with_interval=True),
            Entry.of(bare.estimate, bare.cell.anchor, with_interval=True) if bare else None,
            difference if difference.text else None,
        ]
        under = ", ".join(filter(None, [unit, str(standing.condition), *paths]))
        yield Row(standing.title, under=under), entries
