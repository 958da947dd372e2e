"""The part of a profile's check that concerns `rate` and `limit`."""

from meshbench.model.settings import Record


class Bottleneck(Record):
    """One direction of a link. What was found is the queue that a probe passed through."""

    source: str
    target: str
    expected_rate_mbit: float | None = None
    expected_limit: int | None = None
    rate_mbit: float | None = None  # none if the probe passed through no queue
    limit: int | None = None
    carried_mbit: float | None = None  # none if the probe could not keep it busy

    def __str__(self) -> str:
        parts = []
        if self.rate_mbit is None:
            parts.append("no bottleneck")
        elif self.expected_rate_mbit:
            carried = f" (carried {self.carried_mbit:.3g})" if self.carried_mbit else ""
            parts.append(f"rate {self.rate_mbit:g} Mbit/s{carried} for {self.expected_rate_mbit:g}")
        if self.limit is not None and self.expected_limit:
            parts.append(f"limit {self.limit} for {self.expected_limit}")
        return f"{self.source}>{self.target} {', '.join(parts) or 'not limited'}"
