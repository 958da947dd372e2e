"""The few sentences under the scorecard, which say only what the evidence supports."""

from collections.abc import Sequence

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.data.experiments import CellResult
from meshbench_analysis.data.rows import Row, by_name
from meshbench_analysis.data.text import distinct, listed, seconds_text
from meshbench_analysis.data.trials import Observation
from meshbench_analysis.sections.recovery import QUICK_SECONDS
from meshbench_analysis.sections.scorecard.scores import Cells, Column
from meshbench_analysis.stats.pairs import RISK
from meshbench_analysis.stats.standings import Standing, names_of

_MOST_NAMED = 4
_CARRIERS_NAT = "cgnat"


def comparison_sentence(column: Column) -> str:
    if not (standing := column.standing):
        return ""
    said = " ".join(filter(None, [standing.losses, _order(standing)]))
    where = column.where.removeprefix("a clean link" if "clean" in column.title else "").strip("; ")
    return f"{column.title}{f' ({where})' if where else ''}: {said or standing.summary}"


def _order(standing: Standing) -> str:
    """Among the VPNs. What is said of a pair that was not compared is only that."""
    measured = [place for place in standing.measured if place.is_vpn]
    if len(measured) < 2:
        return "" if standing.losses else standing.summary
    open_pairs = list(standing.not_compared(measured))
    compared = [p for p in standing.pairs if {*p} <= {*measured} and not standing.pairs[p].obstacle]
    if not compared:
        return " ".join(open_pairs)
    counts = sorted(place.estimate.starts for pair in compared for place in pair)
    starts = f"{' to '.join(distinct(map(str, (counts[0], counts[-1]))))} starts each"
    behind = sorted(standing.laggards, key=lambda place: by_name(place.row))
    others = [place for place in measured if place not in behind]
    trailing = names_of(behind) if len(behind) <= _MOST_NAMED else f"{len(behind)} VPNs"
    if not behind:
        said = f"In {starts}, the {'other ' if open_pairs else ''}VPNs cannot be told apart."
        return " ".join([*open_pairs, said])
    if len(others) == 1 and standing.leader:
        said = f"{standing.leader.row.title} is ahead of every other VPN, in {starts}."
    elif len(behind) == 1 and all(behind[0] in place.ahead_of for place in others):
        said = f"{trailing} is behind every other VPN, in {starts}."
    else:
        verb = "is" if len(behind) == 1 else "are each"
        said = f"{trailing} {verb} behind at least one VPN, in {starts}."
    if len(others) > 1:
        rest = names_of(others) if len(others) <= _MOST_NAMED else f"the other {len(others)}"
        said += f" No difference is shown {'between' if len(others) == 2 else 'among'} {rest}."
    return " ".join([said, *open_pairs])


def mobile_sentence(nat: Cells, roams: Cells) -> str:
    """Counts, and no order: starts behind a carrier's NAT, and changes of network."""
    mobile = {
        row: own
        for row, cells in nat.items()
        if (own := [t for t in _evidence(cells) if _CARRIERS_NAT in t.nat.split("/")])
    }
    roamed = {row: own for row, cells in roams.items() if (own := _evidence(cells))}
    tests = [each for each in (mobile, roamed) if each]
    rows = [r for r in {*mobile, *roamed} if r.vpn != BARE_LINK and all(r in t for t in tests)]
    if not rows:
        return ""
    rows.sort(key=by_name)
    sound = [row for row in rows if not any(t.is_lost for test in tests for t in test[row])]
    deeds = ["connected behind a carrier's NAT"] if mobile else []
    deeds += ["came back from a change of network"] if roamed else []
    if not sound:
        return f"On a mobile connection: No VPN {listed(deeds)} in every trial."
    fewest = [min(len(test[row]) for row in sound) for test in tests]
    done = listed([f"{deed} ({n} of {n})" for deed, n in zip(deeds, fewest, strict=True)])
    sentences = [f"On a mobile connection: {listed([row.title for row in sound])} always {done}."]
    rate = 1 - RISK ** (1 / min(fewest))
    sentences.append(f"That many trials still allow a true failure rate of {rate:.0%}.")
    if roamed:
        sentences.append(_quickest({row: roamed[row] for row in sound}))
    if others := [row.title for row in rows if row not in sound]:
        sentences.append(f"{listed(others)} failed at least once.")
    return " ".join(sentences)


def _quickest(roamed: dict[Row, list[Observation]]) -> str:
    longest = {row: max(each.metrics["downtime"] for each in own) for row, own in roamed.items()}
    if quick := [row.title for row, seconds in longest.items() if seconds < QUICK_SECONDS]:
        return f"The gap stayed under {QUICK_SECONDS} s with {listed(quick)}."
    return f"The longest gap was {seconds_text(max(longest.values()))}."


def _evidence(cells: Sequence[CellResult]) -> list[Observation]:
    return [trial for cell in cells for trial in cell.trials if trial.counts]
