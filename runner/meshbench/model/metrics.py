"""Every metric's name, unit and direction. Names are the same across workloads and variants."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    title: str
    unit: str
    better: Literal["higher", "lower"] | None = None
    # It moves in whole packets or retry timers, so a few starts can agree closely by chance.
    stepped: bool = False
    yes_or_no: bool = False  # 1 or 0 in each trial, and reported as "4 of 5"


METRICS: dict[str, Metric] = {
    "throughput": Metric("Throughput", "Mbit/s", "higher"),
    "throughput_forward": Metric("Throughput, client to server", "Mbit/s", "higher"),
    "throughput_reverse": Metric("Throughput, server to client", "Mbit/s", "higher"),
    "offered_rate": Metric("Offered rate", "Mbit/s"),
    "retransmits": Metric("Retransmits", "segments", "lower"),
    "retransmit_rate": Metric("Retransmit rate", "%", "lower"),
    "max_cwnd": Metric("Largest congestion window", "KiB"),
    "max_send_window": Metric("Largest send window", "KiB"),
    "mss": Metric("Segment size", "bytes"),
    "rtt": Metric("Mean RTT", "ms", "lower"),
    "rtt_min": Metric("Minimum RTT", "ms", "lower"),
    "rtt_p50": Metric("Median RTT", "ms", "lower"),
    "rtt_p90": Metric("RTT, 90th percentile", "ms", "lower"),
    "rtt_p99": Metric("RTT, 99th percentile", "ms", "lower"),
    "rtt_p999": Metric("RTT, 99.9th percentile", "ms", "lower"),
    "rtt_max": Metric("Maximum RTT", "ms", "lower"),
    "jitter": Metric("Jitter", "ms", "lower"),
    "loss": Metric("Loss", "%", "lower", stepped=True),
    "duplicates": Metric("Duplicate replies", "packets"),
    "handshake": Metric("Handshake time", "ms", "lower", stepped=True),
    "ttfb": Metric("Time to first byte", "ms", "lower", stepped=True),
    "tcp_latency": Metric("TCP latency, one way", "ms", "lower"),
    "udp_latency": Metric("UDP latency, one way", "ms", "lower"),
    "delivered": Metric("Delivered", "%", "higher", stepped=True),
    "quality": Metric("librist quality", "%", "higher", stepped=True),
    "recovered_packets": Metric("Recovered packets", "packets"),
    "lost_packets": Metric("Lost packets", "packets", "lower", stepped=True),
    "download_time": Metric("Download time", "s", "lower"),
    "connect_time": Metric("Time to first connection", "s", "lower", stepped=True),
    "connected": Metric("Connected", "", "higher", stepped=True, yes_or_no=True),
    "direct": Metric("Went direct", "", "higher", stepped=True, yes_or_no=True),
    "direct_time": Metric("Time to a direct path", "s", "lower", stepped=True),
    "recovered": Metric("Recovered", "", "higher", stepped=True, yes_or_no=True),
    "downtime": Metric("Time without replies", "s", "lower", stepped=True),
    "survived": Metric("The TCP connection lived on", "", "higher", stepped=True, yes_or_no=True),
    "direct_before": Metric("Direct before the event", "", yes_or_no=True),
    "direct_after": Metric("Direct after the event", "", yes_or_no=True),
    "path_state": Metric("Path: 0 silent, 1 relayed or mixed, 2 direct", ""),
    "idle_traffic": Metric("Idle traffic of a member", "MB/day", "lower"),
    "idle_packets": Metric("Idle packets of a member", "packets/min", "lower"),
    "wake_time": Metric("Time to the first reply after a silence", "s", "lower", stepped=True),
    "reconnect_time": Metric("Reconnection time", "s", "lower", stepped=True),
    "mesh_time": Metric("Time to a full mesh", "s", "lower", stepped=True),
    "links_up": Metric("Links that have answered", "%"),
    "boot_time": Metric("Boot time", "s", "lower"),
    "vpn_cpu": Metric("VPN CPU, all ends together", "cores", "lower"),
    "relay_cpu": Metric("Relay CPU", "cores", "lower"),
    "vpn_memory": Metric("VPN memory, largest host", "MiB", "lower"),
    "throughput_per_core": Metric("Throughput per VPN core", "Mbit/s/core", "higher"),
    "packet_rate": Metric("Packets on the wire", "packets/s"),
    "host_cpu": Metric("CPU of the busiest host", "%"),
    "other_load": Metric("CPU taken by other work", "cores"),
    "cpu_pressure": Metric("Time in which work waited for a core", "%"),
    "wire_ratio": Metric("Wire bytes per byte delivered", "bytes/byte", "lower"),
}


def metric_info(name: str) -> Metric:
    return METRICS.get(name, Metric(name, ""))


def overdue(exceeded: Iterable[str]) -> list[str]:
    """Of the metrics that passed their limit, those for which that counts against a VPN."""
    return [name for name in exceeded if metric_info(name).better != "higher"]
