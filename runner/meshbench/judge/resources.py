"""What a transfer cost: the VPN's CPU and memory, the host's CPU, and bytes on the wire."""

import math
from bisect import bisect_left
from collections.abc import Collection
from itertools import pairwise
from statistics import fmean

from meshbench.judge.spoiling import crowding
from meshbench.model.reading import TOTAL, Reading, Series, Window
from meshbench.model.records import Attempt, Command, Evidence
from meshbench.workloads.support.output import Amount, Count, Printed, commands_of, json_lines
from meshbench.workloads.support.timeline import ByteTimeline

_VPN_METRICS = ("vpn_cpu", "vpn_memory", "throughput_per_core")
# Waking up costs a daemon a quarter less on cores that other labs keep busy.
_CPU_METRICS = ("vpn_cpu", "relay_cpu", "throughput_per_core")
_SHARED = "the network set the pace, so labs may share the cores; measure it on a clean link"
_SATURATED_PERCENT = 90
_MIB = 2**20
_TICK_MS = 10
# Below both, a VPN's CPU goes to waking up for each packet, and says little of a gigabit's cost.
_TRICKLE_MBIT, _TRICKLE_CORES = 100, 0.5


class _Sample(Printed):
    time: Amount
    busy_ticks: Count
    stolen_ticks: Count | None = None  # without it, those are among the busy ones
    all_ticks: Count
    cpu_seconds: Amount | None  # None once a process has gone
    resident_bytes: Count | None
    rx_bytes: Count | None = None  # on the underlay


_Span = tuple[_Sample, _Sample]


def add_resources(attempt: Attempt, evidence: Evidence, reading: Reading) -> None:
    samplers = commands_of(attempt, "resources")
    delivered = sum(flow.bytes for flow in reading.flows)
    if not samplers or not delivered:
        return
    reading.metrics["wire_ratio"] = evidence.wire_bytes / delivered
    hosts = {sampler.host: list(json_lines(sampler.stdout, _Sample)) for sampler in samplers}
    for host, samples in hosts.items():
        if len(samples) < 2 or any(b.time <= a.time for a, b in pairwise(samples)):
            reason = f"the sampler on {host} gave no usable samples"
            reading.unavailable |= dict.fromkeys(("host_cpu", "packet_rate", *_VPN_METRICS), reason)
            return
    rate = reading.metrics.get("throughput")
    flowing = delivered * 8 / 1e6 / rate if rate else math.inf
    window = reading.window
    spans = {each.host: _span(each, hosts[each.host], flowing, window) for each in samplers}
    seconds = max(last.time - first.time for first, last in spans.values())
    reading.metrics["packet_rate"] = evidence.wire_packets / seconds
    if window:
        _add_wire(attempt, evidence, window, reading)
    may_share = attempt.ran_concurrently or bool(attempt.sharing and attempt.sharing.declared)
    if not may_share:
        _add_host_cpu(attempt, evidence, list(spans.values()), reading)
    data_plane = attempt.facts.get("data_plane")
    if data_plane == "userspace":
        _add_vpn(hosts, spans, delivered, reading)
        _withdraw_trickle(reading, delivered * 8 / 1e6 / seconds, len(hosts))
        _add_relay(attempt, flowing, reading)
    elif data_plane == "kernel":
        reason = "this VPN works in the kernel, where its share cannot be told from the host's"
        reading.unavailable |= dict.fromkeys(_VPN_METRICS, reason)
    if may_share:
        reading.unavailable["host_cpu"] = _SHARED
        _withdraw(reading, _CPU_METRICS, _SHARED)


def _withdraw(reading: Reading, metrics: Collection[str], reason: str) -> None:
    reading.series = [series for series in reading.series if series.metric not in metrics]
    for metric in metrics:
        if reading.metrics.pop(metric, None) is not None:
            reading.unavailable[metric] = reason


def _span(sampler: Command, samples: list[_Sample], seconds: float, window: Window | None) -> _Span:
    if not window or sampler.began is None:
        return _while_flowing(samples, seconds)
    begin = window.begin - sampler.began + samples[0].time
    inside = [sample for sample in samples if begin <= sample.time <= begin + window.seconds]
    return (inside[0], inside[-1]) if len(inside) > 1 else _while_flowing(samples, seconds)


def _add_wire(attempt: Attempt, evidence: Evidence, window: Window, reading: Reading) -> None:
    """By what arrived in the window. What was sent includes all that its end left under way."""
    mbit = 0.0
    for sampler in (e for role in ("resources", "wire") for e in commands_of(attempt, role)):
        if sampler.host not in evidence.tunnel:  # a star's hub
            continue
        samples = list(json_lines(sampler.stdout, _Sample))
        counts = [(e.time - samples[0].time, e.rx_bytes) for e in samples if e.rx_bytes is not None]
        timeline = ByteTimeline(list(counts))
        if not timeline.is_sound or sampler.began is None:
            return
        begin = window.begin - sampler.began
        mbit += timeline.rate(begin, begin + window.seconds)
    if not ((devices := evidence.devices) and devices.rx_bytes and (rate := fmean(window.rates))):
        return
    # A batch that arrives whole has one header, where a wire carries one for each frame.
    batched = evidence.wire_packets - devices.tx_packets
    header = (evidence.wire_bytes - devices.tx_bytes) / batched if batched > 0 else 0
    hidden = max(0, header) * max(0, evidence.wire_packets - devices.rx_packets)
    mbit *= 1 + hidden / devices.rx_bytes
    reading.metrics["wire_ratio"] = mbit / rate
    if evidence.wire_bytes:
        reading.metrics["packet_rate"] = (
            mbit * 1e6 / 8 * evidence.wire_packets / evidence.wire_bytes
        )


def _withdraw_trickle(reading: Reading, mean_mbit: float, hosts: int) -> None:
    mbit = reading.metrics.get("throughput", mean_mbit)
    if mbit < _TRICKLE_MBIT and reading.metrics.get("vpn_cpu", 0) < _TRICKLE_CORES * hosts:
        reason = f"under {_TRICKLE_MBIT} Mbit/s it says nothing of a gigabit"
        _withdraw(reading, ["throughput_per_core"], f"{reason}; measure it on a clean link")


def _while_flowing(samples: list[_Sample], seconds: float) -> _Span:
    """The busiest stretch as long as the traffic: a slow set-up or a pause would dilute a rate."""
    times = [sample.time for sample in samples]
    if times[-1] - times[0] <= seconds + 1.5 * (times[1] - times[0]):
        return samples[0], samples[-1]
    ends = (bisect_left(times, each.time + seconds, n + 1) for n, each in enumerate(samples))
    spans = [(a, samples[end]) for a, end in zip(samples, ends, strict=True) if end < len(samples)]
    return max(spans, key=lambda span: (_used(span), span[1].busy_ticks - span[0].busy_ticks))


def _used(span: _Span) -> float:
    return (span[1].cpu_seconds or 0) - (span[0].cpu_seconds or 0)


def _add_host_cpu(
    attempt: Attempt, evidence: Evidence, spans: list[_Span], reading: Reading
) -> None:
    loads = []
    for first, last in spans:
        busy: float = last.busy_ticks - first.busy_ticks
        if last.stolen_ticks is None:
            busy = max(0, busy - evidence.impairment.stolen_ms / _TICK_MS)
        if (ticks := last.all_ticks - first.all_ticks) > 0:
            loads.append(min(100, 100 * busy / ticks))
    if not loads:
        reading.unavailable["host_cpu"] = "the trial was shorter than the kernel's clock tick"
        return
    reading.metrics["host_cpu"] = max(loads)
    if max(loads) >= _SATURATED_PERCENT and not crowding(attempt):
        whose = "The hosts' shared" if attempt.facts.get("shared_cores") else "A host's"
        reading.notes.append(f"{whose} cores were saturated: this shows CPU cost, not line rate.")


def _add_vpn(
    hosts: dict[str, list[_Sample]], spans: dict[str, _Span], delivered: int, reading: Reading
) -> None:
    cores = cpu_seconds = peak_mib = 0.0
    series = []
    for host, samples in hosts.items():
        points = [
            (sample.time - samples[0].time, sample.cpu_seconds, sample.resident_bytes / _MIB)
            for sample in samples
            if sample.cpu_seconds is not None and sample.resident_bytes is not None
        ]
        if len(points) < len(samples) or points[-1][1] <= points[0][1]:
            reason = f"the VPN's processes on {host} changed during the trial, or did no work"
            reading.unavailable |= dict.fromkeys(_VPN_METRICS, reason)
            return
        cpu_seconds += points[-1][1] - points[0][1]
        cores += _used(spans[host]) / (spans[host][1].time - spans[host][0].time)
        peak_mib = max(peak_mib, *(mib for _, _, mib in points))
        rates = [(b[0], (b[1] - a[1]) / (b[0] - a[0])) for a, b in pairwise(points)]
        series += [
            Series("vpn_cpu", rates, host),
            Series("vpn_memory", [(time, mib) for time, _, mib in points], host),
        ]
    reading.series += series + _per_core(reading.series, series)
    reading.metrics |= {
        "vpn_cpu": cores,
        "vpn_memory": peak_mib,
        "throughput_per_core": delivered * 8 / 1e6 / cpu_seconds,
    }
    if reading.window and cores > 0:
        reading.metrics["throughput_per_core"] = fmean(reading.window.rates) / cores


def _add_relay(attempt: Attempt, flowing: float, reading: Reading) -> None:
    for sampler in commands_of(attempt, "relay resources"):
        samples = [e for e in json_lines(sampler.stdout, _Sample) if e.cpu_seconds is not None]
        used = [(sample.time, sample.cpu_seconds or 0) for sample in samples]
        if len(used) < 2 or any(b[0] <= a[0] or b[1] < a[1] for a, b in pairwise(used)):
            reading.unavailable["relay_cpu"] = f"the sampler on {sampler.host} gave no samples"
            return
        began = used[0][0]
        rates = [(b[0] - began, (b[1] - a[1]) / (b[0] - a[0])) for a, b in pairwise(used)]
        span = _span(sampler, samples, flowing, reading.window)
        reading.metrics["relay_cpu"] = _used(span) / (span[1].time - span[0].time)
        reading.series.append(Series("relay_cpu", rates, sampler.host))


def _per_core(traffic: list[Series], usage: list[Series]) -> list[Series]:
    """Over time, where there is one curve of all the traffic."""
    totals = [each for each in traffic if each.metric == "throughput" and each.label in ("", TOTAL)]
    hosts = [each.points for each in usage if each.metric == "vpn_cpu"]
    points = []
    for (begin, _), (end, mbit) in pairwise([(0.0, 0.0), *totals[0].points] if totals else []):
        within = [[cores for time, cores in host if begin < time <= end] for host in hosts]
        if all(within) and (cores := sum(map(fmean, within))) > 0:
            points.append((end, mbit / cores))
    return [Series("throughput_per_core", points)] if points else []
