"""What each profile should do to a round trip, against what it was measured to do."""

import re
import statistics
from dataclasses import dataclass

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.text import counted, one_line

_TIME = r"(\d+(?:\.\d+)?)([a-z]*)(?![\d.]*%)"
_DELAY = re.compile(rf"\b(?:delay|latency) +{_TIME}(?: +{_TIME})?")
_LOSS = re.compile(r"\bloss +(?:random +)?(\d+(?:\.\d+)?)")
_MILLISECONDS = {"s": 1e3, "sec": 1e3, "secs": 1e3, "ms": 1.0, "msec": 1.0, "msecs": 1.0}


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


def delay_and_jitter(netem: str) -> tuple[float, float]:
    """In milliseconds. A time without a unit is in microseconds, as for tc."""
    match = _DELAY.search(netem.lower())
    if match is None:
        return 0.0, 0.0
    delay, jitter = (float(match[i] or 0) * _MILLISECONDS.get(match[i + 1], 1e-3) for i in (1, 3))
    return delay, jitter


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
    netem = campaign.profiles[profile]
    delay, jitter = delay_and_jitter(netem)
    # Jitter is uniform, and netem clips a negative delay to zero.
    one_way = (delay + jitter) ** 2 / (4 * jitter) if jitter > delay else delay
    loss = float(match[1]) / 100 if (match := _LOSS.search(netem)) else 0.0
    clean, impaired = (_bare_ping(campaign, name, "rtt") for name in ("baseline", profile))
    return ImpairmentRow(
        profile,
        "not measured" if impaired is None else "the bare link's ping trials",
        2 * one_way,
        None if clean is None or impaired is None else impaired - clean,
        100 * (1 - (1 - loss) ** 2),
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
