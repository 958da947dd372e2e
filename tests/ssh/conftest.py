"""A real sshd, which ssh starts itself as a proxy command, so that nothing listens."""

import os
import shlex
from pathlib import Path

import pytest

from meshbench.system.tools import find_program
from ssh.client import Client, make_key


@pytest.fixture
def client(tmp_path, monkeypatch):
    """Knows the hosts `first` and `second`. Both are this machine, with no way to become root."""
    if missing := [name for name in ("ssh", "sshd", "setpriv") if not find_program(name)]:
        pytest.skip(f"needs {', '.join(missing)}")
    client = Client(tmp_path)
    client.host_key = make_key(tmp_path / "host_key")
    unprivileged = "--no-new-privs"
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
        unprivileged += " --reuid 65534 --regid 65534 --clear-groups"
    config = tmp_path / "sshd_config"
    config.write_text(
        f'HostKey "{tmp_path}/host_key"\nAuthorizedKeysFile "{tmp_path}/id.pub"\nStrictModes no\n'
        f'ForceCommand cd / && exec setpriv {unprivileged} sh -c "$SSH_ORIGINAL_COMMAND"\n'
        "UsePAM yes\nMaxSessions 3\n"
    )
    sshd = shlex.join([find_program("sshd"), "-i", "-f", str(config), "-E", f"{config}.log"])
    client.configure(f"Host first second\nProxyCommand {sshd}\nHost *")
    monkeypatch.setenv("PATH", client.path)
    return client
