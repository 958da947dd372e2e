"""The lab's namespaces. They are anonymous, and they end with the runner, however it ends.

The centre's first process is PID 1 of a PID namespace that holds everything else. It blocks on a
pipe from the runner; when that pipe closes, the kernel kills all that the lab ever started.
"""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.rigs.lab.requirements import AS_OWN_ROOT, NEW_NAMESPACES
from meshbench.system.host import Host, last_lines, shell
from meshbench.system.invocation import command_line
from meshbench.system.tools import search_path

_PRIVATE_FOLDERS = ("/run", "/var/lib")
# A link to the runner's own, so that recorded commands hold no path of the user's.
_PYTHON = "/run/python3"
_PACKAGE_VERSIONS = "/var/lib/dpkg"
# NixOS reaches its programs, its shells and its kernel modules through these.
_NIXOS_SYSTEM = ("/run/current-system", "/run/booted-system")
_HOME = "/var/lib/meshbench/home"
# These would point a daemon at the user's own proxy, session or Nix store.
_FOREIGN_VARIABLES = ("XDG_", "NIX_", "DBUS_", "SSH_", "LC_", "NOTIFY_SOCKET")

# $1 is the host name and $2 Python. The other folders must stay visible inside the private ones.
_FIRST_PROCESS = f"""
set -e
read -r outer_pid _ < /proc/self/stat
name=$1 python=$2; shift 2
for private in {" ".join(_PRIVATE_FOLDERS)}; do
  [ -d $private ] || continue
  cd $private
  mount -n -t tmpfs -o mode=755 lab $private
  for kept; do
    case $kept in $private/*)
      mkdir -p "$kept"
      mount -n --no-canonicalize --rbind "./${{kept#$private/}}" "$kept"
    esac
  done
done
cd /
mkdir -p {_HOME} /run/tmp
ln -sf "$python" {_PYTHON}
if [ -n "$name" ]; then
  mount -n -t proc proc /proc
  mount -n -t sysfs sysfs /sys 2>/dev/null || true
  "$python" -I -S -c 'import _socket, sys; _socket.sethostname(sys.argv[1])' "$name"
  : > /run/resolv.conf
  printf '127.0.0.1 localhost %s\\n::1 localhost\\n' "$name" > /run/hosts
  for file in resolv.conf hosts; do
    if [ -f /etc/$file ]; then mount -n --bind /run/$file /etc/$file; fi
  done
fi
echo "$outer_pid"
exec >/dev/null 2>&1
cat
exit
"""


class Namespace(Host):
    """A host of the lab or, with no `centre` given, the centre itself."""

    python = _PYTHON

    def __init__(
        self,
        name: str,
        index: int,
        address: str,
        centre: "Namespace | None",
        visible: Sequence[str] = (),
    ) -> None:
        super().__init__(name, index, address, "eth0")
        self._as_user = os.geteuid() != 0
        self._environment = _environment()
        self.pid = 0
        unshare = list(NEW_NAMESPACES)
        if centre:
            unshare = [*centre._enter("--pid"), *unshare]
        elif self._as_user:
            unshare = [*AS_OWN_ROOT, *unshare]
        own = [sys.prefix, sys.base_prefix, str(package_parent())]
        kept = [*search_path(), *visible, *own, *_NIXOS_SYSTEM, _PACKAGE_VERSIONS]
        self._process = subprocess.Popen(
            unshare + shell(_FIRST_PROCESS, name if centre else "", sys.executable, *_hidden(kept)),
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def wait_until_ready(self) -> None:
        assert self._process.stdout
        said = []
        for line in self._process.stdout:
            if line.strip().isdigit():
                self.pid = int(line)
                return
            said.append(line)
        raise MissingRequirementError(
            f"The lab cannot set up {self.name}: {last_lines(''.join(said))}. "
            f"Put that right, and check with `{command_line('doctor')}`."
        )

    @property
    def root(self) -> str:
        """Its files, as the runner reaches them."""
        return f"/proc/{self.pid}/root"

    def local_command(self, argv: Sequence[str]) -> list[str]:
        return [*self._enter("--pid", "--net", "--mount", "--uts", "--ipc"), *argv]

    def local_environment(self) -> Mapping[str, str]:
        return self._environment

    def close(self) -> None:
        self.release()
        assert self._process.stdout
        self._process.wait()
        self._process.stdout.close()

    def release(self) -> None:
        """Its first process then ends, and with it all others."""
        assert self._process.stdin
        self._process.stdin.close()

    def _enter(self, *namespaces: str) -> list[str]:
        if self._process.poll() is not None:  # its process id may be anyone's by now
            raise HostError(f"the lab's {self.name} has been killed")
        user = ["--user", "--preserve-credentials"] if self._as_user else []
        return ["nsenter", "--target", str(self.pid), *user, *namespaces, "--"]


def package_parent() -> Path:
    return Path(__file__).resolve().parents[3]


def _hidden(folders: Sequence[str]) -> list[str]:
    prefixes = tuple(f"{private}/" for private in _PRIVATE_FOLDERS)
    return sorted({path for path in folders if path.startswith(prefixes) and Path(path).is_dir()})


def _environment() -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN_VARIABLES) and not name.lower().endswith("_proxy")
    }
    path = os.pathsep.join(search_path())
    return inherited | {"PATH": path, "LC_ALL": "C", "HOME": _HOME, "TMPDIR": "/run/tmp"}
