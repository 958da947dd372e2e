"""The chapter's quantities, each by the thesis's own rule and by the sound one."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from meshbench.model.trial import BARE_LINK, DEFAULT_TUNING
from meshbench_analysis import tidy
from meshbench_analysis.campaign import Campaign, Observation
from meshbench_analysis.findings import Finding, find, grouped
from meshbench_analysis.grid import Row, rank_key, vpn_colours
from meshbench_analysis.readers.thesis import reader as thesis
from meshbench_analysis.readers.thesis.layout import PROFILES
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.text import distinct, profile_title

BASELINE, LOW, MEDIUM, HIGH = PROFILES
TUNINGS = (DEFAULT_TUNING, "tailscale-style", "reorder-only")


@dataclass(frozen=True)
class Quantity:
    title: str
    unit: str
    workload: str
    metric: str
    lower_first: bool = False

    def __str__(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


TCP = Quantity("TCP throughput", "Mbit/s", "tcp", "throughput_forward")
RETRANSMITS = Quantity("TCP retransmits", "", "tcp", "retransmits", True)
RETRANSMIT_RATE = Quantity("TCP retransmit rate", "%", "tcp", "retransmit_rate", True)
SEND_WINDOW = Quantity("Largest send window", "KiB", "tcp", "max_send_window")
CWND = Quantity("Largest congestion window", "KiB", "tcp", "max_cwnd")
CLIENT_CPU = Quantity("iperf3's CPU on the client", "%", "tcp", "client_cpu")
SERVER_CPU = Quantity("iperf3's CPU on the server", "%", "tcp", "server_cpu")
PARALLEL = Quantity("Parallel TCP throughput", "Mbit/s", "parallel", "throughput_forward")
RTT = Quantity("Mean ping RTT", "ms", "ping", "rtt", True)
MAX_RTT = Quantity("Maximum ping RTT", "ms", "ping", "rtt_max", True)
JITTER = Quantity("Ping jitter", "ms", "ping", "jitter", True)
UDP = Quantity("UDP receiver throughput", "Mbit/s", "udp", "throughput_forward")
UDP_LOSS = Quantity("UDP loss", "%", "udp", "loss", True)
QUIC = Quantity("QUIC bandwidth", "Mbit/s", "quic", "throughput")
RIST = Quantity("RIST quality", "%", "rist", "quality")
NIX = Quantity("Nix download time", "s", "nix-cache", "download_time", True)
REBOOT = Quantity("Reconnection time after a reboot", "s", "reboot", "reconnect_time", True)
RESTART = Quantity("Reconnection time after a restart", "s", "reconnect", "reconnect_time", True)


@dataclass(frozen=True)
class Value:
    """One number of the chapter."""

    subject: str  # the VPN and the conditions
    quantity: str
    published: float | None = None  # by the thesis's rule
    cleaned: float | None = None  # the same rule, on the trials that count
    sound: float | None = None  # the median of those, as in the report
    n: int = 0
    failed: int = 0
    unavailable: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def estimate(self) -> Estimate:
        return Estimate(
            self.published,
            n=self.n,
            failed=self.failed,
            marked=bool(self.findings),
            unavailable=self.unavailable,
        )

    def over(
        self, other: "Value", quantity: str, shown: Callable[[float], float] = float
    ) -> "Value":
        """The ratio of the unrounded values. It inherits the findings of both."""

        def ratio(top: float | None, bottom: float | None) -> float | None:
            return None if top is None or not bottom else shown(top / bottom)

        origin = other.quantity if other.subject == self.subject else other.subject
        inherited = [
            replace(each, detail=f"{origin}: {each.detail}")
            for each in other.findings
            if each not in self.findings
        ]
        absent = [each for each in (self, other) if each.published is None]
        reasons = [each.unavailable for each in absent] + ["a division by 0"] * (
            other.published == 0
        )
        return Value(
            self.subject,
            quantity,
            ratio(self.published, other.published),
            ratio(self.cleaned, other.cleaned),
            ratio(self.sound, other.sound),
            n=min(self.n, other.n),
            failed=min((each.failed for each in absent), default=0),
            unavailable="; ".join(distinct(reasons)),
            findings=(*self.findings, *inherited),
        )


class Measurements:
    """The trials of one run under one tuning, with one variant of each workload."""

    def __init__(self, campaign: Campaign, tuning: str) -> None:
        self.campaign, self.tuning = campaign, tuning
        tuned = [each for each in campaign.observations if each.trial.tuning == tuning]
        self.variants = {
            workload: _most_like_the_thesis(workload, trials)
            for workload, trials in grouped(tuned, lambda each: each.trial.workload).items()
        }
        chosen = [
            each for each in tuned if each.trial.variant == self.variants[each.trial.workload]
        ]
        self._trials = grouped(
            chosen, lambda each: (each.trial.vpn, each.trial.profile, each.trial.workload)
        )
        self._findings = find(campaign)
        self._recorded = tidy.recorded_table(chosen)
        self._rows = self._recorded.groupby(["vpn", "profile", "workload", "metric"]).indices

    def trials(self, vpn: str, profile: str, workload: str) -> list[Observation]:
        return self._trials.get((vpn, profile, workload), [])

    def value(self, subject: str, quantity: Quantity, vpn: str, profile: str, host: str) -> Value:
        trials = self.trials(vpn, profile, quantity.workload)
        rows = self._recorded.iloc[
            self._rows.get((vpn, profile, quantity.workload, quantity.metric), [])
        ]
        if host:
            trials = [each for each in trials if each.trial.source == host]
            rows = rows[rows["source"] == host]
        if not trials:
            return Value(subject, str(quantity))
        valid = [each for each in trials if each.ok]
        sound = [
            each.metrics.get(quantity.metric, each.as_recorded[quantity.metric])
            for each in valid
            if quantity.metric in each.as_recorded
        ]
        reasons = [each.unavailable.get(quantity.metric, "not recorded") for each in valid]
        return Value(
            subject,
            str(quantity),
            published=_mean(rows["value"]),
            cleaned=_mean(rows["value"][rows["ok"]]),
            sound=statistics.median(sound) if sound else None,
            n=len(rows),
            failed=len(trials) - len(valid),
            unavailable="" if len(rows) else "; ".join(distinct(reasons)),
            findings=tuple(self._findings[trials[0].trial.cell]),
        )


class Chapter:
    """The main run, as the default tuning, and the tuned runs by name."""

    def __init__(self, runs: Mapping[str, Measurements]) -> None:
        self.runs = runs
        self.main = runs[DEFAULT_TUNING]
        self.vpns = list(self.main.campaign.vpns)
        self.profiles = distinct([*PROFILES, *self.main.campaign.profiles])
        self.tunings = distinct([*TUNINGS, *runs])
        self._colours = vpn_colours(self.vpns)

    def row(self, vpn: str) -> Row:
        info = self.main.campaign.vpns.get(vpn)
        title = info.title if info and vpn != BARE_LINK else thesis.TITLES[vpn]
        return Row(title, self._colours[vpn], vpn)

    def value(
        self,
        quantity: Quantity,
        vpn: str,
        profile: str = BASELINE,
        tuning: str = DEFAULT_TUNING,
        host: str = "",
    ) -> Value:
        parts = [self.row(vpn).title, profile_title(profile), host and f"from {host}"]
        subject = ", ".join(distinct([*parts, tuning * (tuning != DEFAULT_TUNING)]))
        if tuning not in self.runs:
            return Value(subject, str(quantity))
        return self.runs[tuning].value(subject, quantity, vpn, profile, host)

    def ranked(self, quantity: Quantity, profile: str = BASELINE) -> list[str]:
        """Best first under `profile`. The other profiles decide among those without a value."""

        def values(vpn: str) -> list[Value]:
            return [self.value(quantity, vpn, each) for each in distinct([profile, *self.profiles])]

        return self.ranked_by(values, quantity.lower_first)

    def ranked_by(
        self, values: Callable[[str], Iterable[Value]], lower_first: bool = False
    ) -> list[str]:
        return sorted(
            self.vpns,
            key=lambda vpn: (
                [rank_key(each.estimate, not lower_first) for each in values(vpn)],
                vpn,
            ),
        )

    def scaling(self, vpn: str) -> Value:
        return self.value(PARALLEL, vpn).over(self.value(TCP, vpn), "Parallel over single TCP")


def tuning_title(name: str) -> str:
    return name.capitalize()


def _mean(values: Iterable[float]) -> float | None:
    """Summed exactly, so that the order of the files cannot move a digit."""
    numbers = list(values)
    return statistics.fmean(numbers) if numbers else None


def _most_like_the_thesis(workload: str, trials: Sequence[Observation]) -> str:
    wanted = thesis.UNUSUAL.get(workload, {}).items()
    return min((len(wanted ^ each.unusual.items()), each.trial.variant) for each in trials)[1]
