"""What a VPN leaves behind is found under any name, and its own name collides with nothing."""

import shutil
from pathlib import PurePosixPath

import pytest

from meshbench.catalog.loading import is_valid_name
from meshbench.catalog.render import Folders
from meshbench.rigs.lab.testbed import Lab
from meshbench.rigs.ssh import paths
from meshbench.system.host import shell, wait_until
from meshbench.vpn.leftovers import Baseline
from meshbench.workloads.support.work_folder import WORK


def test_a_wrapped_or_renamed_program_is_a_leftover(tmp_path):
    script = 'printf "${1:-$(cat /proc/$$/comm)}" > /proc/$$/comm; echo up; sleep 60; :'
    cases = {".tailscaled-wrapped": "", "..tinc-wrapped-wrapped": "", "tinc": "worker", "other": ""}
    with Lab(["a", "b"], [str(tmp_path)]) as lab:
        baseline = Baseline(lab.hosts, ["tailscaled", "tinc"])
        jobs = []
        for file, name in cases.items():
            shutil.copy(shutil.which("sh"), tmp_path / file)
            command = [str(tmp_path / file), *shell(script, name)[1:]]
            jobs.append(lab.hosts[0].start(command, deadline=60))
        assert wait_until(lambda: all("up" in job.output() for job in jobs), 30)
        found = {each.split()[1] for each in baseline.additions()}
        for job in jobs:
            job.stop("KILL")
    assert found == {".tailscaled-wra", "..tinc-wrapped-", "worker"}


@pytest.mark.parametrize("own", [WORK, paths.HOME, paths.TEMPORARY])
def test_no_vpn_can_be_named_after_a_folder_of_the_harness(own):
    folder = PurePosixPath(own)
    assert PurePosixPath(Folders.of(folder.name).state).parent == folder
    assert not is_valid_name(folder.name)
