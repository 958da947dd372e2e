"""`meshbench compare`: two runs, or two variants within one, cell by cell."""

from collections.abc import Sequence
from dataclasses import dataclass

from meshbench.errors import BadInputError
from meshbench.metrics import METRICS
from meshbench.names import resolve_name
from meshbench.results.trial import Cell
from meshbench_analysis.compare.sides import Side, read_sides
from meshbench_analysis.compare.surroundings import differences
from meshbench_analysis.compare.verdicts import Judgement, Pair, Verdict, judge_pairs
from meshbench_analysis.findings import headline_metric
from meshbench_analysis.text import distinct

_NOT_INTERLEAVED = (
    "The two runs were not interleaved, so a change in the machines looks like one in the VPN. "
    "If the bare link has changed too, measure both sides in one run."
)


@dataclass(frozen=True)
class Comparison:
    before: Side
    after: Side
    threshold: float
    judgements: list[Judgement]
    unmatched: list[tuple[Cell, str]]  # with the side that has it
    differences: list[tuple[str, str, str]]
    warnings: list[str]

    @property
    def has_regression(self) -> bool:
        return any(each.verdict is Verdict.WORSE for each in self.judgements)


def compare(
    before: str, after: str, threshold: float = 0.05, metrics: Sequence[str] = ()
) -> Comparison:
    """Each side is RUN or RUN@NAME. With no `metrics`, each cell's is the one that ranks it."""
    ranked = [name for name, metric in METRICS.items() if metric.better]
    chosen = distinct(resolve_name("metric", name, ranked) for name in metrics)
    first, second = read_sides(before, after)
    old, new = first.cells(first.dimension), second.cells(first.dimension)
    pairs = []
    for cell in sorted(old.keys() & new.keys()):
        measured = distinct(name for each in (*old[cell], *new[cell]) for name in each.metrics)
        wanted = [name for name in chosen if name in measured or not measured]
        for metric in wanted if chosen else [headline_metric(cell[3], measured)]:
            pairs.append(Pair(cell, metric, old[cell], new[cell]))
    if not pairs:
        raise BadInputError(
            f"{first.title} and {second.title} have no cell {'with that metric ' * bool(chosen)}"
            "in common. Measure both with the same VPNs, profiles and workloads, or name what "
            "differs as RUN@NAME."
        )
    unmatched = [(cell, "before") for cell in sorted(old.keys() - new.keys())]
    unmatched += [(cell, "after") for cell in sorted(new.keys() - old.keys())]
    warnings = [] if first.campaign is second.campaign else [_NOT_INTERLEAVED]
    return Comparison(
        before=first,
        after=second,
        threshold=threshold,
        judgements=judge_pairs(pairs, threshold),
        unmatched=unmatched,
        differences=differences(first, second),
        warnings=distinct([*warnings, *first.campaign.warnings, *second.campaign.warnings]),
    )
