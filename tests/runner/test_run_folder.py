import json
import shutil

import pytest

from meshbench.model.errors import BadInputError
from meshbench.model.trial import Status
from meshbench.results.folder import RunWriter
from meshbench.results.run import Run
from runner.recorded import FORMAT_1, attempts


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "run")


def test_a_format_1_run_opens_whole():
    run = Run(FORMAT_1)
    results = list(run.results())
    assert run.manifest.format == 1 and not run.damaged
    assert (len(run.meshes), len(run.profile_checks)) == (2, 3)
    assert len({each.trial.workload for each in results}) == 10
    assert [each.outcome.status for each in results] == [Status.OK] * 37


def test_a_damaged_or_missing_attempt_is_a_failed_trial(copy):
    first, second = sorted((copy / "attempts").iterdir())[:2]
    first.write_text(first.read_text()[:500])
    second.unlink()
    outcomes = [each.outcome for each in Run(copy).results()]
    assert [each.status for each in outcomes] == [Status.FAILED] * 2 + [Status.OK] * 35
    assert first.name in outcomes[0].reason and "never ran" in outcomes[1].reason


def test_a_newer_format_is_refused(copy):
    (copy / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(BadInputError, match="Upgrade meshbench"):
        Run(copy)


def test_a_write_that_is_cut_off_leaves_no_half_file(tmp_path, monkeypatch):
    writer = RunWriter(tmp_path, Run(FORMAT_1).manifest.model_copy(update={"format": 2}))
    writer.add_attempt(0, attempts()[0])

    def killed(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", killed)
    with pytest.raises(KeyboardInterrupt):
        writer.add_attempt(1, attempts()[1])
    first, second, *_ = Run(tmp_path).results()
    assert first.reading and not second.files


@pytest.mark.parametrize(
    ("original", "stray", "why"),
    [
        ("attempts/000003-*", "attempts/000003-1-nebula-medium-tcp-lom-yuki-1 (1).json", "same"),
        ("attempts/000003-*", "attempts/000003-1-nebula-medium-tcp-lom-yuki-1-copy.json", "same"),
        ("attempts/000004-*", "attempts/000003-1-a.json", "same number"),
        ("attempts/000003-*", "attempts/000037-1-beyond.json", "the plan has only 37 trials"),
        ("attempts/000003-*", "attempts/Copy of 000003-1-nebula.json", "such a name"),
        ("attempts/000003-*", "attempts/000003-1-nebula.json.bak", "such a name"),
        ("meshes/000000-*", "meshes/000000-nebula copy.json", "same number"),
        ("profile-checks/000000-*", "profile-checks/medium.json", "such a name"),
    ],
)
def test_a_stray_record_changes_nothing_and_is_named(copy, original, stray, why):
    shutil.copy(next(copy.glob(original)), copy / stray)
    run = Run(copy)
    (warning,) = run.damaged
    assert warning.startswith(f"{stray} is left out") and why in warning
    assert (len(run.meshes), len(run.profile_checks)) == (2, 3)
    assert [(each.outcome.status, len(each.files)) for each in run.results()] == [
        (Status.OK, 1)
    ] * 37
