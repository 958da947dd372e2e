"""The programs that meshbench drives, and where they come from."""

import os
import shutil
from dataclasses import dataclass

# Debian keeps ip, tc and several daemons here, off an ordinary user's PATH.
SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/sbin", "/sbin")


@dataclass(frozen=True)
class Tool:
    program: str
    debian: str
    nixpkgs: str
    version_option: str = "--version"
    feature: str = ""  # what its version text must mention, where builds differ
    maker: str = ""  # likewise, where BusyBox or another package has a lesser one of that name
    oldest: str = ""

    @property
    def title(self) -> str:
        return f"{self.program} with {self.feature}" if self.feature else self.program

    @property
    def remedy(self) -> str:
        packages = {"Debian": self.debian, "nixpkgs": self.nixpkgs}
        listed = " or ".join(f"{name} ({source})" for source, name in packages.items() if name)
        return f"Install {listed}."


NIX_INSTANTIATE = Tool("nix-instantiate", "nix-bin", "nix")
IP = Tool("ip", "iproute2", "iproute2", "-V", maker="iproute2")
TC = Tool("tc", "iproute2", "iproute2", "-V", maker="iproute2")
SS = Tool("ss", "iproute2", "iproute2", "-V", maker="iproute2")
PING = Tool("ping", "iputils-ping", "iputils", "-V", maker="iputils")
IPERF3 = Tool("iperf3", "iperf3", "iperf3")
IPTABLES = Tool("iptables", "iptables", "iptables")
ETHTOOL = Tool("ethtool", "ethtool", "ethtool")
NFT = Tool("nft", "nftables", "nftables")
CONNTRACK = Tool("conntrack", "conntrack", "conntrack-tools")
UNSHARE = Tool("unshare", "util-linux", "util-linux", maker="util-linux")
NSENTER = Tool("nsenter", "util-linux", "util-linux", maker="util-linux")
MOUNT = Tool("mount", "mount", "util-linux", maker="util-linux")
TAR = Tool("tar", "tar", "gnutar")
TIMEOUT = Tool("timeout", "coreutils", "coreutils", maker="coreutils")
DATE = Tool("date", "coreutils", "coreutils", maker="coreutils")  # for %N
PYTHON = Tool("python3", "python3", "python3")
OPENSSL = Tool("openssl", "openssl", "openssl", "version")
NGINX = Tool("nginx", "nginx-light", "nginx", "-V", oldest="1.19.5")  # for -e

# What every host needs, whatever it measures.
HOST_TOOLS = (IP, TC, SS, PING, UNSHARE, TAR, TIMEOUT, DATE)
LAB_TOOLS = (IPTABLES, ETHTOOL, NSENTER, MOUNT)
NAT_TOOLS = (NFT, CONNTRACK)


def search_path() -> list[str]:
    folders = [*os.environ.get("PATH", os.defpath).split(os.pathsep), *SYSTEM_FOLDERS]
    return list(dict.fromkeys(os.path.realpath(folder) for folder in folders if folder))


def find_program(program: str) -> str | None:
    return shutil.which(program, path=os.pathsep.join(search_path()))
