"""Guests with Debian's kernel, systemd and sshd, on a bridge in a namespace with no way out."""

import contextlib
import os
import platform
import shutil
import signal
import subprocess
from pathlib import Path

from meshbench.system.host import wait_until
from qemu.disk import build_disk
from qemu.kernel import build_initramfs, debian_kernel
from ssh.client import Client

_PROGRAMS = ["qemu-system-x86_64", "busybox", "depmod", "mke2fs", "apt-get", "ssh", "sshd", "sudo"]
_PROGRAMS += ["/lib/systemd/systemd", "ip", "ethtool", "ping", "iperf3", "iptables", "setpriv"]
_NETWORK = "10.199.0"
_BOOT_SECONDS = 300
# With fixed addresses, QEMU translates each library once, and not for every process.
_KERNEL_OPTIONS = (
    "console=ttyS0 quiet mitigations=off tsc=reliable no_timer_check cryptomgr.notests "
    "norandmaps nokaslr apparmor=0 audit=0 init_on_alloc=0 systemd.unit=multi-user.target"
)
_SWITCH = f"""
set -e
ip link set lo up
ip link add switch type bridge
ip address add {_NETWORK}.254/24 dev switch
ip link set switch up
for port; do ip tuntap add "$port" mode tap vnet_hdr; ip link set "$port" master switch up; done
echo ready
exec cat
"""


def why_not():
    """What keeps guests from running on this machine, or nothing."""
    if platform.machine() != "x86_64" or os.geteuid() != 0 or not Path("/dev/net/tun").exists():
        return "guests need root and /dev/net/tun on x86-64"
    missing = [program for program in _PROGRAMS if not shutil.which(program)]
    return f"guests need {', '.join(missing)}" if missing else ""


class Guest:
    def __init__(self, name, number, folder, client):
        self.name = name
        self.address = f"{_NETWORK}.{number}"
        self.number = number
        self.console = folder / name / "console.log"
        self.process = None
        self._ssh = [client.program, "-oBatchMode=yes", "-oConnectTimeout=20"]
        self._ssh += [f"-oControlPath={folder}/{number}", "-oControlMaster=auto"]
        self._ssh += ["-oControlPersist=60", "-oServerAliveInterval=10", f"root@{self.address}"]

    def run(self, script, timeout=180):
        """Through a connection of the test's own, whatever the rig does."""
        return subprocess.run(
            [*self._ssh, "sh"], input=script, capture_output=True, text=True, timeout=timeout
        )

    def succeed(self, script, timeout=180):
        done = self.run(f"set -e\n{script}", timeout)
        assert done.returncode == 0, f"{self.name}: {script}\n{done.stdout}{done.stderr}"
        return done.stdout

    def forget_connection(self):
        subprocess.run([*self._ssh, "-O", "exit"], capture_output=True)

    def wait_until_up(self):
        def is_up():
            console = self.console.read_text(errors="replace")
            assert self.process.poll() is None and "Kernel panic" not in console, console
            # sshd answers while the link's IPv6 address is still on probation and has no route.
            return "local fe80:" in self.run("ip -6 route show table local dev eth0").stdout

        assert wait_until(is_up, _BOOT_SECONDS, interval=1), self.console.read_text()

    @contextlib.contextmanager
    def frozen(self):
        """It falls silent, as after a power cut: no connection is closed."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Guests:
    def __init__(self, folder, names=("lom", "yuki", "luna"), cores=1):
        self._folder, self._names, self._cores = folder, names, cores
        self._switch = None
        self.all = []

    def __iter__(self):
        return iter(self.all)

    @property
    def specs(self):
        """The second guest is reached through sudo."""
        return [f"{g.name}={'admin' if g.number == 2 else 'root'}@{g.address}" for g in self.all]

    def __enter__(self):
        try:
            self._boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for guest in self.all:
            guest.forget_connection()
            guest.process.kill()
            guest.process.wait()
        if self._switch:
            self._switch.communicate()

    def _boot(self):
        kernel = debian_kernel()
        initramfs = build_initramfs(kernel, self._folder)
        self._switch = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", _SWITCH, "sh", *(f"to-{n}" for n in self._names)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._switch.stdout.readline() == b"ready\n"
        inside = ["nsenter", f"--net=/proc/{self._switch.pid}/ns/net"]
        self.client = Client(self._folder, inside)
        for number, name in enumerate(self._names, start=1):
            guest = Guest(name, number, self._folder, self.client)
            image, host_key = build_disk(
                self._folder / name, name, guest.address, kernel, self.client.public_key
            )
            self.client.trust(guest.address, host_key)
            with guest.console.open("wb") as console:
                guest.process = subprocess.Popen(
                    [*inside, *self._qemu(guest, kernel, initramfs, image)],
                    stdin=subprocess.DEVNULL,
                    stdout=console,
                    stderr=console,
                    start_new_session=True,  # Linux shares the cores out by session
                )
            self.all.append(guest)
        for guest in self.all:
            guest.wait_until_up()

    def _qemu(self, guest, kernel, initramfs, image):
        mac = f"52:54:00:00:00:{guest.number:02}"
        return [
            *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-accel", "tcg"),
            *("-nodefaults", "-display", "none", "-serial", "stdio"),
            *("-m", "1024", "-smp", str(self._cores), "-cpu", "qemu64,+rdrand"),
            *("-kernel", kernel / "vmlinuz", "-initrd", initramfs, "-append", _KERNEL_OPTIONS),
            *("-drive", f"file={image},format=raw,if=virtio,cache=unsafe"),
            "-virtfs",
            "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
            *("-netdev", f"tap,id=link,ifname=to-{guest.name},script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=link,romfile=,mac={mac}"),
        ]
