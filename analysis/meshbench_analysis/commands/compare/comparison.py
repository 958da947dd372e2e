"""Two runs, or two variants within one, cell by cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from meshbench.model.errors import BadInputError
from meshbench.model.trial import BARE_LINK
from meshbench_analysis.commands.compare.sides import Side
from meshbench_analysis.commands.compare.surroundings import differences
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.judged import judged_metrics, resolve_metrics
from meshbench_analysis.data.text import distinct
from meshbench_analysis.data.trials import grouped
from meshbench_analysis.stats.pairs import Pair, PairResult, Verdict, judge_pairs
from meshbench_analysis.stats.values import shift_between


@dataclass(frozen=True)
class ComparedRow:
    cell: Cell
    pair: Pair
    result: PairResult


@dataclass(frozen=True)
class Comparison:
    before: Side
    after: Side
    threshold: float
    lines: list[ComparedRow]
    unmatched: list[tuple[Cell, str]]  # with the side that has it
    differences: list[tuple[str, str, str]]
    warnings: list[str]

    @property
    def has_regression(self) -> bool:
        return any(line.result.verdict is Verdict.WORSE for line in self.lines)


def compare(
    first: Side, second: Side, threshold: float, metrics: Sequence[str], drift: float
) -> Comparison:
    chosen = resolve_metrics(metrics)
    old, new = first.cells, second.cells
    is_interleaved = first.campaign is second.campaign
    # Another network or setting is another load, which may well cost more.
    with_costs = first.dimension == "vpn" or first.value == second.value
    asked = []
    for cell in sorted(old.keys() & new.keys()):
        for metric in judged_metrics([*old[cell], *new[cell]], chosen, with_costs):
            allowed = 0 if is_interleaved else max(drift, _seen_drift(first, second, cell, metric))
            asked.append((cell, Pair(metric, old[cell], new[cell], allowed, follows_path=True)))
    if not asked:
        raise BadInputError(
            f"{first.title} and {second.title} have no {'such ' if chosen else ''}cell "
            "in common. Measure both with the same VPNs, profiles and workloads, or name what "
            "differs as RUN@NAME."
        )
    results = judge_pairs([pair for _, pair in asked], threshold)
    rows = (ComparedRow(*one, result) for one, result in zip(asked, results, strict=True))
    # A cell that fails more often says so once, and not for each metric.
    alike = grouped(rows, lambda row: (row.cell, row.result.by_failures or row.pair.metric))
    unmatched = [(cell, "before") for cell in sorted(old.keys() - new.keys())]
    unmatched += [(cell, "after") for cell in sorted(new.keys() - old.keys())]
    warnings = [] if is_interleaved else [_not_interleaved(drift)]
    return Comparison(
        before=first,
        after=second,
        threshold=threshold,
        lines=[first_row for first_row, *_ in alike.values()],
        unmatched=unmatched,
        differences=differences(first, second),
        warnings=distinct([*warnings, *first.campaign.warnings, *second.campaign.warnings]),
    )


def _seen_drift(first: Side, second: Side, cell: Cell, metric: str) -> float:
    """By how much the bare link under a VPN changed between two runs: that is not the VPN's."""
    # Where the sides name different networks, the bare link is meant to change.
    if cell.vpn == BARE_LINK or (first.dimension != "vpn" and first.value != second.value):
        return 0.0
    bare_cell = replace(cell, vpn=BARE_LINK).without(first.dimension)
    sides = (replace(s, value=BARE_LINK) if s.dimension == "vpn" else s for s in (first, second))
    old, new = (side.cells.get(bare_cell, []) for side in sides)
    shift = shift_between(old, new, metric)
    return max(shift.means) / min(shift.means) - 1 if shift and shift.logarithmic else 0.0


def _not_interleaved(drift: float) -> str:
    return (
        "The two runs were not interleaved, so a change in the machines looks like one in the VPN. "
        f"A change counts only beyond {drift:.0%} (--drift), or beyond the bare link's own. "
        "To judge a smaller one, measure both sides in one run."
    )
