"""The words that the page opens with."""

from collections import Counter
from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.conclusions import Conclusions
from meshbench_analysis.experiments import Analysis, Condition
from meshbench_analysis.findings import Rule
from meshbench_analysis.grid import Row
from meshbench_analysis.standings import Standing
from meshbench_analysis.text import counted, distinct, listed, profile_title


@dataclass(frozen=True)
class Answer:
    headline: str
    summary: str
    wins: list[tuple[Row, int]]
    boards: list[tuple[Condition, list[Standing]]]
    caveats: list[str]


def answer(analysis: Analysis, conclusions: Conclusions) -> Answer:
    standings = conclusions.standings
    compared = [each for each in standings if each.judgements]
    wins = Counter(each.leader.row for each in compared if each.leader).most_common()
    conditions = sorted({each.condition for each in standings}, key=lambda each: each.place)
    tables = conclusions.overviews
    is_ranking = bool(standings) or not tables
    return Answer(
        headline=_headline(standings, compared, wins) if is_ranking else tables[0].title,
        summary=_summary(standings, compared) if is_ranking else "",
        wins=wins,
        boards=[(one, [each for each in standings if each.condition == one]) for one in conditions],
        caveats=_caveats(analysis),
    )


def _headline(every: list[Standing], compared: list[Standing], wins: list[tuple[Row, int]]) -> str:
    if wins:
        leaders = [row.title for row, count in wins if count == wins[0][1]]
        verb = "is" if len(leaders) == 1 else "are each"
        total = counted(len(compared), "comparison")
        return f"{listed(leaders)} {verb} ahead of the other VPNs in {wins[0][1]} of {total}"
    measured = [place for each in every for place in each.measured]
    vpns = distinct(place.row.title for place in measured if place.is_vpn)
    if not vpns:
        return "Only the bare link has results" if measured else "No trial gave a value"
    if len(vpns) == 1:
        return f"{vpns[0]} against the bare link"
    if not compared:
        return "Too few starts to say which VPN is ahead"
    if any(o.is_vpn for each in compared for place in each.vpns for o in place.ahead_of):
        return "Some VPNs differ, but none is ahead of all the others"
    return "The VPNs cannot be told apart"


def _summary(every: list[Standing], compared: list[Standing]) -> str:
    sentences = ["A comparison is one measure under one profile."]
    if compared:
        different = sum(bool(each.differences) for each in compared)
        sentences.append(f"The evidence shows a difference in {different} of {len(compared)}.")
    if unranked := sum(each.lacks_starts for each in every):
        sentences.append(
            f"For {counted(unranked, 'measure')}, the VPNs were started too few times to compare: "
            "one start gives a value, but no order."
        )
    return " ".join(sentences)


def _caveats(analysis: Analysis) -> list[str]:
    cells = [cell for each in analysis.ranked for cell in each.cells.values()]
    counts = [len({trial.start for trial in cell.trials if trial.ok}) for cell in cells]
    few = sum(0 < count < STARTS_FOR_INTERVAL for count in counts)
    bound = sum(any(each.rule is Rule.CPU_BOUND for each in cell.findings) for cell in cells)
    caveats = []
    if any(p.netem for c in analysis.campaigns if c.impairs_batches for p in c.profiles.values()):
        trials = (trial for each in analysis.campaigns for trial in each.observations)
        mixed = any(each.parameters.get("impair") == "packets" for each in trials)
        caveats.append(
            f"{'Under impair=batches, loss' if mixed else 'Loss'} and delay were drawn once for "
            "each offload batch, not for each packet. That favours the bare link and any VPN that "
            "sends batches, and can decide the ranking."
        )
    if few:
        caveats.append(
            f"{few} of {counted(len(cells), 'cell')} have fewer than six starts with a value, too "
            "few for a 95% interval. They show the range of their trials instead."
        )
    if bound:
        caveats.append(
            "The hosts share one machine's cores, and those were saturated in "
            f"{counted(bound, 'cell')}. There the result measures CPU cost, not line rate."
        )
    if jittery := distinct(name for each in analysis.campaigns for name in _jittery(each)):
        caveats.append(
            f"Under {listed(jittery)}, jitter exceeds delay. CUBIC's throughput then depends on "
            "the path's minimum RTT, so a slower VPN can score higher: compare ping's rtt_min."
        )
    if len(analysis.campaigns) > 1:
        caveats.append(
            "Runs stand side by side and are never pooled. They were not interleaved, so a "
            "difference between two runs can come from the machines."
        )
    for campaign in analysis.campaigns:
        prefix = f"{campaign.name}: " if len(analysis.campaigns) > 1 else ""
        caveats += [prefix + warning for warning in campaign.warnings]
    return caveats


def _jittery(campaign: Campaign) -> list[str]:
    netems = {name: profile.impairment for name, profile in campaign.profiles.items()}
    return [profile_title(name) for name, each in netems.items() if each.jitter_ms > each.delay_ms]
