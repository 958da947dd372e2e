"""The chapter's quantities, each by the thesis's own rule and by the sound one."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from meshbench.model.trial import BARE_LINK, DEFAULT_TUNING
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.cell import Cell
from meshbench_analysis.data.estimates import Estimate, rank_key
from meshbench_analysis.data.findings import Finding, find
from meshbench_analysis.data.rows import Row, vpn_colours
from meshbench_analysis.data.text import distinct, profile_title
from meshbench_analysis.data.trials import Observation, grouped
from meshbench_analysis.readers.thesis import reader as thesis
from meshbench_analysis.readers.thesis.layout import PROFILES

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


@dataclass(frozen=True, kw_only=True)
class Value(Estimate):
    """One number of the chapter. Its `value` follows the thesis's rule."""

    subject: str = ""  # the VPN and the conditions
    quantity: str = ""
    cleaned: float | None = None  # the same rule, on the trials that count
    sound: float | None = None  # the median of those, as in the report
    findings: tuple[Finding, ...] = ()

    def over(self, other: "Value", name: str, shown: Callable[[float], float] = float) -> "Value":
        """The ratio of the unrounded values. It inherits the findings of both."""

        def ratio(top: float | None, bottom: float | None) -> float | None:
            return None if top is None or not bottom else shown(top / bottom)

        origin = other.quantity if other.subject == self.subject else other.subject
        new = (finding for finding in other.findings if finding not in self.findings)
        absent = [side for side in (self, other) if side.value is None]
        reasons = [*(s.unavailable for s in absent), "a division by 0" if other.value == 0 else ""]
        return Value(
            ratio(self.value, other.value),
            n=min(self.n, other.n),
            failed=min((side.failed for side in absent), default=0),
            marked=self.marked or other.marked,
            unavailable="; ".join(distinct(reasons)),
            subject=self.subject,
            quantity=name,
            cleaned=ratio(self.cleaned, other.cleaned),
            sound=ratio(self.sound, other.sound),
            findings=(*self.findings, *(Finding(f.rule, f"{origin}: {f.detail}") for f in new)),
        )


class Measurements:
    """The trials of one run under one tuning, with one variant of each workload."""

    def __init__(self, campaign: Campaign, tuning: str) -> None:
        self.campaign, self.tuning = campaign, tuning
        tuned = [trial for trial in campaign.observations if trial.cell.tuning == tuning]
        self._trials = grouped(tuned, lambda trial: trial.cell_on_path)
        kinds = grouped(self._trials, lambda cell: cell.workload)
        self.variants = {name: min(cells, key=_unlike_the_thesis) for name, cells in kinds.items()}
        self._findings = find(campaign)

    def trials(self, vpn: str, profile: str, workload: str) -> list[Observation]:
        cell = self.variants.get(workload)
        return self._trials.get(replace(cell, vpn=vpn, profile=profile), []) if cell else []

    def value(self, quantity: Quantity, vpn: str, profile: str, host: str) -> Value:
        trials, metric = self.trials(vpn, profile, quantity.workload), quantity.metric
        if not (trials := [trial for trial in trials if host in ("", trial.trial.source)]):
            return Value()
        recorded = [trial for trial in trials if metric in trial.as_recorded]
        sound = [t.metrics.get(metric, t.as_recorded[metric]) for t in recorded if t.ok]
        reasons = [trial.unavailable.get(metric, "not recorded") for trial in trials if trial.ok]
        findings = tuple(self._findings[trials[0].cell_on_path])
        return Value(
            _mean([trial.as_recorded[metric] for trial in recorded]),
            n=len(recorded),
            failed=sum(not trial.ok for trial in trials),
            marked=bool(findings),
            unavailable="" if recorded else "; ".join(distinct(reasons)),
            cleaned=_mean([trial.as_recorded[metric] for trial in recorded if trial.ok]),
            sound=statistics.median(sound) if sound else None,
            findings=findings,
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
        run = self.runs.get(tuning)
        found = run.value(quantity, vpn, profile, host) if run else Value()
        return replace(found, subject=subject, quantity=str(quantity))

    def ranked(self, quantity: Quantity, profile: str = BASELINE) -> list[str]:
        """Best first under `profile`. The other profiles decide among those without a value."""

        def values(vpn: str) -> list[Value]:
            return [self.value(quantity, vpn, each) for each in distinct([profile, *self.profiles])]

        return self.ranked_by(values, quantity.lower_first)

    def ranked_by(self, values: Callable[[str], list[Value]], lower: bool = False) -> list[str]:
        return sorted(self.vpns, key=lambda v: ([rank_key(n, not lower) for n in values(v)], v))

    def scaling(self, vpn: str) -> Value:
        return self.value(PARALLEL, vpn).over(self.value(TCP, vpn), "Parallel over single TCP")


def _mean(values: Sequence[float]) -> float | None:
    """Summed exactly, so that the order of the files cannot move a digit."""
    return statistics.fmean(values) if values else None


def _unlike_the_thesis(cell: Cell) -> tuple[int, str]:
    return len(thesis.UNUSUAL.get(cell.workload, {}).items() ^ {*cell.settings}), cell.variant
