"""Under the emulator a flood is capped, and a figure that the cap set is no result."""

import math

from meshbench.model.reading import Reading
from meshbench.model.records import Attempt, Evidence

# qperf's cap is on the wire, where a VPN's headers take a share of it.
_NEAR_THE_CAP = 0.8


def withdraw_capped(attempt: Attempt, evidence: Evidence, reading: Reading) -> None:
    cap = attempt.facts.get("flood_cap_mbit")
    if not isinstance(cap, int | float):
        return
    why = "the flood was held to what the emulator can carry; a kernel with netem has no such cap"
    metrics, counters = reading.metrics, evidence.impairment
    if metrics.get("offered_rate", 0) >= _NEAR_THE_CAP * cap:
        del metrics["offered_rate"]
        reading.unavailable["offered_rate"] = why
    let_through = 1 - counters.profile_drops / max(counters.packets, counters.profile_drops, 1)
    if (arrived := metrics.get("throughput", 0)) and arrived >= _NEAR_THE_CAP * cap * let_through:
        reading.exceeded["throughput"] = math.floor(metrics.pop("throughput"))
        reading.series = [series for series in reading.series if series.metric != "throughput"]
        if metrics.pop("packet_rate", None) is not None:
            reading.unavailable["packet_rate"] = why
