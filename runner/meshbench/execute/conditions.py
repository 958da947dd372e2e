"""Puts a testbed into the state that a block needs, changing only what differs."""

import contextlib
from functools import partial

from meshbench.execute.nat_check import check_gateways
from meshbench.execute.profile_check import apply_profile
from meshbench.execute.shared import Shared
from meshbench.model.errors import MissingRequirementError
from meshbench.model.events import ForceRelay, Tune
from meshbench.model.network import ImpairMode, Network, Profile
from meshbench.model.plan import Block
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import DEFAULT_TUNING
from meshbench.rigs.rig import Testbed

_PROBING_CORES = 1.0  # pings a millisecond apart never sleep


class Conditions:
    def __init__(self, testbed: Testbed, shared: Shared) -> None:
        self.rtt_ms = 0.0  # the longest to expect
        self.not_tuned: list[str] = []
        self.wrong_gateway = ""
        self._testbed = testbed
        self._shared = shared
        self._observer = shared.observer
        self._has_checked_gateways = False
        self._impaired: tuple[Profile, ImpairMode] | None = None
        self._direct_rtt_ms = 0.0
        self._tuning = DEFAULT_TUNING

    def prepare(self, block: Block, repeat: int) -> None:
        network, testbed = block.network, self._testbed
        if network.accesses and not self._has_checked_gateways:
            self._check_gateways(network)
        if self._impaired != (network.profile, network.impair):
            self._observer.doing(f"verifying {network.profile.name}")
            testbed.apply(ForceRelay(False))
            self._impair(block, repeat)
            self._impaired = (network.profile, network.impair)
        if self._tuning != (name := block.tuning.name):
            self.not_tuned, self._tuning = testbed.apply(Tune(block.tuning)), name
            if refused := "; ".join(self.not_tuned):
                self._observer.warn(f"The tuning {name} is in effect but for {refused}")
        testbed.apply(ForceRelay(network.relay is not None))
        self.rtt_ms = self._direct_rtt_ms * (2 if network.accesses else network.legs)

    def _check_gateways(self, network: Network) -> None:
        self._observer.doing(f"probing {network.nat}")
        with self._shared.turns.chore():
            for check in check_gateways(self._testbed, network):
                self._shared.ledger.writer.add_nat_check(check)
                self.wrong_gateway = self.wrong_gateway or check.problem
        self._has_checked_gateways = True

    def _impair(self, block: Block, repeat: int) -> None:
        """A check that fails beside other labs counts only if it fails alone too."""
        turns, network = self._shared.turns, block.network
        seed = self._shared.plan.seed + block.number
        checks: list[ProfileCheck] = []
        apply = partial(apply_profile, self._testbed, network, seed, repeat, checks.append)
        # The first impairment of a run also measures how much the emulator can carry.
        is_known = (network.profile, network.impair) in self._shared.verified
        cores = _PROBING_CORES * bool(network.profile.netem)
        try:
            if is_known and turns.are_shared:
                with contextlib.suppress(MissingRequirementError), turns.chore(cores):
                    self._direct_rtt_ms = apply()
                    return
                checks.clear()
            with turns.alone():
                self._direct_rtt_ms = apply()
            self._shared.verified.add((network.profile, network.impair))
        finally:
            for check in checks:
                self._shared.ledger.writer.add_profile_check(check)
                self._observer.checked(check)
