import pytest

from meshbench.model.errors import MissingRequirementError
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
