"""How much a run's labs may do at once. The pool keeps to it, and the estimates follow from it."""

from dataclasses import dataclass

from meshbench.model.network import Network
from meshbench.rigs.rig import Rig

_TRAFFIC_SHARE = 0.82  # of the cores; the rest is for starting and stopping
_CORES_FOR_A_TIMED_START = 2
_BLOCKS_FOR_EACH_LAB = 4


@dataclass(frozen=True)
class Capacity:
    labs: int = 1
    cores: int = 1

    @classmethod
    def of(cls, rig: Rig, largest: Network, jobs: int | None) -> "Capacity":
        """With no `jobs`, the rig says how many labs there may be."""
        return cls(rig.most_testbeds(largest, jobs), rig.cores)

    @property
    def traffic_cores(self) -> float:
        return _TRAFFIC_SHARE * self.cores

    @property
    def timed_start_cores(self) -> int:
        return min(self.cores, _CORES_FOR_A_TIMED_START)

    @property
    def round_size(self) -> int:
        """Within so many blocks, those that share the machine alike run together."""
        return _BLOCKS_FOR_EACH_LAB * self.labs if self.labs > 1 else 1
