"""No spelling of a key is quoted, whoever made the key."""

import base64
import hashlib
import subprocess
from types import SimpleNamespace

import pytest

from meshbench.catalog.declarations import Generator, NodeConfig, Service
from meshbench.model.errors import HostError
from meshbench.system.host import Host, shell
from meshbench.vpn.keys import KeyFiles, Keys
from meshbench.vpn.mesh import Mesh

KEY = hashlib.sha256(b"a key").digest()
SPELLINGS = {
    "hex": KEY.hex(),
    "HEX": KEY.hex().upper(),
    "half": KEY[8:24].hex(),
    "colons": KEY.hex(":"),
    "escapes": "".join(f"\\x{byte:02x}" for byte in KEY),
    "array": ", ".join(f"{byte:#04x}" for byte in KEY),
    "go": " ".join(map(str, KEY)),
    "rust": ", ".join(map(str, KEY)),
    "base64": base64.b64encode(KEY).decode().rstrip("="),
    "url": base64.urlsafe_b64encode(KEY).decode().rstrip("="),
    "wrapped": base64.b64encode(b"\x08\x01" + KEY).decode().rstrip("="),
    "base32": base64.b32encode(KEY).decode().rstrip("="),
}
STORED = {"binary": KEY, "hex": KEY.hex().encode(), "base64": base64.b64encode(KEY) + b"\n"}
HARMLESS = (
    "cannot run /nix/store/2dsw665dlifai27d3iqb58mb219q1fq1-nebula-1.9.7/bin/nebula on 10.0.0.1"
)


@pytest.mark.parametrize("stored", STORED)
def test_every_spelling_of_a_key_is_masked(stored):
    keys = Keys(KeyFiles(), {"lom": KeyFiles(secret={"key": STORED[stored]})})
    masked = {
        name: keys.secrets.masked(f"key=[{text}] {HARMLESS}") for name, text in SPELLINGS.items()
    }
    assert masked == dict.fromkeys(SPELLINGS, f"key=[[secret]] {HARMLESS}")


class Here(Host):
    def local_command(self, argv):
        return list(argv)


class Dying:
    """Stands in for units that Clan deployed. They log their key, and one of their own making."""

    def __init__(self, file):
        self.node = NodeConfig(services=[Service(name="vpn", run=f"exec vpn --key={file}")])
        self._log = f"log() {{ echo password $(cat {file}) session {KEY.hex()} {HARMLESS}; }}"

    def start(self):
        said = subprocess.check_output(self.command("log"), text=True)
        raise HostError(f"it did not start: {said}")

    def command(self, script):
        return shell(f"{self._log}\n{script}")


def test_the_keys_of_a_deployed_vpn_are_not_quoted(tmp_path):
    (tmp_path / "psk").write_text("tangerine-walrus\n")
    hosts = [Here("lom", 1, "127.0.0.1", "lo")]
    rig = SimpleNamespace(hosts=hosts, deployed_daemons=lambda _: {"lom": Dying(tmp_path / "psk")})
    rig.host, rig.accesses = lambda name: hosts[0], {}
    vpn = SimpleNamespace(host_keys=Generator(secret=["psk"], script=""))
    module = SimpleNamespace(vpn=vpn)
    mesh = Mesh(rig, SimpleNamespace(as_declared=True, module=module, is_star=lambda _: False))
    with pytest.raises(HostError) as failure:
        mesh.up()
    assert str(failure.value).count(f"password [secret] session [secret] {HARMLESS}") == 2
