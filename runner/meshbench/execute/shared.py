"""What all of a run's labs have in common."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.turns import Turns
from meshbench.model.network import ImpairMode, Profile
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
    turns: Turns
    keys: KeyRing = field(default_factory=KeyRing)
    builds: dict[str, Build] = field(default_factory=dict)  # by VPN
    identifying: threading.Lock = field(default_factory=threading.Lock)
    verified: set[tuple[Profile, ImpairMode]] = field(default_factory=set)  # in some lab
