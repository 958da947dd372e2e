"""What a trial needs of a machine that several labs share. It is declared, and never learnt."""

from typing import Annotated, Literal

from pydantic import Field

from meshbench.model.settings import Record

# exclusive: it needs the CPU, or times less than other labs would add.
# traffic:   the network sets its pace, so it can run beside others that move data.
# quiet:     it times round trips or a VPN's timers, so it shares only with others that wait.
Mode = Literal["exclusive", "traffic", "quiet"]

_MOST_SHARED_CORES = 1.0


class Demand(Record):
    mode: Mode = "exclusive"
    cores: Annotated[float, Field(ge=0, le=_MOST_SHARED_CORES)] = 0.0

    @property
    def is_latency_sensitive(self) -> bool:
        """A quiet trial that needs no cores to speak of waits for timers."""
        return self.mode == "quiet" and self.cores > 0


EXCLUSIVE, WAITING = Demand(), Demand(mode="quiet")


def traffic(cores: float) -> Demand:
    is_light = cores <= _MOST_SHARED_CORES
    return Demand(mode="traffic", cores=round(cores, 3)) if is_light else EXCLUSIVE
