"""The NAT matrix: a grid for each VPN, and all VPNs on the pairs that people meet most."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from meshbench.model.trial import DIRECT, MIXED, RELAYED, Status
from meshbench_analysis.campaign import Observation
from meshbench_analysis.experiments import Analysis, CellResult, by_name
from meshbench_analysis.grid import Row
from meshbench_analysis.outcomes import Grade, OutcomeTable, Tile
from meshbench_analysis.studies.grouping import Common, tables_of
from meshbench_analysis.text import distinct, listed, seconds_text, slug

COMMON_PAIRS = {
    "Home to home": ("port-restricted", "port-restricted"),
    "Home to mobile": ("port-restricted", "cgnat"),
    "Mobile to mobile": ("cgnat", "cgnat"),
    "Office to home": ("symmetric", "port-restricted"),
    "Hotel to home": ("udp-blocked", "port-restricted"),
}
_GRADES: dict[str, Grade] = {DIRECT: "good", MIXED: "fair", RELAYED: "fair", "unreachable": "bad"}
_LEGEND = (
    "Each entry gives the usual outcome, how many starts had it, and any median time: "
    "to the direct path, to the first reply through the relay, or waited in vain."
)
_MOST_COLUMNS = 6

Kinds = frozenset[str]  # a pair, in either order


@dataclass(frozen=True)
class NatMatrix:
    """Under one profile, in one run."""

    overview: OutcomeTable
    grids: list[OutcomeTable]  # none where the overview has every pair


def nat_matrices(analysis: Analysis) -> list[NatMatrix]:
    groups = tables_of(analysis, "traversal", ["nat"])
    kinds = distinct(name for each in analysis.campaigns for name in each.accesses)
    return [
        _matrix(where, slug(f"nat-{where.name}") if len(groups) > 1 else "nat", cells, kinds)
        for where, cells in groups.items()
    ]


def entry_of(cells: Sequence[CellResult]) -> Tile:
    trials = [trial for cell in cells for trial in cell.trials]
    outcomes = Counter(map(_outcome, trials))
    # A tie goes to the worse outcome, and a harness's failure never hides a finding.
    known = [each for each in reversed(_GRADES) if each in outcomes] or list(outcomes)
    usual = max(known, key=outcomes.__getitem__)
    times = [t for each in trials if _outcome(each) == usual and (t := _seconds(each)) is not None]
    detail = [f"{outcomes[usual]} of {len(trials)}"]
    detail += [seconds_text(statistics.median(times))] if times else []
    rest = ", ".join(f"{count} {word}" for word, count in outcomes.items() if word != usual)
    tally = f"{outcomes[usual]}/{len(trials)}" if rest else ""
    grade = _GRADES.get(usual, "unknown")
    return Tile(grade, usual, ", ".join(detail), rest, cells[0].anchor, tally)


def _outcome(trial: Observation) -> str:
    return trial.path if trial.ok else str(trial.outcome.status)


def _seconds(trial: Observation) -> float | None:
    if trial.outcome.status is Status.UNREACHABLE:
        return trial.time_waited
    return trial.metrics.get("direct_time", trial.metrics.get("connect_time"))


def _matrix(
    where: Common, name: str, table: dict[Row, list[CellResult]], kinds: Sequence[str]
) -> NatMatrix:
    cells: dict[Row, dict[Kinds, list[CellResult]]] = {row: {} for row in table}
    for row, cell in ((one, each) for one in table for each in table[one]):
        cells[row].setdefault(frozenset(cell.trials[0].nat.split("/")), []).append(cell)
    rows = sorted(cells, key=by_name)
    measured = list(dict.fromkeys(pair for own in cells.values() for pair in own))
    columns = dict(_overview_columns(measured, kinds))
    overview = OutcomeTable(
        name=f"{name}-overview",
        title="Which VPN connects behind NAT, directly, and how soon",
        subtitle=where.name,
        corner="VPN",
        rows=rows,
        columns=list(columns.values()),
        entries=[[_entry(cells[row], pair) for pair in columns] for row in rows],
        legend=where.before(_LEGEND),
    )
    grids = []
    for number, row in enumerate(rows if len(measured) > len(columns) else []):
        own = [kind for kind in kinds if any(kind in pair for pair in cells[row])]
        entries = [
            [_entry(cells[row], frozenset((a, b))) if m <= n else None for m, b in enumerate(own)]
            for n, a in enumerate(own)
        ]
        is_unique = sum(slug(each.vpn) == slug(row.vpn) for each in rows) == 1
        stem = f"{name}-grid-{slug(row.vpn)}" + f"-{number}" * (not is_unique)
        sides = ([Row(kind) for kind in own], [(kind, "") for kind in own])
        title = f"{row.title} behind each pair of NAT"
        grids.append(
            OutcomeTable(stem, title, where.name, "Kind", *sides, entries, overview.legend)
        )
    return NatMatrix(overview, grids)


def _overview_columns(
    measured: Sequence[Kinds], kinds: Sequence[str]
) -> Iterator[tuple[Kinds, tuple[str, str]]]:
    """The common pairs, and the others too where they are few."""
    common = {frozenset(pair): title for title, pair in COMMON_PAIRS.items()}
    for pair, title in common.items():
        if pair in measured:
            yield pair, (title, " / ".join(distinct(COMMON_PAIRS[title])))
    if len(measured) <= _MOST_COLUMNS or not set(common) & set(measured):
        for pair in [each for each in measured if each not in common][:_MOST_COLUMNS]:
            yield pair, (listed([kind for kind in kinds if kind in pair]), "")


def _entry(cells: dict[Kinds, list[CellResult]], pair: Kinds) -> Tile | None:
    return entry_of(cells[pair]) if pair in cells else None
