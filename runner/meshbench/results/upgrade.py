"""Reads format 1, whose plan lists trials by their spelling. No other code knows that format."""

import itertools
import re
from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from meshbench.model.network import ImpairMode, Network, PathMode, Profile, nodes_of
from meshbench.model.plan import Block, Case, Plan, Step
from meshbench.model.records import Attempt, SettledCell
from meshbench.model.settings import Record, RecordT, Setting, spell_value
from meshbench.model.subject import Subject
from meshbench.model.trial import Trial
from meshbench.model.tuning import Tuning
from meshbench.results.manifest import Manifest


class _Vpn(Subject):
    spelling: str = Field(alias="name")


class _Layout(Record):
    hosts: Annotated[int, Field(ge=2)]
    impair: ImpairMode = "packets"
    path: PathMode = "direct"
    relay_cores: Annotated[int, Field(ge=1)] | None = None


class _Listed(Record):
    trial: Trial
    settings: dict[str, Setting]
    estimated_seconds: float
    block: int = 0
    layout: _Layout | None = None


class _Plan(BaseModel, extra="allow"):
    impair: ImpairMode
    hosts: Annotated[list[str], Field(min_length=2)]
    vpns: list[_Vpn]
    profiles: list[Profile]
    tunings: list[Tuning] = []
    trials: list[_Listed]

    def upgraded(self) -> Plan:
        subjects = {vpn.spelling: _subject(vpn) for vpn in self.vpns}
        profiles = {profile.name: profile for profile in self.profiles}
        tunings = {tuning.name: tuning for tuning in (Tuning(), *self.tunings)}
        usual = _Layout(hosts=len(self.hosts), impair=self.impair)
        is_numbered = any(trial.block for trial in self.trials)

        def start(each: _Listed) -> tuple[int, str, str, str, _Layout]:
            number = each.block if is_numbered else each.trial.repeat
            return number, *each.trial.cell[:3], each.layout or usual

        blocks = []
        for (number, vpn, profile, tuning, layout), trials in itertools.groupby(self.trials, start):
            if vpn not in subjects or profile not in profiles or tuning not in tunings:
                raise ValueError(f"it does not list all of {vpn}, {profile} and {tuning}")
            nodes = nodes_of(self.hosts[: layout.hosts], layout.path, layout.relay_cores)
            network = Network(nodes=nodes, profile=profiles[profile], impair=layout.impair)
            shared = {"subject": subjects[vpn], "network": network, "tuning": tunings[tuning]}
            blocks.append(Block(number=number, steps=list(map(_step, trials)), **shared))
        order = {name: place for place, name in enumerate(profiles)}
        networks = dict.fromkeys(block.network for block in blocks)
        lists = {
            "subjects": list(subjects.values()),
            "networks": sorted(networks, key=lambda network: order[network.profile.name]),
            "tunings": list(tunings.values()),
        }
        return Plan.model_validate({**(self.model_extra or {}), **lists, "blocks": blocks})


class Format1Manifest(Manifest):
    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, document: dict[str, Any]) -> dict[str, Any]:
        return document | {"plan": _Plan.model_validate(document.get("plan")).upgraded()}


def record(old: RecordT) -> RecordT:
    if isinstance(old, Attempt):
        trial = old.trial.model_copy(update={"variant": _respelled(old.trial.variant)})
        return old.model_copy(update={"trial": trial})
    if isinstance(old, SettledCell):
        return old.model_copy(update={"cell": (*old.cell[:4], _respelled(old.cell[4]))})
    return old


def _respelled(variant: str) -> str:
    """Format 1 spells the Nix cache's `path` as it does the network's."""
    parts = re.sub(r"(?<![^;])path=/", "nix-cache.path=/", variant).split(";")
    return ";".join(sorted(parts, key=lambda part: part.partition("=")[0]))


def _subject(vpn: _Vpn) -> Subject:
    spelled = vpn.spelling.partition(":")[2]
    pairs = (part.partition("=") for part in re.split(r";(?=[\w.+-]+=)", spelled) if part)
    overrides = {name: vpn.settings.get(name, text) for name, _, text in pairs}
    return Subject(**vpn.model_dump(exclude={"spelling", "overrides"}), overrides=overrides)


def _step(listed: _Listed) -> Step:
    trial, spelled = listed.trial, f";{listed.trial.variant};"
    unusual = {k: v for k, v in listed.settings.items() if f";{k}={spell_value(v)};" in spelled}
    return Step(
        case=Case(workload=trial.workload, settings=listed.settings, unusual=unusual),
        estimated_seconds=listed.estimated_seconds,
        **trial.model_dump(include={"source", "target", "repeat"}),
    )
