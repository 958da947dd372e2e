"""Every shipped module, with the real daemons."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import load_catalog
from meshbench.catalog.nix import declarations_root
from meshbench.catalog.render import check_node
from meshbench.model.events import Impair
from meshbench.model.netem import parse_netem
from meshbench.plan.availability import survey
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.local import ThisMachine
from meshbench.vpn.detours import detours
from meshbench.vpn.mesh import Mesh
from vpns.variants import ALL_PASSED, meshbench, outcomes, write_variant

ROOT = declarations_root()
NAMES = sorted(file.parent.name for file in ROOT.glob("clanModules/*/vpn.nix"))


@pytest.fixture(scope="module")
def modules(nix):
    return load_catalog().modules


def why_unusable(module):
    return survey([ThisMachine()], [VpnChoice(module)], []).missing_vpns.get(module.name)


@pytest.fixture(scope="module")
def checks(tunnels, modules, request):
    """The selected checks, side by side: they spend their time waiting for the VPNs' timers."""
    tests = [item for item in request.session.items if "checks" in item.fixturenames]
    names = [test.callspec.params["name"] for test in tests]
    with ThreadPoolExecutor(max_workers=3) as pool:
        yield {
            name: pool.submit(meshbench, "doctor", "--vpn", name)
            for name in names
            if not why_unusable(modules[name])
        }


@pytest.mark.parametrize("name", NAMES)
def test_it_conforms(checks, modules, name):
    if name not in checks:
        pytest.skip(why_unusable(modules[name]))
    done = checks[name].result()
    assert (done.returncode, outcomes(done.stdout)) == (0, ALL_PASSED), done.stdout + done.stderr


@pytest.mark.parametrize("name", NAMES)
def test_each_choice_renders_and_is_in_the_docs(modules, name):
    (row,) = re.findall(rf"^\| \[`{name}`\].*", (ROOT / "docs/vpns.md").read_text(), re.MULTILINE)
    for key, setting in modules[name].vpn.settings.items():
        others = [choice for choice in setting.choices or [] if choice != setting.default]
        assert " ".join(f"`{word}`" for word in [f"{key}={setting.default}", *others]) in row
        for choice in others:
            check_node(modules[name], {key: choice}, ["one", "two", "three"])


def test_no_two_share_an_interface(modules):
    assert len({module.vpn.interface for module in modules.values()}) == len(modules)


def test_asking_for_one_that_is_not_installed_is_status_3(nix, modules, tmp_path):
    fields = '{ binaries = [ "absent-daemon" ]; install.hint = "Ask its makers."; }'
    write_variant(tmp_path / "absent", modules["tinc"].file, fields=fields)
    done = meshbench("doctor", "--vpn", "absent", "--modules", tmp_path)
    assert done.returncode == 3
    assert "Ask its makers." in done.stderr


def test_tinc_meshes_on_a_long_path(tunnels, modules, monkeypatch):
    """Where a key sent through the third host would arrive after a newer one."""
    if why := why_unusable(modules["tinc"]):
        pytest.skip(why)
    monkeypatch.setattr("meshbench.vpn.mesh.CONNECT_SECONDS", 40)
    with Lab(["one", "two", "three"]) as lab:
        lab.apply(Impair(parse_netem("delay 50ms")))
        mesh = Mesh(lab, VpnChoice(modules["tinc"]))
        mesh.up()
        assert detours(mesh) == []
