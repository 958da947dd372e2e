"""The parts of the thesis's JSON files that are read. Everything else in them is ignored."""

from typing import Annotated, Any, Literal

from pydantic import AliasPath, BaseModel, Field

from meshbench_analysis.readers.iperf3_cpu import ToolCpu

Amount = Annotated[float, Field(ge=0, le=1e18, strict=True)]


def _at(first: str, *path: str | int, **rules: Any) -> Any:
    return Field(validation_alias=AliasPath(first, *path), **rules)


class Meta(BaseModel):
    duration_seconds: Amount | None = None
    test_attempts: int = 1
    vpn_restart_duration_seconds: Amount = 0.0
    connectivity_wait_duration_seconds: Amount = 0.0
    target: str | None = None
    service_logs: str | None = None


class CommandError(BaseModel):
    """Its text can hold a password and addresses, so none of it is ever shown as it is."""

    stdout: str | None = None
    returncode: int | None = None


class Envelope(BaseModel):
    status: Literal["success", "error"]
    data: object = None
    error: CommandError = CommandError()
    timeout: Amount | None = None
    meta: Meta = Meta()


class Sent(BaseModel):
    bytes: Amount
    bits_per_second: Amount
    retransmits: Amount | None = None


class Received(BaseModel):
    bytes: Amount
    bits_per_second: Amount
    # iperf3 counts loss below zero when datagrams are duplicated.
    lost_percent: Annotated[float, Field(allow_inf_nan=False)] | None = None
    jitter_ms: Amount | None = None


class Iperf3End(BaseModel):
    sum_sent: Sent
    sum_received: Received
    sum_sent_bidir_reverse: Sent | None = None
    sum_received_bidir_reverse: Received | None = None
    max_snd_cwnd: Amount | None = _at("streams", 0, "sender", "max_snd_cwnd", default=None)
    max_snd_wnd: Amount | None = _at("streams", 0, "sender", "max_snd_wnd", default=None)
    cpu_utilization_percent: ToolCpu = ToolCpu()


class Iperf3Start(BaseModel):
    local_host: str = _at("connected", 0, "local_host", default="")
    version: str = ""
    system_info: str = ""
    seconds: int | None = _at("timestamp", "timesecs", default=None, ge=0, lt=2**33)
    tcp_mss_default: Amount | None = None
    sndbuf_actual: int | None = None


class IntervalSum(BaseModel):
    end: Amount
    bits_per_second: Amount


class IntervalStream(BaseModel):
    pmtu: int | None = None


class Iperf3Interval(BaseModel):
    streams: list[IntervalStream] = []
    sum: IntervalSum | None = None
    sum_bidir_reverse: IntervalSum | None = None


class Iperf3(BaseModel):
    start: Iperf3Start = Iperf3Start()
    intervals: list[Iperf3Interval] = []
    end: Iperf3End


class ParallelPair(BaseModel):
    source: str
    target: str
    result: Iperf3 | None = None
    error: str = ""
    error_type: str = ""


class ParallelResult(BaseModel):
    pairs: list[ParallelPair]


class Stat(BaseModel):
    average: Amount

    max: Amount | None = None


class PingResult(BaseModel):
    rtt_min_ms: Stat
    rtt_avg_ms: Stat
    rtt_max_ms: Stat
    rtt_mdev_ms: Stat
    packet_loss_percent: Stat


class QuicResult(BaseModel):
    total_bandwidth_mbps: Stat
    ttfb_ms: Stat
    conn_time_ms: Stat


class Hyperfine(BaseModel):
    mean: Amount = _at("results", 0, "mean")


class Rist(BaseModel):
    offered_kbps: Amount = _at("encoding", "bitrate_kbps", "average")
    quality: Amount = _at("network", "quality", "average")
    rtt_ms: Amount = _at("network", "rtt_ms", "average")
    received_bps: Amount = _at("network", "bitrate_bps", "average")


class Reached(BaseModel):
    status: str
    time_took: Annotated[str, Field(pattern=r"^\d{1,4}:\d\d:\d\d(\.\d{1,9})?$")] | None = None


class ConnectionTimings(BaseModel):
    vpn_results: dict[str, Reached]


class TcValues(BaseModel):
    """For a round trip: each host applied half of the delay, jitter, loss and reordering."""

    bandwidth_mbit: Amount | None = None
    latency_ms: Amount | None = None
    jitter_ms: Amount | None = None
    packet_loss_percent: Amount | None = None
    reorder_percent: Amount | None = None
    reorder_correlation: Amount | None = None


class TcSettings(BaseModel):
    settings: TcValues | None


class Operation(BaseModel):
    name: str
    duration_seconds: Amount


class Phase(BaseModel):
    phase: str
    duration_seconds: Amount
    operations: list[Operation] = []


class TimingBreakdown(BaseModel):
    phases: list[Phase]


class Controller(BaseModel):
    driver: str


class MachineHardware(BaseModel):
    machine_name: str
    vendor: str = _at("cpu", "vendor_name")
    model: int = _at("cpu", "model")
    cores: int = _at("cpu", "cores")
    threads: int = _at("cpu", "siblings")
    memory_gb: Amount = _at("memory", "total_gb")
    network_controllers: list[Controller] = []


class Hardware(BaseModel):
    machines: list[MachineHardware] = _at("data", "machines")
