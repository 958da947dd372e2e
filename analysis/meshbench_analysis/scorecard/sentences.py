"""The few sentences under the scorecard, which say only what the evidence supports."""

from collections.abc import Sequence

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.campaign import Observation
from meshbench_analysis.evidence.verdicts import RISK
from meshbench_analysis.experiments import CellResult, by_name
from meshbench_analysis.grid import Row
from meshbench_analysis.scorecard.scores import Cells, Column, laggards, leaders
from meshbench_analysis.standings import Ranked, Standing
from meshbench_analysis.studies.recovery import QUICK_SECONDS
from meshbench_analysis.text import distinct, listed, seconds_text

_MOST_NAMED = 4
_CARRIERS_NAT = "cgnat"


def comparison_sentence(column: Column) -> str:
    if not (standing := column.standing):
        return ""
    said = " ".join(filter(None, [standing.losses, _order(standing)]))
    where = (
        column.where.removeprefix("a clean link").strip("; ")
        if "clean" in column.title
        else column.where
    )
    return f"{column.title}{f' ({where})' * bool(where)}: {said or standing.summary}"


def _order(standing: Standing) -> str:
    measured = [each for each in standing.vpns if each.estimate.n]
    if len(measured) < 2:
        return "" if standing.losses else standing.summary
    if standing.lacks_starts:
        return "There were too few starts to compare the VPNs: one gives a value, but no order."
    counts = sorted(each.estimate.starts for each in measured)
    starts = f"{' to '.join(distinct(map(str, (counts[0], counts[-1]))))} starts each"
    ahead, behind = leaders(standing), laggards(standing)
    if not behind:
        return f"In {starts}, the VPNs cannot be told apart."
    if len(behind) + 1 == len(measured) and standing.leader:
        return f"{standing.leader.row.title} is ahead of every other VPN, in {starts}."
    trailing = _names(behind) if len(behind) <= _MOST_NAMED else f"{len(behind)} VPNs"
    verb = "is" if len(behind) == 1 else "are each"
    others = [each for each in measured if each not in behind]
    rest = f"No difference is shown among the other {len(others)}."
    if len(behind) == 1 and all(behind[0] in each.ahead_of for each in others):
        return f"{trailing} is behind every other VPN, in {starts}. {rest}"
    if len(ahead) > _MOST_NAMED >= len(behind):
        return f"{trailing} {verb} behind at least one VPN, in {starts}. {rest}"
    words = f"No VPN is shown to beat {_names(ahead, 'or')}. " * bool(ahead)
    words += f"{trailing} {verb} behind at least one VPN, in {starts}."
    return words + " The rest are not shown to differ." * (len(ahead) + len(behind) < len(measured))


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
    sound = [r for r in sorted(rows, key=by_name) if all(e.went_well for t in tests for e in t[r])]
    deeds = ["connected behind a carrier's NAT"] * bool(mobile)
    deeds += ["came back from a change of network"] * bool(roamed)
    if not sound:
        return f"On a mobile connection: No VPN {listed(deeds)} in every trial."
    fewest = [min(len(test[row]) for row in sound) for test in tests]
    done = listed([f"{deed} ({n} of {n})" for deed, n in zip(deeds, fewest, strict=True)])
    sentences = [f"On a mobile connection: {listed([row.title for row in sound])} always {done}."]
    rate = 1 - RISK ** (1 / min(fewest))
    sentences.append(f"That many trials still allow a true failure rate of {rate:.0%}.")
    if roamed:
        sentences.append(_quickest({row: roamed[row] for row in sound}))
    if others := [row.title for row in sorted(rows, key=by_name) if row not in sound]:
        sentences.append(f"{listed(others)} failed at least once.")
    return " ".join(sentences)


def _quickest(roamed: dict[Row, list[Observation]]) -> str:
    longest = {row: max(each.metrics["downtime"] for each in own) for row, own in roamed.items()}
    if quick := [row.title for row, seconds in longest.items() if seconds < QUICK_SECONDS]:
        return f"The gap stayed under {QUICK_SECONDS} s with {listed(quick)}."
    return f"The longest gap was {seconds_text(max(longest.values()))}."


def _evidence(cells: Sequence[CellResult]) -> list[Observation]:
    return [trial for cell in cells for trial in cell.trials if trial.is_evidence]


def _names(places: Sequence[Ranked], last: str = "and") -> str:
    titles = [each.row.title for each in sorted(places, key=lambda each: by_name(each.row))]
    return f" {last} ".join(filter(None, [", ".join(titles[:-1]), *titles[-1:]]))
