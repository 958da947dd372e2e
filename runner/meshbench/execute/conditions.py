"""Puts a testbed into the state that a block needs, changing only what differs."""

import statistics

from meshbench.execute.nat_check import check_gateways
from meshbench.execute.profile_check import confirm_profile, verify_profile
from meshbench.execute.shared import Shared
from meshbench.model.events import ForceRelay, Impair, Tune
from meshbench.model.network import Network
from meshbench.model.plan import Block
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import DEFAULT_TUNING
from meshbench.network.path import Path, path_of
from meshbench.rigs.rig import Testbed


class Conditions:
    path: Path

    def __init__(self, testbed: Testbed, shared: Shared) -> None:
        self.rtt_ms = 0.0  # the longest to expect
        self.not_tuned: list[str] = []
        self.wrong_gateway = ""
        self._testbed = testbed
        self._shared = shared
        self._observer = shared.observer
        self._has_checked_gateways = False
        self._impaired: tuple[object, ...] = ()
        self._clean_rtt_ms = 0.0
        self._tuning = DEFAULT_TUNING

    def prepare(self, block: Block) -> None:
        network, testbed = block.network, self._testbed
        if network.accesses and not self._has_checked_gateways:
            self._check_gateways(network)
        wanted = (*network.conditions, block.mode == "exclusive")
        if self._impaired != wanted:
            self._impaired = ()  # in case that its check fails
            testbed.apply(ForceRelay(False))
            with self._shared.machine.setup():
                self._impair(block)
            self._impaired = wanted
        if self._tuning != (name := block.tuning.name):
            self.not_tuned, self._tuning = testbed.apply(Tune(block.tuning)), name
            if refused := "; ".join(self.not_tuned):
                self._observer.warn(f"The tuning {name} is in effect but for {refused}")
        testbed.apply(ForceRelay(network.relay is not None))
        direct_ms = self._clean_rtt_ms + network.impairment.longest_rtt_ms
        self.rtt_ms = direct_ms * (2 if network.accesses else network.legs)
        self.path = path_of(network, self._clean_rtt_ms / 1e3)

    def _check_gateways(self, network: Network) -> None:
        self._observer.doing(f"probing {network.nat}")
        with self._shared.machine.setup():
            for check in check_gateways(self._testbed, network):
                self._shared.ledger.writer.add_nat_check(check)
                self.wrong_gateway = self.wrong_gateway or check.problem
        self._has_checked_gateways = True

    def _impair(self, block: Block) -> None:
        """A profile is measured once in a run. Each further lab only confirms it."""
        network, shared = block.network, self._shared
        seed, clean = shared.plan.seed + block.number, shared.verified.get(network.conditions)
        event = Impair(network.impairment, network.impair, seed, block.mode == "exclusive")
        if not (clean and confirm_profile(self._testbed, event, clean)):
            self._observer.doing(f"verifying {network.profile.name}")
            repeat = block.steps[0].repeat
            clean = verify_profile(self._testbed, network.profile, event, repeat, self._keep)
            shared.verified[network.conditions] = (
                shared.verified.get(network.conditions, {}) | clean
            )
        self._clean_rtt_ms = max(map(statistics.median, clean.values()))

    def _keep(self, check: ProfileCheck) -> None:
        if not (check.problem and self._shared.machine.running):  # it is then made again, alone
            self._shared.ledger.writer.add_profile_check(check)
            self._observer.checked(check)
