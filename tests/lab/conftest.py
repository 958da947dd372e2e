import pytest

from meshbench.execute.profile_check import verify_profile
from meshbench.model.errors import MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.model.network import Profile
from meshbench.rigs.lab.testbed import Lab
from running import require


@pytest.fixture(scope="session", autouse=True)
def lab_works():
    require("nix-instantiate")
    try:
        with Lab(["one", "two"]) as lab:
            lab.require_tunnels()
    except MissingRequirementError as error:
        pytest.skip(str(error))


@pytest.fixture
def verify(monkeypatch):
    """Checks a profile on a lab that may put `loaded` into effect in its place."""

    def checks(lab, words, loaded=None):
        found, apply = [], type(lab).apply
        profile = Profile(name="mine", netem=words)

        def mistaken(event):
            is_swapped = loaded is not None and event.impairment == profile.impairment
            return apply(lab, Impair(parse_netem(loaded)) if is_swapped else event)

        monkeypatch.setattr(lab, "apply", mistaken)
        verify_profile(lab, profile, Impair(profile.impairment), 1, found.append)
        return found

    return checks
