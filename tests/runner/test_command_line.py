"""On the fake rig: what the commands print, and their exit status."""

import re

from running import ROOT, samples

ALPHA = ["--modules", ROOT / "tests/fake/modules", "--vpn", "alpha", "--workload", "ping"]


def test_a_run_ends_with_a_scorecard_and_compare_reads_it(tmp_path, rig, cli):
    done = cli("run", *ALPHA, "--profile", "delay 2ms 1ms", "--out", tmp_path)

    assert done.returncode == 0 and done.stdout.startswith("Rig: fake (lom, yuki, luna)")
    assert len(re.findall(r"^\[ ?\d+/12\] .* rtt [\d.]+ ms", done.stdout, re.MULTILINE)) == 12
    assert re.search(r"Adds\s+ms\s+\[1\]\s+Alpha +\d\.\d+", done.stdout.replace("Bare link", ""))
    assert "[1] is the profile delay 2ms 1ms." in done.stdout
    assert len({row["start"] for row in samples(tmp_path)}) == 12
    compared = cli("compare", f"{tmp_path}@internal", f"{tmp_path}@alpha")
    assert compared.returncode == 1 and "1 regression" in compared.stdout


def test_a_failed_trial_is_status_1_and_a_row_without_a_value(tmp_path, rig, cli):
    broken = {"stdout": "", "exit_status": 2, "stderr": "no such luck"}
    rig.on_job = lambda host, job: broken if (host.name, job.role) == ("yuki", "ping") else None
    done = cli("run", *ALPHA, "--repeats", 1, "--out", tmp_path)

    assert done.returncode == 1 and "--retry-failed" in done.stdout
    failed = [row for row in samples(tmp_path) if row["source"] == "yuki"]
    assert [(row["status"], row["value"]) for row in failed] == [("failed", "")] * 2
    assert all("no such luck" in row["reason"] and row["reason"] in done.stdout for row in failed)
    rig.on_job = lambda *_: None
    assert cli("resume", tmp_path, "--retry-failed").returncode == 0
    assert any("succeeded at attempt 2" in row["notes"] for row in samples(tmp_path))


def test_an_interrupted_run_says_how_to_go_on(tmp_path, rig, cli):
    def interrupt(host, command):
        if command.role == "ping":
            raise KeyboardInterrupt

    rig.on_job = interrupt
    done = cli("run", *ALPHA, "--out", tmp_path)
    assert done.returncode == 130 and f"resume {tmp_path}" in done.stdout
    assert not rig.opened[0].is_open
    assert "holds a run already" in cli("run", *ALPHA, "--out", tmp_path).stderr


def test_a_dry_run_opens_nothing(tmp_path, rig, cli):
    done = cli("run", *ALPHA, "--dry-run", "--out", tmp_path / "run")
    assert done.returncode == 0 and "Plan: 12 trials" in done.stdout
    assert not rig.opened and not any(tmp_path.iterdir())


def test_a_folder_without_a_run_cannot_be_resumed(tmp_path, cli):
    done = cli("resume", tmp_path)
    assert done.returncode == 2 and "no run began there" in done.stderr
