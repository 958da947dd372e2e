"""manifest.json: what was planned, and where it ran."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from meshbench.model.network import MAX_JOBS, Network
from meshbench.model.plan import Plan
from meshbench.model.records import HostInfo, RigInfo
from meshbench.model.settings import Record
from meshbench.model.subject import Subject
from meshbench.model.tuning import Tuning

FORMAT_VERSION = 4  # formats 2 and 3 only lack fields, and are read as they stand

# In the file, a block has the index of each of these in the plan's list of them.
_SHARED = {"subject": "subjects", "network": "networks", "tuning": "tunings"}


class _Lists(Record):
    subjects: list[Subject]
    networks: list[Network]
    tunings: list[Tuning]
    blocks: list[dict[str, Any]]


def _packed(plan: Plan) -> dict[str, Any]:
    document = plan.model_dump(mode="json")
    for name, plural in _SHARED.items():
        indices = {json.dumps(each, sort_keys=True): n for n, each in enumerate(document[plural])}
        for block in document["blocks"]:
            block[name] = indices[json.dumps(block[name], sort_keys=True)]
    return document


def _unpacked(document: Any) -> Any:
    if isinstance(document, Plan):
        return document
    lists = _Lists.model_validate(document)
    for name, plural in _SHARED.items():
        listed = getattr(lists, plural)
        for block in lists.blocks:
            if type(index := block.get(name)) is not int or not 0 <= index < len(listed):
                raise ValueError(f"a block has a {name} that the plan does not list")
            block[name] = listed[index]
    return document | dict(lists)


class Manifest(Record):
    format: int = FORMAT_VERSION  # of the file; what is read from an older one is upgraded
    meshbench: str
    created: str
    command: list[str]
    plan: Annotated[Plan, BeforeValidator(_unpacked), PlainSerializer(_packed)]
    rig: RigInfo
    hosts: list[HostInfo]
    warnings: list[str] = []
    # For `resume`: the values of --jobs, --host and --modules.
    jobs: Annotated[int, Field(ge=1, le=MAX_JOBS)] | None = None
    targets: list[str] = []
    modules: list[str] = []
