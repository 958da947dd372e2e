"""Verifies what pings' loss and delay cannot show: corruption, and the path's MTU."""

from collections.abc import Sequence

from meshbench.execute.bottleneck_check import HostPair
from meshbench.model.errors import MissingRequirementError
from meshbench.model.impairment import Impairment
from meshbench.system.host import Host, in_parallel, shell

_PING_HEADERS = 28
_PINGS = 30


def damaged_pings(hosts: Sequence[Host], netem: Impairment) -> int:
    """A running total of those that arrived with a wrong checksum."""

    def count(host: Host) -> int:
        lines = host.succeed(["grep", "^Icmp:", "/proc/net/snmp"]).splitlines()
        return int(dict(zip(*map(str.split, lines), strict=True))["InCsumErrors"])

    return sum(in_parallel(count, hosts)) if netem.corrupt else 0


def require_checked_replies(hosts: Sequence[Host], netem: Impairment) -> None:
    """On a raw socket, ping takes a damaged reply for a good one, whatever time it then holds."""
    for host in hosts if netem.corrupt else ():
        said = host.succeed(shell("id -g; cat /proc/sys/net/ipv4/ping_group_range"))
        group, least, most = map(int, said.split())
        if not least <= group <= most:
            raise MissingRequirementError(
                f"Under `corrupt`, ping on {host.name} would count damaged replies. Run "
                "`sysctl net.ipv4.ping_group_range='0 2147483647'` there, so that its kernel "
                "checks them."
            )


def mtu_discrepancy(netem: Impairment, link: HostPair) -> str:
    if netem.mtu is None:
        return ""

    def ping(size: int) -> str:
        wait = f"{0.2 + netem.longest_rtt_ms / 1e3:.2f}"
        pings = ["-c", str(_PINGS), "-i", "0.01", "-l", "3", "-W", wait]
        whole = ["-M", "do", "-s", str(size - _PING_HEADERS)]
        done = link[0].run(["ping", "-n", *pings, *whole, link[1].placement.reached_at[0]])
        return (done.stdout + done.stderr).decode(errors="replace")

    if "bytes from" not in ping(netem.mtu):
        return f"packets of {netem.mtu} bytes do not pass"
    said = ping(netem.mtu + 1)
    if "bytes from" in said:
        return f"packets of {netem.mtu + 1} bytes pass"
    if ("Frag needed" in said or "too long" in said) == netem.is_blackhole:
        return f"{'an' if netem.is_blackhole else 'no'} ICMP message tells of its MTU"
    return ""
