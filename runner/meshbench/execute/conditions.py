"""Puts a testbed's network into the state that a trial needs, changing only what differs."""

from meshbench.execute.observer import Observer
from meshbench.execute.profile_check import apply_profile
from meshbench.model.netem import parse_netem
from meshbench.model.records import ProfileCheck
from meshbench.model.trial import DEFAULT_TUNING
from meshbench.results.folder import RunWriter
from meshbench.results.manifest import Plan, PlannedTrial
from meshbench.rigs.rig import Testbed


class Conditions:
    def __init__(self, testbed: Testbed, plan: Plan, writer: RunWriter, observer: Observer) -> None:
        self.rtt_ms = 0.0  # the longest to expect
        self.delay_ms = 0.0
        self.not_tuned: list[str] = []
        self._testbed = testbed
        self._plan = plan
        self._writer = writer
        self._observer = observer
        self._impairment: tuple[str, str] | None = None
        self._direct_rtt_ms = 0.0
        self._tuning = DEFAULT_TUNING
        self._warned: set[str] = set()

    def prepare(self, planned: PlannedTrial) -> None:
        layout, trial = self._plan.layout_of(planned), planned.trial
        if self._impairment != (trial.profile, layout.impair):
            self._impair(planned)
            self._impairment = (trial.profile, layout.impair)
        if self._tuning != trial.tuning:
            self._tune(trial.tuning)
        relayed = layout.path == "relayed"
        self._testbed.force_relay(relayed)
        self.rtt_ms = self._direct_rtt_ms * (2 if relayed else 1)

    def _impair(self, planned: PlannedTrial) -> None:
        def record(check: ProfileCheck) -> None:
            self._writer.add_profile_check(check)
            self._observer.checked(check)

        plan, trial = self._plan, planned.trial
        profile = next(each for each in plan.profiles if each.name == trial.profile)
        self._observer.doing(f"verifying {profile.name}")
        self._testbed.force_relay(False)
        mode, seed = plan.layout_of(planned).impair, plan.seed + planned.block
        self._direct_rtt_ms = apply_profile(
            self._testbed, profile, mode, seed, trial.repeat, record
        )
        self.delay_ms = sum(each.delay_ms for each in parse_netem(profile.netem).directions) / 2

    def _tune(self, name: str) -> None:
        tuning = next((each for each in self._plan.tunings if each.name == name), None)
        self.not_tuned, self._tuning = self._testbed.tune(tuning), name
        if self.not_tuned and name not in self._warned:
            self._warned.add(name)
            self._observer.warn(
                f"The tuning {name} is in effect but for {'; '.join(self.not_tuned)}"
            )
