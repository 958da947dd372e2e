"""Every released format opens whole, and format 2 stores the model."""

import json
import shutil

import pytest

from meshbench.execute.launch import plan_without_hosts
from meshbench.model.trial import Status
from meshbench.plan.options import RunOptions
from meshbench.plan.request import resolve
from meshbench.results.run import Run
from meshbench.workloads.registry import WORKLOADS
from runner.recorded import FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4
from running import ROOT, measure


@pytest.mark.parametrize(
    "folder", [FORMAT_1, ROOT / "tests/analysis/quick-run"], ids=lambda p: p.name
)
def test_an_upgraded_plan_spells_each_trial_as_format_1_did(folder):
    stored = json.loads((folder / "manifest.json").read_text())["plan"]["trials"]
    upgraded = Run(folder).manifest.plan.trials
    assert [
        (each.trial.model_dump(), each.cell.case.settings, each.block.number) for each in upgraded
    ] == [(each["trial"], each["settings"], each["block"]) for each in stored]


def test_every_dimension_of_format_1_is_upgraded(tmp_path):
    run, closure = shutil.copytree(FORMAT_1, tmp_path / "run"), f"/nix/store/{'a' * 32}-hello"
    manifest = json.loads((run / "manifest.json").read_text())
    plan, name = manifest["plan"], "nebula:bin=/opt/my new;mtu=1280"
    plan["vpns"].append(plan["vpns"][1] | {"name": name, "settings": {"mtu": 1280}})
    plan["tunings"] = [{"name": "bbr", "congestion_control": "bbr"}]
    place = next(
        n for n, each in enumerate(plan["trials"]) if each["trial"]["workload"] == "nix-cache"
    )
    cache, last = plan["trials"][place], plan["trials"][-1]
    cache["settings"]["path"], cache["trial"]["variant"] = closure, f"path={closure}"
    file = next(run.glob(f"attempts/{place:06}-*"))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"trial": cache["trial"]}))
    variant = "impair=batches;load=both;path=relayed;relay-cores=2"
    last["trial"] |= {"vpn": name, "tuning": "bbr", "variant": variant, "source": "luna"}
    last["layout"] = {"hosts": 3, "impair": "batches", "path": "relayed", "relay_cores": 2}
    (run / "manifest.json").write_text(json.dumps(manifest))

    results = list(Run(run).results())
    cell = results[-1].planned.cell
    assert results[-1].trial.model_dump() == last["trial"]
    assert cell.subject.overrides == {"bin": "/opt/my new", "mtu": 1280}
    assert (cell.network.relay.cores, cell.tuning.congestion_control) == (2, "bbr")
    assert results[place].reading and results[place].trial.variant == f"nix-cache.path={closure}"


def test_a_format_2_run_opens_whole():
    run = Run(FORMAT_2)
    assert run.manifest.format == 2 and not run.damaged
    assert [each.outcome.status for each in run.results()] == [Status.OK] * 9
    assert {each.trial.variant for each in run.results()} > {"", "path=relayed;rate=5"}


def test_a_format_3_run_opens_whole():
    run = Run(FORMAT_3)
    assert run.manifest.format == 3 and not run.damaged
    assert run.nat_checks and not any(each.problem for each in run.nat_checks)
    found = {(each.trial.vpn, each.trial.workload): each for each in run.results()}
    assert found["internal", "ping"].outcome.status is Status.UNREACHABLE
    assert found["nebula", "ping"].reading.path == "relayed"
    assert found["nebula", "traversal"].reading.metrics["connected"] == 1
    assert found["nebula", "recovery"].reading.metrics["recovered"] == 1
    assert found["nebula", "idle"].reading.metrics["idle_packets"] > 0


def test_a_format_4_run_opens_whole():
    run = Run(FORMAT_4)
    assert run.manifest.format == 4 and not run.damaged
    assert [each.wire_ms for each in run.manifest.plan.networks] == [0.3]
    results = list(run.results())
    assert {each.outcome.status for each in results} == {Status.OK}
    for result in (each for each in results if "warmup" in each.planned.cell.case.settings):
        window, settings = result.reading.window, result.planned.cell.case.settings
        assert window.is_warmed_up and window.seconds == pytest.approx(settings["duration"], abs=1)
        if result.trial.workload != "qperf":  # its flood gives only a bound
            assert result.reading.metrics["throughput"] == pytest.approx(sum(window.rates) / 10)


def test_an_old_run_is_finished_by_its_own_method():
    for planned in Run(FORMAT_2).manifest.plan.trials:
        assert planned.block.mode == "exclusive" and not planned.cell.network.wire_ms
        options = WORKLOADS[planned.trial.workload].options(**planned.cell.case.settings)
        assert getattr(options, "warmup", 0) == 0


def test_the_plan_is_read_back_as_it_was_made(tmp_path, rig, alpha):
    options = alpha | {"vpns": ["alpha,alpha:mtu=1280"], "tunings": ["bbr"], "links": 1}
    options |= {"path": "direct,relayed", "seed": 7, "repeats": 1}
    measure(tmp_path, **options)
    assert Run(tmp_path).manifest.plan == plan_without_hosts(resolve(RunOptions(**options)))
