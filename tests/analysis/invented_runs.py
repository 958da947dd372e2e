"""Run folders of any shape, from one recorded TCP trial with its duration changed."""

import json

from meshbench.model.names import parse_spec
from meshbench.model.network import Network, Profile, nodes_of
from meshbench.model.plan import Block, Case, Cell, Plan, Step
from meshbench.model.subject import Subject
from meshbench.model.trial import Outcome, Status
from meshbench.model.tuning import Tuning
from meshbench.results.folder import RunWriter
from meshbench.results.manifest import FORMAT_VERSION
from meshbench.results.run import Run
from runner.recorded import FORMAT_1, attempt, command, with_command


def invent_run(folder, cells, repeats=6, **manifest_changes):
    """`cells` lists (fields of the trial and settings, Mbit/s or a failure's status).

    A list of those has one for each start."""
    original, manifest = attempt("tcp"), Run(FORMAT_1).manifest
    made, blocks = [], []
    for fields, results in cells:
        settings = {k: v for k, v in fields.items() if k not in ("vpn", "profile", "tuning")}
        hosts = ["lom", "yuki", "luna", *(f"host{n}" for n in range(4, 101))]
        words = fields.get("profile", "medium")
        known = {each.name: each for each in manifest.plan.profiles}
        profile = known.get(words) or Profile(name=words, netem=words * (" " in words))
        network = Network(nodes=nodes_of(hosts[: settings.pop("hosts", 3)]), profile=profile)
        case = Case(workload="tcp", settings=original.settings | settings, unusual=settings)
        tuning = Tuning(name=fields.get("tuning", "default"))
        cell = Cell(_subject(fields.get("vpn", "nebula")), network, tuning, case)
        for repeat in range(1, repeats + 1):
            result = results[repeat - 1] if isinstance(results, list) else results
            if isinstance(result, Status):
                each = original.model_copy(update={"fault": Outcome(status=result, reason="<b>so")})
            else:
                each = _at_rate(original, result * (1 + (repeat - (repeats + 1) / 2) / 500))
            trial = cell.trial("lom", "yuki", repeat)
            made.append(each.model_copy(update={"trial": trial, "settings": case.settings}))
            step = Step(case=case, source="lom", target="yuki", repeat=repeat, estimated_seconds=1)
            shared = {"subject": cell.subject, "network": network, "tuning": tuning}
            blocks.append(Block(number=len(blocks), steps=[step], **shared))
    plan = Plan(
        preset="quick",
        seed=1,
        subjects=list({each.subject.name: each.subject for each in blocks}.values()),
        networks=list(dict.fromkeys(each.network for each in blocks)),
        tunings=list({each.tuning.name: each.tuning for each in blocks}.values()),
        blocks=blocks,
    )
    changes = {"format": FORMAT_VERSION, "plan": plan, **manifest_changes}
    writer = RunWriter(folder, manifest.model_copy(update=changes))
    for position, each in enumerate(made):
        writer.add_attempt(position, each)
    return folder


def _subject(name):
    spec = parse_spec("--vpn", name)
    settings = {"mtu": 1300} | spec.settings
    return Subject(
        module=spec.name, title=spec.name.title(), settings=settings, overrides=spec.settings
    )


def _at_rate(original, mbit):
    document = json.loads(command(original, "client").stdout)
    received = document["end"]["sum_received"]
    seconds = received["bytes"] * 8 / 1e6 / mbit
    received["seconds"] = document["end"]["sum_sent"]["seconds"] = seconds
    del document["start"]["test_start"]
    return with_command(original, "client", stdout=json.dumps(document), elapsed=seconds + 1)
