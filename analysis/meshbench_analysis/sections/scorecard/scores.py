"""One column of the scorecard, from a comparison or from the outcomes behind NAT."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from meshbench.model.trial import DIRECT
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.experiments import CellResult, Condition
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import distinct
from meshbench_analysis.render.table import Entry
from meshbench_analysis.sections.nat import entries_by_pair
from meshbench_analysis.sections.recovery import downtime_of, usual_path
from meshbench_analysis.stats.standings import Standing

Cells = Mapping[Row, Sequence[CellResult]]


@dataclass(frozen=True)
class Column:
    """All of its entries are of one planned network. One that took a relay says so."""

    title: str
    short: list[str]  # the lines of a terminal's heading
    unit: str
    condition: Condition
    settings: list[str]  # of the network and the workload
    scores: dict[Row, Entry]

    standing: Standing | None = None

    @property
    def where(self) -> str:
        return "; ".join([self.condition.meaning, *self.settings])


def ranked_scores(standing: Standing, shown: Callable[[float], float] = float) -> dict[Row, Entry]:
    leaders, scores = standing.leaders, {}
    for place in standing.places:
        estimate = place.estimate
        if estimate.value is not None:
            estimate = replace(estimate, value=shown(estimate.value))
        score = replace(Entry.of(estimate, place.cell.anchor), rest=place.cell.trials[0].apart)
        if place in leaders or score.kind:
            score = replace(score, kind="leads" if place in leaders else "none")
        scores[place.row] = score
    return scores


def added_latency(standing: Standing) -> dict[Row, Entry] | None:
    """None where most VPNs cannot be told from the bare link, whose RTT is then no yardstick."""
    bare = standing.bare_link.estimate.value if standing.bare_link else None
    measured = [place for place in standing.vpns if place.estimate.value is not None]
    unclear = [place for place in measured if not place.against_bare_link]
    if bare is None or 2 * len(unclear) >= len(measured):
        return None
    scores = ranked_scores(standing, lambda rtt: rtt - bare)
    if {*unclear} & {*standing.leaders}:  # the best has no figure to mark
        scores = unmarked(scores)
    for place in unclear:
        estimate = Estimate(failed=place.estimate.failed, unavailable="unclear")
        scores[place.row] = Entry("unclear", "", "none", estimate, place.cell.anchor)
    return {place.row: scores[place.row] for place in standing.vpns}


def unmarked(scores: dict[Row, Entry]) -> dict[Row, Entry]:
    return {r: replace(s, kind="") if s.kind == "leads" else s for r, s in scores.items()}


def direct_pairs(cells: Sequence[CellResult]) -> Entry:
    """A pair counts by its usual outcome."""
    entries = list(entries_by_pair(cells).values())
    direct = sum(entry.text == DIRECT for entry in entries)
    connected = sum(entry.kind in ("good", "fair") for entry in entries)
    if (unknown := sum(entry.kind == "unknown" for entry in entries)) == len(entries):
        return Entry(entries[0].text, kind="none", link="#nat")
    under = ", ".join(distinct([f"{connected} connect", f"{unknown} unknown" if unknown else ""]))
    return Entry(f"{direct}/{len(entries)}", under, estimate=Estimate(direct), link="#nat")


def downtime(cells: Sequence[CellResult]) -> Entry:
    entry = downtime_of(cells)
    tally = entry.short.partition(" s ")[2]
    text, under = entry.text.removesuffix(" s"), f"{tally} back" if tally else ""
    path, is_absent = usual_path(cells).trials[0].apart, entry.estimate.value is None
    return replace(entry, text=text, under=under, kind="none" if is_absent else "", rest=path)
