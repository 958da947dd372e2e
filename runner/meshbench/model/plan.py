"""A plan is a list of blocks. A block is one start of a subject, with the trials that run on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from meshbench.model.demand import EXCLUSIVE, Demand, Mode
from meshbench.model.network import NETWORK_SETTINGS, ImpairMode, Network, Profile
from meshbench.model.settings import Record, Setting, Settings, spell_settings
from meshbench.model.subject import Subject
from meshbench.model.trial import ALL_HOSTS, Trial
from meshbench.model.tuning import Tuning

MAX_SHARDS = 10_000


class Case(Record):
    """A workload with its settings."""

    workload: str
    settings: dict[str, Setting] = {}
    unusual: dict[str, Setting] = {}  # those that tell its results from the workload's other ones


@dataclass(frozen=True)
class Cell:
    """Trials are pooled only if they have all of this in common."""

    subject: Subject
    network: Network
    tuning: Tuning
    case: Case

    @property
    def parameters(self) -> dict[str, Setting]:
        return self._beside_the_networks(self.case.settings) | self.network.settings

    @property
    def unusual(self) -> dict[str, Setting]:
        """What its variant spells."""
        return self._beside_the_networks(self.case.unusual) | self.network.unusual

    def trial(self, source: str, target: str, repeat: int) -> Trial:
        return Trial(
            vpn=self.subject.name,
            profile=self.network.profile.name,
            tuning=self.tuning.name,
            workload=self.case.workload,
            variant=spell_settings(self.unusual),
            source=source,
            target=target,
            repeat=repeat,
        )

    def _beside_the_networks(self, settings: Settings) -> dict[str, Setting]:
        prefix = f"{self.case.workload}."
        return {prefix * (name in NETWORK_SETTINGS) + name: v for name, v in settings.items()}


class Step(Record):
    """A trial within its block."""

    case: Case
    source: str
    target: str
    repeat: int
    estimated_seconds: float
    demand: Demand = EXCLUSIVE


class Block(Record):
    """The unit of scheduling, and of evidence: its trials are not independent of each other."""

    number: int
    subject: Subject
    network: Network
    tuning: Tuning
    steps: Annotated[list[Step], Field(min_length=1)]

    @model_validator(mode="after")
    def _has_its_ends(self) -> Self:
        ends = {end for step in self.steps for end in (step.source, step.target)}
        if strangers := ends - {ALL_HOSTS, *self.network.ends}:
            raise ValueError(f"{min(strangers)!r} cannot be an end of a trial in this network")
        return self

    @property
    def mode(self) -> Mode:
        first, *others = {step.demand.mode for step in self.steps}
        return "exclusive" if others else first


@dataclass(frozen=True)
class PlannedTrial:
    position: int  # among all of the plan's
    block: Block
    cell: Cell
    trial: Trial
    estimated_seconds: float
    demand: Demand


class Shard(Record):
    number: Annotated[int, Field(ge=1)]
    count: Annotated[int, Field(ge=1, le=MAX_SHARDS)]

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class Plan(Record):
    preset: str
    seed: int
    # Those that the blocks use, in the order in which they are shown.
    subjects: list[Subject]
    networks: list[Network]
    tunings: list[Tuning]
    blocks: Annotated[list[Block], Field(min_length=1)]  # in running order
    skipped: dict[str, str] = {}  # what was left out, and why
    study: str = ""
    question: str = ""  # the study's
    precision: float | None = None  # a cell ends once its interval is within this share
    allow_busy: bool = False  # a trial that other work crowded keeps its value
    shard: Shard | None = None  # the only part of it that this run measures

    @cached_property
    def trials(self) -> list[PlannedTrial]:
        trials: list[PlannedTrial] = []
        for block in self.blocks:
            for step in block.steps:
                cell = Cell(block.subject, block.network, block.tuning, step.case)
                trial = cell.trial(step.source, step.target, step.repeat)
                needs = (step.estimated_seconds, step.demand)
                trials.append(PlannedTrial(len(trials), block, cell, trial, *needs))
        return trials

    @cached_property
    def own_trials(self) -> list[PlannedTrial]:
        """A repeat on one network stays on one machine, so that a fast machine favours no VPN."""
        if self.shard is None:
            return self.trials
        number, count = self.shard.number, self.shard.count
        own = set(self.shares[number - 1 :: count])
        return [e for e in self.trials if (e.trial.repeat, e.block.network.direct) in own]

    @property
    def shares(self) -> list[tuple[int, Network]]:
        """Each repeat on each network, in running order."""
        return list(dict.fromkeys((b.steps[0].repeat, b.network.direct) for b in self.blocks))

    @property
    def profiles(self) -> list[Profile]:
        return list(dict.fromkeys(network.profile for network in self.networks))

    @property
    def modes(self) -> list[ImpairMode]:
        return sorted({network.impair for network in self.networks}, reverse=True)

    @property
    def notices(self) -> list[str]:
        return [f"Skipped {name}: {why}" for name, why in self.skipped.items()]
