"""What each profile should do to a round trip, against what it was measured to do."""

import statistics
from collections.abc import Sequence

from meshbench.model.impairment import Impairment
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import BARE_LINK
from meshbench.network.verification import expectation, tolerated_delay_ms, tolerated_losses
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.grid import Row
from meshbench_analysis.profile_words import in_words, is_clean
from meshbench_analysis.report.matrix import Field, Line, Matrix
from meshbench_analysis.text import counted, distinct, one_line, profile_title

_COLUMNS = [
    ("Verdict", ""),
    ("Added RTT", "expected, ms"),
    ("Added RTT", "measured, ms"),
    ("Loss", "expected, %"),
    ("Loss", "measured, %"),
]
_METHOD = (
    "Each check pings the bare link before the profile is used. The figures are for a round trip, "
    "and are medians of the checks. An unsteady link widens what is allowed by its own spread."
)


def unchecked_profiles(campaign: Campaign) -> list[str]:
    used = distinct(each.trial.profile for each in campaign.observations if each.recorded)
    checked = {each.profile for each in campaign.profile_checks}
    return [name for name in used if name not in checked and not is_clean(campaign.profiles[name])]


def impairment_table(campaign: Campaign) -> Matrix:
    lines, notes = [], [_METHOD] * bool(campaign.profile_checks)
    for name, profile in campaign.profiles.items():
        checks = [each for each in campaign.profile_checks if each.profile == name]
        netem = profile.impairment.with_wire(campaign.wires.get(name, 0))
        entries = _checked(netem, checks) if checks else _unchecked(campaign, name)
        words = in_words(profile) + f" ({profile.netem})" * (profile.netem not in ("", name))
        lines.append(Line(Row(profile_title(name)), entries, words))
        found = (one_line(str(each)) for check in checks[:1] for each in check.bottlenecks)
        notes += [f"{profile_title(name)}: {each.replace('>', '→')}" for each in found]
        notes += distinct(each.problem for each in checks)
    return Matrix("The profiles, as verified", "Profile", _COLUMNS, lines, notes=notes)


def _checked(netem: Impairment, checks: Sequence[ProfileCheck]) -> list[Field]:
    first, passed = checks[0], sum(not each.problem for each in checks)
    verdict = Field(
        "passed" if passed == len(checks) else "failed",
        f"{passed} of {counted(len(checks), 'check')} passed",
        kind="" if passed == len(checks) else "crossed",
    )
    probes = max(1, first.probes)
    least, most = tolerated_delay_ms(netem, probes, first.clean_rtt_ms)
    fewest, lost = (100 * n / probes for n in tolerated_losses(netem, probes))
    rtts = [each.measured_rtt_ms for each in checks if each.measured_rtt_ms is not None]
    return [
        verdict,
        Field(f"{first.expected_rtt_ms:.2f}", f"{max(0, least):.2f} to {most:.2f} allowed"),
        _figure(statistics.median(rtts) if rtts else None),
        Field(f"{first.expected_loss_percent:.2f}", f"{fewest:.2f} to {lost:.2f} allowed"),
        _figure(statistics.median(each.measured_loss_percent for each in checks)),
    ]


def _unchecked(campaign: Campaign, profile: str) -> list[Field]:
    """The bare link's own ping trials are then all that there is."""
    expected = expectation(campaign.profiles[profile].impairment)
    clean, impaired = (_bare_ping(campaign, name, "rtt") for name in ("baseline", profile))
    source = "" if impaired is None else "measured by the bare link's ping trials"
    return [
        Field(
            "nothing to check" if is_clean(campaign.profiles[profile]) else "not checked",
            source,
            kind="none",
        ),
        _figure(expected.rtt_ms),
        _figure(None if clean is None or impaired is None else impaired - clean),
        _figure(100 * expected.loss),
        _figure(_bare_ping(campaign, profile, "loss")),
    ]


def _figure(value: float | None) -> Field:
    return Field("no data", kind="none") if value is None else Field(f"{round(value, 2) + 0:.2f}")


def _bare_ping(campaign: Campaign, profile: str, metric: str) -> float | None:
    values = [
        each.metrics[metric]
        for each in campaign.observations
        if (each.trial.vpn, each.trial.profile, each.trial.workload) == (BARE_LINK, profile, "ping")
        and metric in each.metrics
    ]
    return statistics.fmean(values) if values else None
