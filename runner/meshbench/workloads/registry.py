"""What can be measured. Each workload is one file, with its commands and a pure parser."""

from typing import Any

from meshbench.workloads.base import Workload
from meshbench.workloads.fan import Fan
from meshbench.workloads.full_mesh import FullMesh
from meshbench.workloads.loaded_latency import LoadedLatency
from meshbench.workloads.nix_cache import NixCache
from meshbench.workloads.parallel import Parallel
from meshbench.workloads.ping import Ping
from meshbench.workloads.qperf import Qperf
from meshbench.workloads.quic import Quic
from meshbench.workloads.reboot import Reboot
from meshbench.workloads.reconnect import Reconnect
from meshbench.workloads.rist import Rist
from meshbench.workloads.tcp import Tcp
from meshbench.workloads.udp import Udp

# In running order: those that disturb the VPN come last.
_ALL: list[Workload[Any]] = [
    Ping(),
    Tcp(),
    Udp(),
    Parallel(),
    Fan(),
    Quic(),
    Qperf(),
    Rist(),
    NixCache(),
    LoadedLatency(),
    Reconnect(),
    FullMesh(),
    Reboot(),
]
WORKLOADS = {workload.name: workload for workload in _ALL}
