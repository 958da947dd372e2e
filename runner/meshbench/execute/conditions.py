"""Puts a testbed into the state that a block needs, changing only what differs."""

from meshbench.execute.nat_check import check_gateways
from meshbench.execute.observer import Observer
from meshbench.execute.profile_check import apply_profile
from meshbench.model.events import ForceRelay, Tune
from meshbench.model.network import ImpairMode, Profile
from meshbench.model.plan import Block
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import DEFAULT_TUNING
from meshbench.results.folder import RunWriter
from meshbench.rigs.rig import Testbed


class Conditions:
    def __init__(self, testbed: Testbed, seed: int, writer: RunWriter, observer: Observer) -> None:
        self.rtt_ms = 0.0  # the longest to expect
        self.not_tuned: list[str] = []
        self.wrong_gateway = ""
        self._has_checked_gateways = False
        self._testbed = testbed
        self._seed = seed
        self._writer = writer
        self._observer = observer
        self._impaired: tuple[Profile, ImpairMode] | None = None
        self._direct_rtt_ms = 0.0
        self._tuning = DEFAULT_TUNING

    def prepare(self, block: Block, repeat: int) -> None:
        network, testbed = block.network, self._testbed
        if network.accesses and not self._has_checked_gateways:
            self._observer.doing(f"probing {network.nat}")
            for check in check_gateways(testbed, network):
                self._writer.add_nat_check(check)
                self.wrong_gateway = self.wrong_gateway or check.problem
            self._has_checked_gateways = True
        if self._impaired != (network.profile, network.impair):
            self._observer.doing(f"verifying {network.profile.name}")
            testbed.apply(ForceRelay(False))
            seed = self._seed + block.number
            self._direct_rtt_ms = apply_profile(testbed, network, seed, repeat, self._record)
            self._impaired = (network.profile, network.impair)
        if self._tuning != (name := block.tuning.name):
            self.not_tuned, self._tuning = testbed.apply(Tune(block.tuning)), name
            if refused := "; ".join(self.not_tuned):
                self._observer.warn(f"The tuning {name} is in effect but for {refused}")
        testbed.apply(ForceRelay(network.relay is not None))
        self.rtt_ms = self._direct_rtt_ms * (2 if network.accesses else network.legs)

    def _record(self, check: ProfileCheck) -> None:
        self._writer.add_profile_check(check)
        self._observer.checked(check)
