"""What all of a run's labs have in common."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from meshbench.execute.ledger import Ledger
from meshbench.execute.machine import SharedMachine
from meshbench.execute.observer import Observer
from meshbench.execute.pauses import PauseWatch
from meshbench.execute.profile_check import CleanRtts
from meshbench.model.plan import Plan
from meshbench.system.tools import Tool
from meshbench.vpn.builds import Build
from meshbench.vpn.keys import KeyRing


@dataclass(frozen=True)
class Shared:
    plan: Plan
    tools: Mapping[str, Sequence[Tool]]  # for each workload
    ledger: Ledger
    observer: Observer
    machine: SharedMachine
    pauses: PauseWatch
    keys: KeyRing = field(default_factory=KeyRing)
    builds: dict[str, Build] = field(default_factory=dict)  # by VPN
    identifying: threading.Lock = field(default_factory=threading.Lock)
    # By a network's conditions, once some lab has measured them.
    verified: dict[tuple[object, ...], CleanRtts] = field(default_factory=dict)
