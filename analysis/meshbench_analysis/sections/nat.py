"""The NAT matrix: a grid for each VPN, and all VPNs on the pairs that people meet most."""

import statistics
from collections.abc import Iterator, Sequence

from meshbench.model.trial import DIRECT, MIXED, RELAYED, Status
from meshbench_analysis.data.experiments import Analysis, CellResult
from meshbench_analysis.data.rows import Row, by_name
from meshbench_analysis.data.text import distinct, listed, seconds_text, slug
from meshbench_analysis.data.trials import Observation, grouped
from meshbench_analysis.render.page import Fold, Part, Section
from meshbench_analysis.render.table import Entry, Heading, Kind, Table
from meshbench_analysis.sections.outcomes import Common, aside, outcome_section, tables_of
from meshbench_analysis.stats.conclusions import Conclusions

COMMON_PAIRS = {
    "Home to home": ("port-restricted", "port-restricted"),
    "Home to mobile": ("port-restricted", "cgnat"),
    "Mobile to mobile": ("cgnat", "cgnat"),
    "Office to home": ("symmetric", "port-restricted"),
    "Hotel to home": ("udp-blocked", "port-restricted"),
}
_GRADES: dict[str, Kind] = {DIRECT: "good", MIXED: "fair", RELAYED: "fair", "unreachable": "bad"}
_LEGEND = (
    "Each entry gives the usual outcome, how many starts had it, and any median time: "
    "to the direct path, to the first reply through the relay, or waited in vain."
)
_MOST_COLUMNS = 6

Kinds = frozenset[str]  # a pair, in either order


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    matrices, gateways = nat_matrices(analysis), _gateways(analysis)
    parts: list[Part] = []
    for overview, *grids in matrices:
        parts += [overview, *(Fold(grid.title, [grid]) for grid in grids)]
    if gateways:
        parts.append(Fold("What each kind of NAT is", [gateways]))
    if parts:
        yield outcome_section("nat", "Behind NAT", parts, [t for own in matrices for t in own])


def nat_matrices(analysis: Analysis) -> list[list[Table]]:
    """For each profile and run, the overview; then a grid for each VPN, if that lacks a pair."""
    groups = tables_of(analysis, "traversal", ["nat"])
    kinds = distinct(name for campaign in analysis.campaigns for name in campaign.accesses)
    return [
        [*_matrix(where, slug(f"nat-{where.name}") if len(groups) > 1 else "nat", cells, kinds)]
        for where, cells in groups.items()
    ]


def entries_by_pair(cells: Sequence[CellResult]) -> dict[Kinds, Entry]:
    pairs = grouped(cells, lambda cell: frozenset(cell.trials[0].nat.split("/")))
    return {pair: _entry(own) for pair, own in pairs.items()}


def _entry(cells: Sequence[CellResult]) -> Entry:
    trials = [trial for cell in cells for trial in cell.trials]
    outcomes = grouped(trials, lambda t: aside(t, trials) or (t.path if t.ok else t.status))
    # A tie goes to the worse outcome, and a harness's failure never hides a finding.
    known = [word for word in reversed(_GRADES) if word in outcomes] or list(outcomes)
    usual = max(known, key=lambda word: len(outcomes[word]))
    count, times = (
        len(outcomes[usual]),
        [s for t in outcomes[usual] if (s := _seconds(t)) is not None],
    )
    detail, others = f"{count} of {len(trials)}", []
    if len(times) == count:
        detail += f", {seconds_text(statistics.median(times))}"
    elif times:
        others.append(f"{seconds_text(statistics.median(times))} in the {len(times)} timed")
    others += [f"{len(own)} {word}" for word, own in outcomes.items() if word != usual]
    short = f"{usual} {count}/{len(trials)}" if count < len(trials) else usual
    kind = _GRADES.get(usual, "unknown")
    return Entry(usual, detail, kind, trials=cells[0].anchor, rest=", ".join(others), short=short)


def _seconds(trial: Observation) -> float | None:
    if trial.outcome.status is Status.UNREACHABLE:
        return trial.time_waited
    return trial.metrics.get("direct_time", trial.metrics.get("connect_time"))


def _matrix(
    where: Common, name: str, table: dict[Row, list[CellResult]], kinds: Sequence[str]
) -> Iterator[Table]:
    found = {row: entries_by_pair(table[row]) for row in sorted(table, key=by_name)}
    measured = list(dict.fromkeys(pair for row in table for pair in found[row]))
    columns = dict(_overview_columns(measured, kinds))
    title = "Which VPN connects behind NAT, directly, and how soon"
    entries = {row: [found[row].get(pair) for pair in columns] for row in found}
    yield where.table(f"{name}-overview", title, [*columns.values()], entries, _LEGEND)
    for number, row in enumerate(found if len(measured) > len(columns) else []):
        own = [kind for kind in kinds if any(kind in pair for pair in found[row])]
        entries = {
            Row(a): [
                found[row].get(frozenset((a, b))) if m <= n else None for m, b in enumerate(own)
            ]
            for n, a in enumerate(own)
        }
        is_unique = sum(slug(other.vpn) == slug(row.vpn) for other in found) == 1
        stem = f"{name}-grid-{slug(row.vpn)}{'' if is_unique else f'-{number}'}"
        title = f"{row.title} behind each pair of NAT"
        yield where.table(stem, title, list(map(Heading, own)), entries, _LEGEND, "Kind")


def _overview_columns(
    measured: Sequence[Kinds], kinds: Sequence[str]
) -> Iterator[tuple[Kinds, Heading]]:
    """The common pairs, and the others too where they are few."""
    common = {frozenset(pair): title for title, pair in COMMON_PAIRS.items()}
    for pair, title in common.items():
        if pair in measured:
            yield pair, Heading(title, " / ".join(distinct(COMMON_PAIRS[title])))
    if len(measured) <= _MOST_COLUMNS or not set(common) & set(measured):
        for pair in [place for place in measured if place not in common][:_MOST_COLUMNS]:
            yield pair, Heading(listed([kind for kind in kinds if kind in pair]))


def _gateways(analysis: Analysis) -> Table | None:
    checks = [check for campaign in analysis.campaigns for check in campaign.nat_checks]
    accesses = {name: one for run in analysis.campaigns for name, one in run.accesses.items()}
    problems = ([check.problem for check in checks if check.kind == name] for name in accesses)
    table = Table(
        "The gateways, as probed from outside",
        [Heading("Probes that agree")],
        [Row(name, under=access.description) for name, access in accesses.items()],
        [[Entry(f"{own.count('')} of {len(own)}")] for own in problems],
        corner=["Kind"],
        notes=distinct(check.problem for check in checks),
    )
    return table if checks else None
