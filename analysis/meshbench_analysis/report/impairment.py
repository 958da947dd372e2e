"""What each profile should do to a round trip, against what it was measured to do."""

import statistics
from dataclasses import dataclass

from meshbench.model.trial import BARE_LINK
from meshbench.network.verification import expectation
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.text import counted, one_line


@dataclass(frozen=True)
class ImpairmentRow:
    profile: str
    method: str
    expected_rtt: float | None = None
    measured_rtt: float | None = None
    expected_loss: float | None = None
    measured_loss: float | None = None
    problem: str = ""
    bottlenecks: tuple[str, ...] = ()


def impairment_checks(campaign: Campaign) -> list[ImpairmentRow]:
    return [check for profile in campaign.profiles for check in _checks(campaign, profile)]


def _checks(campaign: Campaign, profile: str) -> list[ImpairmentRow]:
    if not campaign.native:
        return [_from_pings(campaign, profile)]
    checks = [
        ImpairmentRow(
            profile,
            f"{counted(check.probes, 'probe')} {check.source}→{check.target} through the "
            f"{check.backend}, before repeat {check.repeat}",
            check.expected_rtt_ms,
            check.measured_rtt_ms,
            check.expected_loss_percent,
            check.measured_loss_percent,
            check.problem,
            tuple(one_line(str(each)).replace(">", "→") for each in check.bottlenecks),
        )
        for check in campaign.profile_checks
        if check.profile == profile
    ]
    return checks or [ImpairmentRow(profile, "not measured")]


def _from_pings(campaign: Campaign, profile: str) -> ImpairmentRow:
    """The thesis's harness did not check its profiles, but it did ping the bare link."""
    expected = expectation(campaign.profiles[profile].impairment)
    clean, impaired = (_bare_ping(campaign, name, "rtt") for name in ("baseline", profile))
    return ImpairmentRow(
        profile,
        "not measured" if impaired is None else "the bare link's ping trials",
        expected.rtt_ms,
        None if clean is None or impaired is None else impaired - clean,
        100 * expected.loss,
        _bare_ping(campaign, profile, "loss"),
    )


def _bare_ping(campaign: Campaign, profile: str, metric: str) -> float | None:
    values = [
        each.metrics[metric]
        for each in campaign.observations
        if (each.trial.vpn, each.trial.profile, each.trial.workload) == (BARE_LINK, profile, "ping")
        and metric in each.metrics
    ]
    return statistics.fmean(values) if values else None
