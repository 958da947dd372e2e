import pytest

from meshbench.model.errors import MissingRequirementError
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.tools import NIX_INSTANTIATE, find_program


@pytest.fixture(scope="session")
def nix():
    if not find_program(NIX_INSTANTIATE.program):
        pytest.skip(f"Nix is missing. {NIX_INSTANTIATE.remedy}")


@pytest.fixture(scope="session")
def tunnels(nix):
    """This machine can run VPNs in a lab."""
    try:
        with Lab(["one", "two"]) as lab:
            lab.require_tunnels()
    except MissingRequirementError as error:
        pytest.skip(str(error))
