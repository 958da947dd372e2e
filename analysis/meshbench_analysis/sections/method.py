"""How each run was measured, with what its profiles should do and what they did."""

import statistics
from collections.abc import Iterator, Sequence

from meshbench.model.impairment import Impairment
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import BARE_LINK
from meshbench.network.verification import expectation, tolerated_delay_ms, tolerated_losses
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.data.profile_words import in_words, is_clean
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import counted, distinct, one_line, profile_title
from meshbench_analysis.data.trials import grouped
from meshbench_analysis.render.page import Section, Template
from meshbench_analysis.render.table import NO_DATA, Entry, Heading, Table
from meshbench_analysis.sections.citation import repeating_command
from meshbench_analysis.stats.conclusions import Conclusions
from meshbench_analysis.stats.pairs import SMALLEST_DIFFERENCE

_COLUMNS = [
    Heading("Verdict"),
    Heading("Added RTT", "expected, ms"),
    Heading("Added RTT", "measured, ms"),
    Heading("Loss", "expected, %"),
    Heading("Loss", "measured, %"),
]
_METHOD = (
    "Each check pings the bare link before the profile is used. The figures are for a round trip, "
    "and are medians of the checks. An unsteady link widens what is allowed by its own spread."
)


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    runs = [(c, repeating_command(c), _alike_hosts(c), _profiles(c)) for c in analysis.campaigns]
    data = {"runs": runs, "smallest_difference": SMALLEST_DIFFERENCE}
    yield Section("method", "How this was measured", [Template("method.html", data)])


def _alike_hosts(campaign: Campaign) -> list[tuple[list[str], dict[str, str]]]:
    names = grouped(campaign.hosts, lambda name: tuple(campaign.hosts[name].items()))
    return [(alike, dict(host)) for host, alike in names.items()]


def unchecked_profiles(campaign: Campaign) -> list[str]:
    used = distinct(trial.trial.profile for trial in campaign.observations if trial.recorded)
    checked = {check.profile for check in campaign.profile_checks}
    return [name for name in used if name not in checked and not is_clean(campaign.profiles[name])]


def _profiles(campaign: Campaign) -> Table:
    rows, entries, notes = [], [], [_METHOD] if campaign.profile_checks else []
    for name, profile in campaign.profiles.items():
        checks = [check for check in campaign.profile_checks if check.profile == name]
        netem = profile.impairment.with_wire(campaign.wires.get(name, 0))
        entries.append(_checked(netem, checks) if checks else _unchecked(campaign, name))
        words = in_words(profile) + (
            f" ({profile.netem})" if profile.netem not in ("", name) else ""
        )
        rows.append(Row(profile_title(name), under=words))
        found = (one_line(str(each)) for check in checks[:1] for each in check.bottlenecks)
        notes += [f"{profile_title(name)}: {each.replace('>', '→')}" for each in found]
        notes += distinct(check.problem for check in checks)
    return Table("The profiles, as verified", _COLUMNS, rows, entries, "", ["Profile"], notes)


def _checked(netem: Impairment, checks: Sequence[ProfileCheck]) -> list[Entry]:
    first, passed = checks[0], sum(not check.problem for check in checks)
    tally = f"{passed} of {counted(len(checks), 'check')} passed"
    verdict = Entry("passed", tally) if passed == len(checks) else Entry("failed", tally, "crossed")
    probes = max(1, first.probes)
    least, most = tolerated_delay_ms(netem, probes, first.clean_rtt_ms)
    fewest, lost = (100 * n / probes for n in tolerated_losses(netem, probes))
    rtts = [check.measured_rtt_ms for check in checks if check.measured_rtt_ms is not None]
    return [
        verdict,
        Entry(f"{first.expected_rtt_ms:.2f}", f"{max(0, least):.2f} to {most:.2f} allowed"),
        _figure(statistics.median(rtts) if rtts else None),
        Entry(f"{first.expected_loss_percent:.2f}", f"{fewest:.2f} to {lost:.2f} allowed"),
        _figure(statistics.median(check.measured_loss_percent for check in checks)),
    ]


def _unchecked(campaign: Campaign, profile: str) -> list[Entry]:
    """The bare link's own ping trials are then all that there is."""
    expected = expectation(campaign.profiles[profile].impairment)
    clean, impaired = (_bare_ping(campaign, name, "rtt") for name in ("baseline", profile))
    source = "" if impaired is None else "measured by the bare link's ping trials"
    verdict = "nothing to check" if is_clean(campaign.profiles[profile]) else "not checked"
    return [
        Entry(verdict, source, "none"),
        _figure(expected.rtt_ms),
        _figure(None if clean is None or impaired is None else impaired - clean),
        _figure(100 * expected.loss),
        _figure(_bare_ping(campaign, profile, "loss")),
    ]


def _figure(value: float | None) -> Entry:
    return NO_DATA if value is None else Entry(f"{round(value, 2) + 0:.2f}")


def _bare_ping(campaign: Campaign, profile: str, metric: str) -> float | None:
    values = [
        each.metrics[metric]
        for each in campaign.observations
        if (each.trial.vpn, each.trial.profile, each.trial.workload) == (BARE_LINK, profile, "ping")
        and metric in each.metrics
    ]
    return statistics.fmean(values) if values else None
