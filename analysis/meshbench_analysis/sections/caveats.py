"""What a reader has to know before quoting any result."""

from collections.abc import Iterator

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.findings import EXPLANATIONS, Rule
from meshbench_analysis.data.text import counted, distinct, listed, profile_title
from meshbench_analysis.render.page import Section, Template
from meshbench_analysis.sections.method import unchecked_profiles
from meshbench_analysis.stats.conclusions import Conclusions


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    marks = [
        (experiment, row, condition, cell, finding)
        for experiment, row, condition, cell in analysis.cells
        for finding in cell.findings
        if any(trial.ok for trial in cell.trials)
    ]
    by_rule = {rule: own for rule in Rule if (own := [m for m in marks if m[-1].rule is rule])}
    if by_rule or caveats_of(analysis):
        data = {"marks": by_rule, "explanations": EXPLANATIONS}
        yield Section("caveats", "Caveats", [Template("caveats.html", data)])


def caveats_of(analysis: Analysis) -> list[str]:
    cells = [cell for each in analysis.ranked for cell in each.cells.values()]
    counts = [len({t.start for t in cell.trials if t.ok and t.counts}) for cell in cells]
    few = sum(0 < count < STARTS_FOR_INTERVAL for count in counts)
    bound = sum(any(finding.rule is Rule.CPU_BOUND for finding in cell.findings) for cell in cells)
    caveats = []
    if any(p.netem for c in analysis.campaigns if c.impairs_batches for p in c.profiles.values()):
        trials = (trial for campaign in analysis.campaigns for trial in campaign.observations)
        mixed = any(trial.parameters.get("impair") == "packets" for trial in trials)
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
    if len(analysis.campaigns) > 1:
        caveats.append(
            "Runs stand side by side and are never pooled. They were not interleaved, so a "
            "difference between two runs can come from the machines."
        )
    for campaign in analysis.campaigns:
        prefix = f"{campaign.name}: " if len(analysis.campaigns) > 1 else ""
        if unchecked := [profile_title(name) for name in unchecked_profiles(campaign)]:
            caveats.append(
                f"{prefix}No check shows that {listed(unchecked)} did to the link what was asked."
            )
        caveats += [prefix + each for each in (*method_caveats(campaign), *campaign.warnings)]
    return caveats


def method_caveats(campaign: Campaign) -> list[str]:
    trials, caveats = campaign.observations, []
    if any(trial.includes_ramp for trial in trials):
        caveats.append(
            "Rates include the ramp at the start of each transfer. On a long or lossy path, they "
            "are not what the link sustains."
        )
    if profiles := distinct(profile_title(e.trial.profile) for e in trials if e.lacks_wire):
        caveats.append(
            f"Under {listed(profiles)}, this lab let packets through with no delay at all, so a "
            "slower VPN can score higher. Measure again, since the lab now has a wire."
        )
    return caveats
