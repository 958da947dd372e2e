"""Judges the payload of each of the thesis's tests, and keeps what the thesis's rules read of it.

Each function fills in an observation that starts out as ok.
"""

import json
import math
import re
from collections.abc import Sequence

import numpy as np

from meshbench.model.trial import Cause, Outcome, Status
from meshbench_analysis.data.text import listed, number
from meshbench_analysis.data.trials import Curve, Observation
from meshbench_analysis.readers.thesis import documents

PING_RUNS = 3
NO_OUTPUT = "the harness raised an exception and kept no output"

_SETUP_ERRORS = ("unable to read from stream socket", "unable to connect")


def refuse(trial: Observation, status: Status, reason: str, cause: Cause | None = None) -> None:
    trial.outcome = Outcome(status=status, reason=reason, cause=cause)
    trial.metrics, trial.unavailable, trial.curves = {}, {}, []


def tcp(trial: Observation, document: documents.Iperf3) -> None:
    end, mss = document.end, document.start.tcp_mss_default
    _keep(trial, **_received([end]), offered_rate=end.sum_sent.bits_per_second / 1e6)
    rate = _retransmit_rate([(end.sum_sent, mss)])
    cwnd, window = (size and size / 1024 for size in (end.max_snd_cwnd, end.max_snd_wnd))
    _keep(trial, retransmits=end.sum_sent.retransmits, retransmit_rate=rate)
    _keep(trial, max_cwnd=cwnd, max_send_window=window, mss=mss)
    trial.as_recorded["throughput_forward"] = trial.metrics["offered_rate"]
    if not end.sum_sent.bytes:
        trial.as_recorded["retransmit_rate"] = 0.0
    trial.as_recorded |= document.end.cpu_utilization_percent.model_dump(exclude_none=True)
    _finish_iperf3(trial, document)


def udp(trial: Observation, document: documents.Iperf3) -> None:
    end = document.end
    _keep(trial, **_received([end]), offered_rate=end.sum_sent.bits_per_second / 1e6)
    _keep(trial, loss=end.sum_received.lost_percent, jitter=end.sum_received.jitter_ms)
    _finish_iperf3(trial, document)


def parallel(trial: Observation, document: documents.ParallelResult, ring: Sequence[str]) -> None:
    pairs = sorted(document.pairs, key=lambda pair: pair.source.casefold())
    results = [pair.result for pair in pairs if pair.result]
    if results:
        ends = [result.end for result in results]
        senders = [
            (flow, result.start.tcp_mss_default)
            for result in results
            for flow in (result.end.sum_sent, result.end.sum_sent_bidir_reverse)
            if flow
        ]
        counts = [flow.retransmits for flow, _ in senders]
        resent = None if None in counts else sum(filter(None, counts))
        rate = _retransmit_rate(senders)
        _keep(trial, **_received(ends), retransmits=resent, retransmit_rate=rate)
        sent = math.fsum(end.sum_sent.bits_per_second for end in ends)
        trial.as_recorded["throughput_forward"] = sent / 1e6
        for pair in pairs:
            if pair.result:
                trial.curves += _curves(pair.result, f"{pair.source}→{pair.target}")
    _judge_pairs(trial, pairs, ring)


def ping(trial: Observation, document: documents.PingResult) -> None:
    loss = document.packet_loss_percent
    if not document.rtt_avg_ms.average:
        refuse(trial, Status.FAILED, "no run of ping got a reply")
        return
    rtt, least, most = document.rtt_avg_ms, document.rtt_min_ms, document.rtt_max_ms
    _keep(trial, rtt=rtt.average, rtt_min=least.average, rtt_max=most.average)
    _keep(trial, jitter=document.rtt_mdev_ms.average, loss=loss.average)
    if loss.max == 100:
        trial.lost_runs = max(1, int(loss.average * PING_RUNS / 100 + 1e-6))
        del trial.metrics["loss"]
        trial.unavailable["loss"] = "a run of ping that raised an error was stored as 100% loss"


def quic(trial: Observation, document: documents.QuicResult) -> None:
    # The harness wrote zeros for a list without samples.
    handshake, ttfb = document.conn_time_ms.average or None, document.ttfb_ms.average or None
    _keep(trial, throughput=document.total_bandwidth_mbps.average, handshake=handshake, ttfb=ttfb)
    if not document.total_bandwidth_mbps.average:
        refuse(trial, Status.STALLED, "the client received no bytes")


def nix_cache(trial: Observation, document: documents.Hyperfine) -> None:
    _keep(trial, download_time=document.mean)
    if not document.mean:
        refuse(trial, Status.INVALID, "the download took no time, so nothing was copied")


def rist(trial: Observation, document: documents.Rist) -> None:
    offered = document.offered_kbps / 1e3 or None
    _keep(trial, quality=document.quality, rtt=document.rtt_ms or None, offered_rate=offered)
    if not document.received_bps:
        refuse(trial, Status.STALLED, "the receiver got no bytes")


def connection(trial: Observation, document: documents.ConnectionTimings, metric: str) -> None:
    """A host is connected once it reaches every peer; the thesis took the first that answered."""
    times = [
        sum(float(part) * 60**place for place, part in enumerate(peer.time_took.split(":")[::-1]))
        for peer in document.vpn_results.values()
        if peer.status == "success" and peer.time_took
    ]
    if times:
        trial.metrics[metric], trial.as_recorded[metric] = max(times), times[0]
    if not times or len(times) < len(document.vpn_results):
        refuse(trial, Status.FAILED, f"reached {len(times)} of {len(document.vpn_results)} peers")


def failed_command(trial: Observation, envelope: documents.Envelope) -> None:
    error = envelope.error
    if envelope.timeout is not None:
        trial.time_limit = envelope.timeout
        refuse(trial, Status.TIMEOUT, f"stopped at the time limit of {envelope.timeout:g} s")
    elif message := _iperf3_message(error.stdout or ""):
        cause = Cause.SETUP if message.startswith(_SETUP_ERRORS) else None
        refuse(trial, Status.FAILED, f"iperf3: {message}", cause)
    elif error.returncode is not None:
        refuse(trial, Status.FAILED, f"the command exited with status {error.returncode}")
    else:
        refuse(trial, Status.FAILED, NO_OUTPUT)


def _iperf3_message(output: str) -> str:
    """Only plain words pass, since the text around them can hold secrets and addresses."""
    match = re.search(r'"error":\s*("(?:[^"\\]|\\.){1,300}")', output)
    try:
        message = json.loads(match[1]) if match else ""
    except ValueError:
        return ""
    if not re.fullmatch(r"[A-Za-z ,:'-]+", message.replace("etc.", "")):
        return ""
    return re.sub(r" - .*(?=:)", "", message)


def _keep(trial: Observation, **values: float | None) -> None:
    for metric, value in values.items():
        if value is not None:
            trial.metrics[metric] = trial.as_recorded[metric] = value
        else:
            trial.unavailable[metric] = "the file does not record it"


def _received(ends: Sequence[documents.Iperf3End]) -> dict[str, float | None]:
    """As in a run of ours, the throughput of a test in both directions is their sum."""
    backwards = [end.sum_received_bidir_reverse for end in ends]
    forward = math.fsum(end.sum_received.bits_per_second for end in ends) / 1e6
    reverse = math.fsum(flow.bits_per_second for flow in backwards if flow) / 1e6
    return {
        "throughput": forward + reverse,
        "throughput_forward": forward,
        "throughput_reverse": reverse if all(backwards) else None,
    }


def _retransmit_rate(senders: Sequence[tuple[documents.Sent, float | None]]) -> float | None:
    resent = segments = 0.0
    for sent, mss in senders:
        if sent.retransmits is None or not mss:
            return None
        resent += sent.retransmits
        segments += sent.bytes / mss
    return 100 * resent / segments if segments else None


def _moved_nothing(document: documents.Iperf3) -> bool:
    flows = (document.end.sum_received, document.end.sum_received_bidir_reverse)
    return any(flow and not (flow.bytes and flow.bits_per_second) for flow in flows)


def _finish_iperf3(trial: Observation, document: documents.Iperf3) -> None:
    trial.curves = _curves(document)
    if _moved_nothing(document):
        refuse(trial, Status.STALLED, "connected, but the receiver got no bytes")


def _curves(document: documents.Iperf3, label: str = "") -> list[Curve]:
    """The client sees the reverse flow as its receiver, and the forward one only as its sender."""
    sums = {
        "offered_rate": [interval.sum for interval in document.intervals],
        "throughput_reverse": [interval.sum_bidir_reverse for interval in document.intervals],
    }
    points = {
        metric: [(each.end, each.bits_per_second / 1e6) for each in intervals if each]
        for metric, intervals in sums.items()
    }
    return [Curve(name, label, np.array(rows)) for name, rows in points.items() if rows]


def _judge_pairs(
    trial: Observation, pairs: list[documents.ParallelPair], ring: Sequence[str]
) -> None:
    """The file says `success` however many pairs failed."""
    problems, statuses, rates = [], set(), []
    for pair in pairs:
        link = f"{pair.source}→{pair.target}"
        if pair.result is None and "timeout" in pair.error_type.casefold():
            problems.append(f"{link} timed out")
            statuses.add(Status.TIMEOUT)
        elif pair.result is None:
            message = _iperf3_message(pair.error)
            problems.append(f"{link} failed" + (f" (iperf3: {message})" if message else ""))
            statuses.add(Status.FAILED)
        elif _moved_nothing(pair.result):
            problems.append(f"{link} moved no bytes")
            statuses.add(Status.STALLED)
        else:
            rates.append(pair.result.end.sum_sent.bits_per_second / 1e6)
    sources = {pair.source.casefold() for pair in pairs}
    absent = [f"the pair from {host} is not in the file" for host in ring if host not in sources]
    if problems or absent or not pairs:
        status = statuses.pop() if len(statuses) == 1 and not absent else Status.FAILED
        reason = f"{len(rates)} of {len(pairs) + len(absent)} pairs ran"
        if rates:
            reason += f" (at {listed(list(map(number, rates)))} Mbit/s)"
        refuse(trial, status, ", ".join([reason, *problems, *absent]), Cause.SOME_FLOWS)
