"""Run folders of any shape, from one recorded TCP trial with its duration changed."""

import json

from meshbench.model.trial import Outcome, Status, spell_settings
from meshbench.results.folder import RunWriter
from meshbench.results.manifest import Layout, PlannedTrial, Profile, Subject
from meshbench.results.run import Run
from runner.recorded import FORMAT_1, attempt, command, with_command


def invent_run(folder, cells, repeats=6, **manifest_changes):
    """`cells` lists (fields of the trial and settings, Mbit/s or a failure's status).

    A list of those has one for each start."""
    original, manifest = attempt("tcp"), Run(FORMAT_1).manifest
    made, planned = [], []
    for fields, results in cells:
        named = {key: fields[key] for key in ("vpn", "profile", "tuning") if key in fields}
        settings = {key: value for key, value in fields.items() if key not in named}
        variant = spell_settings(settings)
        layout = Layout(hosts=settings.pop("hosts", 3))
        for repeat in range(1, repeats + 1):
            result = results[repeat - 1] if isinstance(results, list) else results
            changes = {**named, "variant": variant, "repeat": repeat}
            if isinstance(result, Status):
                each = original.model_copy(update={"fault": Outcome(status=result, reason="<b>so")})
            else:
                each = _at_rate(original, result * (1 + (repeat - (repeats + 1) / 2) / 500))
            trial = original.trial.model_copy(update=changes)
            asked = {"trial": trial, "settings": each.settings | settings}
            made.append(each.model_copy(update=asked))
            block = len(planned)
            planned.append(PlannedTrial(**asked, estimated_seconds=1, layout=layout, block=block))
    plan = {
        "trials": planned,
        "vpns": [_vpn(name) for name in dict.fromkeys(a.trial.vpn for a in made)],
        "profiles": [
            Profile(name=n, netem=n) for n in dict.fromkeys(a.trial.profile for a in made)
        ],
    }
    changes = {"plan": manifest.plan.model_copy(update=plan), **manifest_changes}
    writer = RunWriter(folder, manifest.model_copy(update=changes))
    for position, each in enumerate(made):
        writer.add_attempt(position, each)
    return folder


def _vpn(name):
    module, _, overrides = name.partition(":")
    settings = {"mtu": 1300} | dict(each.split("=") for each in overrides.split(";") if each)
    return Subject(name=name, module=module, title=module.title(), settings=settings)


def _at_rate(original, mbit):
    document = json.loads(command(original, "client").stdout)
    sent, received = document["end"]["sum_sent"], document["end"]["sum_received"]
    sent["seconds"] = received["seconds"] = received["bytes"] * 8 / 1e6 / mbit
    document["start"]["test_start"]["duration"] = 0
    return with_command(original, "client", stdout=json.dumps(document), elapsed=3600)
