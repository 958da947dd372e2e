"""The links, and the workloads whose answer each one fixes."""

# TCP and QUIC have an exact answer only where they can fill the link, so theirs have a rate.
# Most are slow, since a fast bottleneck itself falls behind whenever the machine pauses.
GRID: dict[str, tuple[str, ...]] = {
    "delay 150ms": ("ping", "udp:rate=10", "quic", "qperf:protocol=tcp", "rist"),
    "delay 50ms 40ms": ("ping:duration=2", "udp:rate=10", "rist"),
    "delay 10ms 5ms loss 2%": ("ping:duration=5", "udp:rate=20", "rist"),
    "delay 100ms loss 10%": ("udp:rate=20", "rist:buffer=50,duration=2"),
    "rate 300kbit": ("tcp",),
    "rate 1mbit": ("tcp", "quic:duration=2"),
    "delay 50ms rate 1mbit": ("tcp", "qperf:protocol=tcp,duration=2", "transfer:megabytes=0.1"),
    "delay 50ms rate 3mbit": ("udp:rate=5", "qperf:protocol=udp"),
    "delay 5ms rate 10mbit": ("ping", "tcp", "udp:rate=flood", "quic", "loaded-latency:load=idle"),
    "delay 5ms rate 3mbit": (
        "tcp:streams=4",
        "fan:direction=in",
        "fan:direction=out",
        "nix-cache:paths=1,megabytes=5",
    ),
    "delay 2ms rate 3mbit limit 12": (
        "parallel:duration=4",
        "loaded-latency:load=up,duration=3",
        "loaded-latency:load=down,duration=3",
    ),
    "delay 1ms loss 0.5% rate 3mbit": ("tcp:duration=3",),
    "delay 2ms rate 100mbit": ("tcp", "quic"),
    "delay 150ms rate 20mbit": ("tcp", "quic", "qperf:protocol=tcp"),
    "delay 100ms rate 50mbit": ("tcp", "quic"),
    "delay 250ms rate 100kbit": ("ping",),
}
