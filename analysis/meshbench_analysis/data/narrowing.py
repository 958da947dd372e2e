"""Narrows a report to chosen VPNs and metrics."""

from collections.abc import Sequence
from dataclasses import replace

from meshbench.model.names import resolve_name
from meshbench.model.trial import BARE_LINK
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.text import distinct


def only_vpns(campaigns: Sequence[Campaign], names: Sequence[str]) -> list[Campaign]:
    """A module's name takes all its settings. The bare link stays, as the reference."""
    if not names:
        return list(campaigns)
    known = distinct(
        name for each in campaigns for vpn, info in each.vpns.items() for name in (vpn, info.module)
    )
    wanted = {BARE_LINK, *(resolve_name("VPN of this run", name, known) for name in names)}
    narrowed = []
    for campaign in campaigns:
        vpns = {vpn: info for vpn, info in campaign.vpns.items() if wanted & {vpn, info.module}}
        if trials := [trial for trial in campaign.observations if trial.trial.vpn in vpns]:
            narrowed.append(replace(campaign, vpns=vpns, observations=trials))
    return narrowed


def only_metrics(analysis: Analysis, names: Sequence[str]) -> Analysis:
    """After the analysis, whose caveats rest on all metrics."""
    if not names:
        return analysis
    known = distinct(metric for experiment in analysis.experiments for metric in experiment.metrics)
    wanted = distinct(resolve_name("metric of this run", name, known) for name in names)
    experiments = [
        replace(experiment, metrics=own, headline=own[0])
        for experiment in analysis.experiments
        if (own := [metric for metric in experiment.metrics if metric in wanted])
    ]
    workloads = [experiment.workload for experiment in experiments]
    samples, summary = (
        table[table["metric"].isin([*wanted, ""]) & table["workload"].isin(workloads)]
        for table in (analysis.samples, analysis.summary)
    )
    return replace(analysis, experiments=experiments, samples=samples, summary=summary)
