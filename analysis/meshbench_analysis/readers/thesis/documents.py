"""The parts of the thesis's JSON files that are read. Everything else in them is ignored."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from meshbench_analysis.readers.iperf3_cpu import ToolCpu

Amount = Annotated[float, Field(ge=0, le=1e18, strict=True)]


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


class Windows(BaseModel):
    max_snd_cwnd: Amount | None = None
    max_snd_wnd: Amount | None = None


class EndStream(BaseModel):
    sender: Windows = Windows()


class Iperf3End(BaseModel):
    sum_sent: Sent
    sum_received: Received
    sum_sent_bidir_reverse: Sent | None = None
    sum_received_bidir_reverse: Received | None = None
    streams: list[EndStream] = []
    cpu_utilization_percent: ToolCpu = ToolCpu()


class Socket(BaseModel):
    local_host: str = ""


class Timestamp(BaseModel):
    timesecs: Annotated[int, Field(ge=0, lt=2**33)] | None = None


class Iperf3Start(BaseModel):
    connected: list[Socket] = []
    version: str = ""
    system_info: str = ""
    timestamp: Timestamp = Timestamp()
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
    min: Amount | None = None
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


class Download(BaseModel):
    mean: Amount


class Hyperfine(BaseModel):
    results: Annotated[list[Download], Field(min_length=1)]


class RistEncoding(BaseModel):
    bitrate_kbps: Stat


class RistNetwork(BaseModel):
    quality: Stat
    rtt_ms: Stat
    bitrate_bps: Stat


class RistResult(BaseModel):
    encoding: RistEncoding
    network: RistNetwork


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


class Cpu(BaseModel):
    vendor_name: str
    model: int
    cores: int
    siblings: int


class Memory(BaseModel):
    total_gb: Amount


class Controller(BaseModel):
    driver: str


class MachineHardware(BaseModel):
    machine_name: str
    cpu: Cpu
    memory: Memory
    network_controllers: list[Controller] = []


class Machines(BaseModel):
    machines: list[MachineHardware]


class Hardware(BaseModel):
    data: Machines
