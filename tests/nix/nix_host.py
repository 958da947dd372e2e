"""A root with Nix and no /usr/bin, in which the flake builds from a stand-in for nixpkgs."""

import json
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

from meshbench.system.tools import find_program
from nix.workbench import PROJECT, write

STAND_INS = Path(__file__).with_name("stand-ins")
NIX = "/machine/usr/bin/nix"
SYSTEM = "/run/current-system/sw/bin"

_PROJECT_FILES = """LICENSE Listings README.md analysis bench clanModules docs flake.nix lib
machines profiles pyproject.toml runner setup studies"""
_FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nada:x:1000:100::/home/ada:/bin/sh\n",
    "etc/group": "root:x:0:\nusers:x:100:\n",
    "etc/static/hosts": "127.0.0.1 localhost nixos\n",
    "etc/nix/nix.conf": "experimental-features = nix-command flakes\nsandbox = false\n"
    "build-hook = /etc/nix/build-remote\nsubstituters =\n"
    "build-users-group =\nflake-registry = /etc/nix/registry.json\n",
    "etc/nix/registry.json": '{"version": 2, "flakes": []}',
    "etc/sudoers": "Defaults !fqdn\nada ALL=(ALL) NOPASSWD: ALL\n",
    "etc/pam.d/sudo": "account required pam_permit.so\nsession required pam_permit.so\n",
}
# As NixOS does at boot: the system is a link into the store, and setuid programs have a tmpfs.
_ACTIVATE = f"""
set -e
PATH=/machine/usr/bin
hostname nixos
mount -t tmpfs -o mode=755 run /run
mkdir -p /run/wrappers /run/systemd/resolve
ln -s /nix/store/{"0" * 32}-system /run/current-system
mount -t tmpfs -o mode=755 wrappers /run/wrappers
mkdir /run/wrappers/wrappers.x
ln -s /run/wrappers/wrappers.x /run/wrappers/bin
install -m 4755 $PATH/sudo /run/wrappers/bin
ln -s $PATH/mount /run/wrappers/bin
echo nameserver 127.0.0.53 > /run/systemd/resolve/stub-resolv.conf
rm -f /nix/var/nix/daemon-socket/socket
nix-daemon > /dev/null 2>&1 &
until [ -S /nix/var/nix/daemon-socket/socket ]; do kill -0 $!; sleep 0.05; done
setpriv --reuid 1000 --regid 100 --clear-groups env -i HOME=/home/ada SHELL={SYSTEM}/bash \
  PATH=/run/wrappers/bin:{SYSTEM} {SYSTEM}/bash -c "$1"
"""


def _on_machine(program):
    """A program that this machine lacks is there, and does not work."""
    file = Path(sys.executable if program == "python3" else find_program(program) or "/bin/false")
    file = (
        file.resolve()
        if program == "python3" or file.is_symlink()
        else file.parent.resolve() / file.name
    )
    return f"/machine{file}" if file.is_relative_to("/usr") else str(file)


class NixHost:
    def __init__(self, root):
        self.root = root
        listed = tomllib.loads((STAND_INS / "programs.toml").read_text())
        self.programs = {
            package: {name: _on_machine(name) for name in names.split()}
            for package, names in listed.items()
        }
        self.programs["bash"]["sh"] = self.programs["bash"]["bash"]
        self._lay_out()
        self._add_flake()

    def _lay_out(self):
        folders = "bin dev mnt nix/store proc root run sys tmp var/lib work home/ada"
        for folder in folders.split():
            (self.root / folder).mkdir(parents=True)
        self.root.chmod(0o755)
        for folder in ("tmp", "work"):
            (self.root / folder).chmod(0o1777)
        shutil.chown(self.root / "home/ada", 1000, 100)
        for file, text in _FILES.items():
            write(self.root / file, text)
        shutil.copy("/etc/ld.so.cache", self.root / "etc")
        shutil.copytree("/etc/alternatives", self.root / "etc/alternatives", symlinks=True)
        (self.root / "bin/sh").symlink_to(self.programs["bash"]["sh"])
        (self.root / "etc/nix/build-remote").symlink_to(NIX)
        (self.root / "var/run").symlink_to("/run")
        (self.root / "etc/hosts").symlink_to("/etc/static/hosts")
        (self.root / "etc/resolv.conf").symlink_to("/run/systemd/resolve/stub-resolv.conf")
        system = self.root / f"nix/store/{'0' * 32}-system/sw/bin"
        system.mkdir(parents=True)
        for package in ("bash", "coreutils", "nix", "util-linux"):
            for name, file in self.programs[package].items():
                (system / name).symlink_to(file)

    def _add_flake(self):
        shutil.copytree(STAND_INS, self.root / "stand-ins")
        machine = {
            "programs": self.programs,
            "dependencies": sysconfig.get_path("purelib"),
            "sitePackages": f"lib/python{sysconfig.get_python_version()}/site-packages",
        }
        write(self.root / "stand-ins/nixpkgs/machine.json", json.dumps(machine))
        flake, ignore = self.root / "flake", shutil.ignore_patterns("__pycache__")
        flake.mkdir()
        for name in _PROJECT_FILES.split():
            if (PROJECT / name).is_dir():
                shutil.copytree(PROJECT / name, flake / name, ignore=ignore)
            else:
                shutil.copy(PROJECT / name, flake)
        # A lock of its own, so that every command is as a user would type it.
        done = self.nix(
            "flake", "lock", "/flake", "--override-input", "clan-core", "/stand-ins/clan-core"
        )
        assert done.returncode == 0, done.stderr

    def run(self, *command):
        """As root, in /work, with an empty PATH and a read-only store."""
        files = [Path(file) for each in self.programs.values() for file in each.values()]
        outside = {file.parent for file in files if not file.is_relative_to("/machine")}
        outside |= {Path(sys.base_prefix), Path(sysconfig.get_path("purelib"))}
        shared = sorted(each for each in outside if not each.is_relative_to("/usr"))
        unshare = ["unshare", "--mount", "--net", "--uts", "--pid", "--fork", "--kill-child"]
        boot = ["sh", STAND_INS / "boot.sh", self.root, *shared, "--"]
        return subprocess.run(
            [*unshare, *boot, "PATH=", "HOME=/root", *command],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            capture_output=True,
            text=True,
            timeout=600,
        )

    def nix(self, *arguments):
        return self.run(NIX, *arguments)

    def on_nixos(self, script):
        """As an ordinary user of a host that is shaped like NixOS, with its Nix daemon."""
        return self.run("/bin/sh", "-c", _ACTIVATE, "sh", script)

    def paste(self, command, folder="/work"):
        return self.on_nixos(f"cd {shlex.quote(folder)} && {command}")
