"""One column of the scorecard, from a comparison or from the outcomes behind NAT."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from meshbench.model.trial import DIRECT
from meshbench_analysis.experiments import CellResult
from meshbench_analysis.grid import Row
from meshbench_analysis.standings import Ranked, Standing
from meshbench_analysis.studies.recovery import downtime_of
from meshbench_analysis.studies.traversal import entry_of
from meshbench_analysis.text import distinct, number

Cells = Mapping[Row, Sequence[CellResult]]


@dataclass(frozen=True)
class Score:
    text: str
    anchor: str = ""  # of its trials, where those are one cell
    under: str = ""
    value: float | None = None
    leads: bool = False
    marked: bool = False
    failed: int = 0  # trials


@dataclass(frozen=True)
class Column:
    title: str
    short: list[str]  # the lines of a terminal's heading
    unit: str
    where: str  # the network, in plain words
    scores: dict[Row, Score]
    section: str  # of the page
    profile: str
    standing: Standing | None = None


def leaders(standing: Standing) -> list[Ranked]:
    """The VPNs that are ahead of some other, and behind none."""
    behind = laggards(standing)
    return [e for e in standing.vpns if e not in behind and any(o.is_vpn for o in e.ahead_of)]


def laggards(standing: Standing) -> list[Ranked]:
    beaten = {other for each in standing.vpns for other in each.ahead_of}
    return [each for each in standing.vpns if each in beaten]


def ranked_scores(standing: Standing, shown: Callable[[float], float] = float) -> dict[Row, Score]:
    leading, scores = leaders(standing), {}
    for place in standing.places:
        estimate = place.estimate
        if estimate.value is None:
            statuses = distinct(each.outcome.status for each in place.cell.trials)
            is_alike = estimate.absence == "failed" and len(statuses) == 1
            score = Score(statuses[0] if is_alike else estimate.absence)
        else:
            value = shown(estimate.value)
            score = Score(
                number(value), value=value, leads=place in leading, marked=estimate.marked
            )
        scores[place.row] = replace(score, anchor=place.cell.anchor, failed=estimate.failed)
    return scores


def added_latency(standing: Standing) -> dict[Row, Score] | None:
    """None where most VPNs cannot be told from the bare link, whose RTT is then no yardstick."""
    bare = standing.bare_link.estimate.value if standing.bare_link else None
    measured = [each for each in standing.vpns if each.estimate.n]
    unclear = [each for each in measured if not each.against_bare_link]
    if bare is None or 2 * len(unclear) >= len(measured):
        return None
    scores = ranked_scores(standing, lambda rtt: rtt - bare)
    for each in unclear:
        scores[each.row] = replace(scores[each.row], text="unclear", value=None, leads=False)
    return {each.row: scores[each.row] for each in standing.vpns}


def direct_pairs(cells: Cells) -> dict[Row, Score]:
    """A pair counts by its usual outcome."""
    scores = {}
    for row, own in cells.items():
        pairs: dict[frozenset[str], list[CellResult]] = {}
        for cell in own:
            pairs.setdefault(frozenset(cell.trials[0].nat.split("/")), []).append(cell)
        tiles = [entry_of(each) for each in pairs.values()]
        direct = sum(tile.word == DIRECT for tile in tiles)
        connected = sum(tile.grade in ("good", "fair") for tile in tiles)
        unknown = sum(tile.grade == "unknown" for tile in tiles)
        under = f"{connected} connect" + f", {unknown} unknown" * bool(unknown)
        is_unknown = unknown == len(tiles)
        score = Score(f"{direct}/{len(tiles)}", under=under, value=direct)
        scores[row] = Score(tiles[0].word) if is_unknown else score
    return scores


def downtimes(cells: Cells) -> dict[Row, Score]:
    tiles = {row: downtime_of(own) for row, own in cells.items()}
    return {
        row: Score(
            tile.word.removesuffix(" s"),
            tile.anchor,
            under=f"{tile.tally} back" * bool(tile.tally),
            value=tile.seconds,
            failed=sum(not trial.ok for cell in cells[row] for trial in cell.trials),
        )
        for row, tile in tiles.items()
    }
