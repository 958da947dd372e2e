"""A real host's imitations are named before the run."""

from meshbench.rigs.ssh.survey import survey
from meshbench.system.local import ThisMachine
from running import require, stand_in


class Reached(ThisMachine):
    """The survey only looks, as long as it is not root."""

    class login:
        is_root = True

    def connect(self):
        pass


def test_the_survey_names_busybox_with_the_packages_to_install(tmp_path, monkeypatch):
    require("busybox")
    stand_in(tmp_path, monkeypatch, "id", "echo 1000")
    for program in ("ping", "ip"):
        stand_in(tmp_path, monkeypatch, program, f'exec busybox {program} "$@"')
    problems = "\n".join(survey(Reached(), {}).problems)
    assert "is from BusyBox, not from iputils. Install iputils-ping" in problems
    assert "is from BusyBox, not from iproute2. Install iproute2" in problems
    assert "cannot print JSON" not in problems
