"""What a workload must read on the bare link, computed from the profile alone."""

import math
from dataclasses import dataclass
from typing import Any

from meshbench.model.impairment import Impairment
from meshbench.network.prediction import predict
from meshbench.workloads.udp import DATAGRAM_BYTES

_DEVIATIONS = 4
_FRAME_BYTES, _SEGMENT_BYTES, _UDP_HEADER_BYTES, _PING_FRAME_BYTES = 1514, 1448, 42, 98
_ACK_BYTES = 66 / 2  # for each segment
# Between packets of 1,200 and of 1,452 bytes, less QUIC's own 45 or so.
_QUIC_SHARE = 0.935
_HOSTS_MS = 0.3  # their own share of a round trip
_OTHER_HOSTS = 2
_LUMP_SEGMENTS = 3
_NIX_ROUND_TRIPS = 4  # to connect, and to ask for the cache's details, the path's and its contents


@dataclass(frozen=True)
class Truth:
    value: float
    sampling_error: float = 0.0
    accuracy: float = 0.03

    @property
    def tolerance(self) -> float:
        return max(self.accuracy * self.value, self.sampling_error)

    def admits(self, measured: float) -> bool:
        return abs(measured - self.value) <= self.tolerance + 1e-9


@dataclass(frozen=True)
class KnownLink:
    """Each method is named after a workload, takes its options, and gives truths by metric."""

    netem: Impairment

    def ping(self, options: Any) -> dict[str, Truth]:
        count, path = options.count, predict(self.netem)
        spread = math.sqrt(2) * path.delay_deviation_ms
        truths = {"rtt": self._mean_rtt(count), "loss": _share(1 - (1 - path.loss) ** 2, count)}
        if spread:
            truths["jitter"] = Truth(spread, _DEVIATIONS * spread / math.sqrt(2 * count))
        return truths

    def tcp(self, options: Any) -> dict[str, Truth]:
        truths = {"throughput": self._stream(options.duration)}
        if not self.netem.jitter_ms:
            truths["rtt_min"] = self._mean_rtt(1)
        return truths

    def transfer(self, options: Any) -> dict[str, Truth]:
        """One round trip to connect and one to ask, on a link that the first window fills."""
        asking = 2 * self._mean_rtt(1).value / 1e3
        seconds = asking + options.megabytes * 8 / self._stream(1).value
        return {
            "download_time": Truth(seconds, _LUMP_SEGMENTS * _FRAME_BYTES * 8 / 1e6 / self._mbit)
        }

    def parallel(self, options: Any) -> dict[str, Truth]:
        """Each host's downlink is full, and also carries acknowledgements."""
        share = _SEGMENT_BYTES / (_FRAME_BYTES + _ACK_BYTES)
        return {"throughput": Truth((1 + _OTHER_HOSTS) * self._mbit * share)}

    def fan(self, options: Any) -> dict[str, Truth]:
        downlinks = {"in": 1, "out": _OTHER_HOSTS}[options.direction]
        return {"throughput": Truth(downlinks * self._stream(options.duration).value)}

    def udp(self, options: Any) -> dict[str, Truth]:
        if options.rate == "flood" or options.rate > self._datagram_mbit:
            return {"throughput": Truth(self._datagram_mbit)}
        loss = _share(predict(self.netem).loss, _packets(options, DATAGRAM_BYTES))
        goodput = options.rate * (1 - loss.value / 100)
        return {
            "throughput": Truth(goodput, options.rate * loss.sampling_error / 100),
            "loss": loss,
        }

    def quic(self, options: Any) -> dict[str, Truth]:
        if self.netem.rate_mbit:
            return {"throughput": Truth(self._mbit * _QUIC_SHARE)}
        rtt = self._mean_rtt(1).value
        return {"handshake": Truth(rtt), "ttfb": Truth(2 * rtt)}

    def qperf(self, options: Any) -> dict[str, Truth]:
        rtt = self._mean_rtt(options.duration * 1e3 / self._mean_rtt(1).value)
        truths = {f"{options.protocol}_latency": Truth(rtt.value / 2, rtt.sampling_error / 2)}
        if self.netem.rate_mbit:
            stream, datagrams = self._stream(options.duration), Truth(self._datagram_mbit)
            truths["throughput"] = stream if options.protocol == "tcp" else datagrams
        return truths

    def rist(self, options: Any) -> dict[str, Truth]:
        """A packet is recovered if the buffer outlasts a round trip, and otherwise never."""
        recovers = options.buffer > self._mean_rtt(1).value
        lost = _share(0 if recovers else predict(self.netem).loss, _packets(options, 1316))
        return {"delivered": Truth(100 - lost.value, lost.sampling_error, accuracy=0.005)}

    def nix_cache(self, options: Any) -> dict[str, Truth]:
        asking = _NIX_ROUND_TRIPS * self._mean_rtt(1).value / 1e3
        return {"download_time": Truth(asking + options.megabytes * 8 / self._stream(1).value)}

    def loaded_latency(self, options: Any) -> dict[str, Truth]:
        """Under load the slowest pings meet a queue that is full, but for two frames at most."""
        rtt = self._mean_rtt(options.duration / options.interval)
        if options.load == "idle":
            return {"rtt_p50": rtt}
        assert self.netem.limit
        frame_ms = _FRAME_BYTES * 8 / 1e3 / self._mbit
        left = 1 - _PING_FRAME_BYTES * 8 / 1e6 / options.interval / self._mbit
        return {
            "rtt_p99": Truth(rtt.value + self.netem.limit * frame_ms, 2 * frame_ms),
            "throughput": Truth(self._stream(options.duration).value * left),
        }

    @property
    def _mbit(self) -> float:
        return self.netem.rate_mbit or math.inf

    @property
    def _datagram_mbit(self) -> float:
        return self._mbit * DATAGRAM_BYTES / (DATAGRAM_BYTES + _UDP_HEADER_BYTES)

    def _stream(self, seconds: float) -> Truth:
        """One that fills the link. Data comes in lumps, so a count may be one lump off."""
        lump = _LUMP_SEGMENTS * _SEGMENT_BYTES * 8 / 1e6 / seconds
        return Truth(self._mbit * _SEGMENT_BYTES / _FRAME_BYTES, lump)

    def _mean_rtt(self, samples: float) -> Truth:
        path = predict(self.netem)
        error = _DEVIATIONS * path.delay_deviation_ms * math.sqrt(2 / samples)
        return Truth(2 * path.delay_ms, error + _HOSTS_MS)


def _packets(options: Any, size_bytes: int) -> float:
    return float(options.rate * 1e6 * options.duration / 8 / size_bytes)


def _share(chance: float, trials: float) -> Truth:
    """In percent. Of what cannot happen, none at all is allowed."""
    return Truth(100 * chance, 100 * _DEVIATIONS * math.sqrt(chance * (1 - chance) / trials))
