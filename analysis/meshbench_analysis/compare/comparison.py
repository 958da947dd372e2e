"""Two runs, or two variants within one, cell by cell."""

from collections.abc import Sequence
from dataclasses import dataclass

from meshbench.model.errors import BadInputError
from meshbench.model.metrics import METRICS, headline_metric
from meshbench.model.names import resolve_name
from meshbench.model.trial import BARE_LINK, CellKey
from meshbench_analysis.compare.sides import Side, read_sides
from meshbench_analysis.compare.surroundings import differences
from meshbench_analysis.evidence.values import shift_between
from meshbench_analysis.evidence.verdicts import Judgement, Pair, Verdict, judge_pairs
from meshbench_analysis.text import distinct

# Twice the spread of the ratio of two runs whose machine wanders by a tenth.
USUAL_DRIFT = 0.3


@dataclass(frozen=True)
class ComparedRow:
    cell: CellKey
    pair: Pair
    judgement: Judgement


@dataclass(frozen=True)
class Comparison:
    before: Side
    after: Side
    threshold: float
    lines: list[ComparedRow]
    unmatched: list[tuple[CellKey, str]]  # with the side that has it
    differences: list[tuple[str, str, str]]
    warnings: list[str]

    @property
    def has_regression(self) -> bool:
        return any(each.judgement.verdict is Verdict.WORSE for each in self.lines)


def compare(
    before: str,
    after: str,
    threshold: float = 0.05,
    metrics: Sequence[str] = (),
    drift: float = USUAL_DRIFT,
) -> Comparison:
    """Each side is RUN or RUN@NAME. With no `metrics`, each cell's is the one that ranks it."""
    ranked = [name for name, metric in METRICS.items() if metric.better]
    chosen = distinct(resolve_name("metric", name, ranked) for name in metrics)
    first, second = read_sides(before, after)
    old, new = first.cells(first.dimension), second.cells(first.dimension)
    is_interleaved = first.campaign is second.campaign
    asked = []
    for cell in sorted(old.keys() & new.keys()):
        measured = distinct(
            name for each in (*old[cell], *new[cell]) for name in (*each.metrics, *each.bounded)
        )
        wanted = [name for name in chosen if name in measured or not measured]
        for metric in wanted if chosen else [headline_metric(cell[3], measured)]:
            allowed = 0 if is_interleaved else max(drift, _seen_drift(first, second, cell, metric))
            asked.append((cell, Pair(metric, old[cell], new[cell], allowed)))
    if not asked:
        raise BadInputError(
            f"{first.title} and {second.title} have no cell {'with that metric ' * bool(chosen)}"
            "in common. Measure both with the same VPNs, profiles and workloads, or name what "
            "differs as RUN@NAME."
        )
    judgements = judge_pairs([pair for _, pair in asked], threshold)
    unmatched = [(cell, "before") for cell in sorted(old.keys() - new.keys())]
    unmatched += [(cell, "after") for cell in sorted(new.keys() - old.keys())]
    warnings = [] if is_interleaved else [_not_interleaved(drift)]
    return Comparison(
        before=first,
        after=second,
        threshold=threshold,
        lines=[
            ComparedRow(*each, judgement) for each, judgement in zip(asked, judgements, strict=True)
        ],
        unmatched=unmatched,
        differences=differences(first, second),
        warnings=distinct([*warnings, *first.campaign.warnings, *second.campaign.warnings]),
    )


def _seen_drift(first: Side, second: Side, cell: CellKey, metric: str) -> float:
    """By how much the bare link under a VPN changed between two runs: that is not the VPN's."""
    # Where the sides name different networks, the bare link is meant to change.
    if cell[0] == BARE_LINK or (first.dimension != "vpn" and first.value != second.value):
        return 0.0
    bare_cell = ("" if first.dimension == "vpn" else BARE_LINK, *cell[1:])
    old, new = (
        (Side(side.campaign, "vpn", BARE_LINK) if side.dimension == "vpn" else side)
        .cells(side.dimension)
        .get(bare_cell, [])
        for side in (first, second)
    )
    shift = shift_between(old, new, metric)
    return max(shift.means) / min(shift.means) - 1 if shift and shift.logarithmic else 0.0


def _not_interleaved(drift: float) -> str:
    return (
        "The two runs were not interleaved, so a change in the machines looks like one in the VPN. "
        f"A change counts only beyond {drift:.0%} (--drift), or beyond the bare link's own. "
        "To judge a smaller one, measure both sides in one run."
    )
