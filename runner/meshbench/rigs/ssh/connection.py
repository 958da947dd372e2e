"""A host behind the system's OpenSSH. Its commands share a connection that ends with the runner."""

import re
import select
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from meshbench.model.errors import HostError
from meshbench.rigs.ssh import paths
from meshbench.rigs.ssh.targets import Target
from meshbench.system.host import Host, last_lines, shell
from meshbench.system.tools import SYSTEM_FOLDERS

_SSH_FAILED = 255
_LOGIN_SECONDS = 60
# Host keys, identities, ports and jump hosts are left to the user's configuration.
_OPTIONS = {
    "BatchMode": "yes",
    "ClearAllForwardings": "yes",
    "ConnectTimeout": "15",
    "ControlPersist": "no",
    "ForwardAgent": "no",
    "ForwardX11": "no",
    "LogLevel": "INFO",
    "RemoteCommand": "none",
    "RequestTTY": "no",
    "ServerAliveCountMax": "5",
    "ServerAliveInterval": "3",
}
_GREETING = "meshbench-login"
_HOLD_OPEN = f"""
read -r boot < /proc/sys/kernel/random/boot_id
printf '\\n%s\\n' "{_GREETING} $(id -u) ${{boot:-unknown}} ${{SSH_CONNECTION:-- 0 - 22}} $PATH"
exec cat > /dev/null
"""


@dataclass(frozen=True)
class Login:
    is_root: bool
    boot: str  # changes at each boot
    address: str  # where sshd took the connection
    port: int
    path: str


class SshHost(Host):
    """While it is away, every command fails at once with the reason."""

    login: Login
    is_remote = True

    def __init__(self, target: Target, folder: Path, run_id: str) -> None:
        super().__init__(target.name, target.index, address="", interface="")
        self.target = target
        self.run_id = run_id
        self.uses_sudo = False
        self._socket = folder / str(target.index)
        self._log = folder / f"{target.index}.log"
        self._master: subprocess.Popen[bytes] | None = None
        self._trouble = ""
        self._reserved_for: threading.Thread | None = None

    @property
    def path(self) -> str:
        folders = [*self.login.path.split(":"), *SYSTEM_FOLDERS]
        return ":".join(dict.fromkeys(folder for folder in folders if folder.startswith("/")))

    @property
    def connected(self) -> bool:
        master = self._master
        return master is not None and master.poll() is None

    @property
    def absence(self) -> str:
        """Why the host takes no commands now, or nothing."""
        if self.connected and self._reserved_for in (None, threading.current_thread()):
            return ""
        return f"{self.name} has dropped out: {self._trouble or self._last_words()}"

    def connect(self) -> None:
        self.disconnect()
        self._log.write_bytes(b"")
        command = self._ssh("yes", shell(_HOLD_OPEN))
        with self._log.open("ab") as log:
            self._master = master = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )
        login = _read_login(master)
        # With StrictHostKeyChecking=no, ssh only warns of a changed key.
        if login is None or _key_has_changed(self._said()):
            self.disconnect()
            raise HostError(self._refusal())
        self.login = login

    def disconnect(self) -> None:
        master, self._master = self._master, None
        if master:
            master.terminate()
            master.wait()
            for pipe in (master.stdin, master.stdout):
                assert pipe
                pipe.close()
        self._socket.unlink(missing_ok=True)

    def reserve(self, trouble: str = "") -> None:
        """Be away for all threads but this one, until `release`."""
        self._trouble = trouble or self._trouble or self._last_words()
        self._reserved_for = threading.current_thread()

    def release(self) -> None:
        self._trouble, self._reserved_for = "", None

    def require_present(self) -> None:
        if absence := self.absence:
            raise HostError(absence)

    def local_command(self, argv: Sequence[str]) -> list[str]:
        self.require_present()
        variables = {
            "LC_ALL": "C",
            "PATH": self.path,
            "HOME": paths.HOME,
            "TMPDIR": paths.TEMPORARY,
            paths.RUN_VARIABLE: self.run_id,
        }
        sudo = ["sudo", "-n"] if self.uses_sudo else []
        environment = [f"{name}={value}" for name, value in variables.items()]
        return self._ssh("no", [*sudo, "env", "-i", *environment, *argv])

    def run(
        self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float = 60
    ) -> subprocess.CompletedProcess[bytes]:
        master = self._master
        done = super().run(argv, stdin=stdin, timeout=timeout)
        if done.returncode == _SSH_FAILED and master:
            try:
                master.wait(0.5)
            except subprocess.TimeoutExpired:
                return done
            raise HostError(self.absence or f"{self.name} dropped out for a moment")
        return done

    def _ssh(self, is_master: str, argv: Sequence[str]) -> list[str]:
        # Past sshd's MaxSessions, ssh makes a connection of its own, and says so in this log.
        log = [] if is_master == "yes" else ["-E", f"{self._log}.commands"]
        options = [f"-o{name}={value}" for name, value in _OPTIONS.items()]
        sharing = [f"-oControlMaster={is_master}", "-S", str(self._socket).replace("%", "%%")]
        command = " ".join(map(quote, argv))
        return ["ssh", *options, *sharing, *log, "--", self.target.destination, command]

    def _said(self) -> str:
        return self._log.read_text(errors="replace")

    def _last_words(self) -> str:
        said = self._said()
        return last_lines(said, 1) if said.strip() else "its SSH connection has closed"

    def _refusal(self) -> str:
        said, attempt = self._said(), f"`ssh {self.target.destination}`"
        if _key_has_changed(said):
            return (
                "its host key has changed, so it may be another machine. "
                f"If you know why, run {attempt}, which says how to forget the old key."
            )
        if "Host key verification failed" in said:
            return f"its host key is not known yet. Run {attempt} once, and check the fingerprint."
        return (
            f"cannot log in ({last_lines(said, 1).rstrip('.')}). "
            f"Make {attempt} work without a prompt, with a key or an agent."
        )


def quote(word: str) -> str:
    """For the user's login shell. Unlike sh, fish reads backslashes inside single quotes."""
    return "'" + re.sub(r"['\\]", lambda special: f"'\\{special[0]}'", word) + "'"


def _key_has_changed(said: str) -> bool:
    return "REMOTE HOST IDENTIFICATION HAS CHANGED" in said


def _read_login(master: subprocess.Popen[bytes]) -> Login | None:
    assert master.stdout
    while select.select([master.stdout], [], [], _LOGIN_SECONDS)[0]:
        if not (line := master.stdout.readline()):
            master.wait()
            break
        words = line.decode(errors="replace").rstrip("\n").split(" ", 7)
        if words[0] == _GREETING:
            _, user, boot, _, _, address, port, path = words
            return Login(user == "0", boot, address, int(port), path)
    return None
