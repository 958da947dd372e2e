"""Finds what a VPN left on the hosts: processes, interfaces, routes and firewall rules."""

import re
from collections.abc import Iterable, Sequence

from meshbench.system.host import Host, in_parallel, shell

_COMM_LENGTH = 15

# Link-local and local routes come and go by themselves, and vanish with their interface.
_SURVEY = r"""
ip -o link show | sed 's/^[0-9]*: \([^:@]*\).*/interface \1/'
for family in -4 -6; do
  ip $family -o route show table all 2>/dev/null |
    grep -v -e 'table local' -e '^fe80' -e 'proto ra' -e 'proto dhcp' | sed 's/^/route /'
  ip $family rule show 2>/dev/null | sed 's/^/routing rule /'
done
for save in iptables-save ip6tables-save; do
  $save 2>/dev/null | sed -n 's/^-A /firewall rule /p'
done
nft list tables 2>/dev/null | grep -vE ' ip6? (filter|nat|mangle|raw)$' | sed 's/^/firewall /'
cat /proc/[0-9]*/stat 2>/dev/null | sed -n 's/^\([0-9]*\) (\(.*\)) [^Z] .*/process \2 \1/p'
ls -l /proc/[0-9]*/exe 2>/dev/null | sed -n 's|.* /proc/\([0-9]*\)/exe -> .*/|program \1 |p'
"""


class Baseline:
    """The hosts as they are now, to compare with later."""

    def __init__(self, hosts: Sequence[Host], programs: Iterable[str]) -> None:
        """Real hosts start processes all the time, so only those of `programs` count."""
        self._hosts = hosts
        self._files = {name for program in programs for name in _wrapped_names(program)}
        self._names = {name[:_COMM_LENGTH] for name in self._files}
        self._before = self._survey()

    def additions(self) -> list[str]:
        return sorted(self._survey() - self._before)

    def _survey(self) -> set[str]:
        return set[str]().union(*in_parallel(self._survey_host, self._hosts))

    def _survey_host(self, host: Host) -> set[str]:
        found = set()
        lines = host.succeed(shell(_SURVEY)).splitlines()
        # By its file too, since a process can give itself any name.
        running = [line.split() for line in lines if line.startswith("program ")]
        pids = {words[1] for words in running if self._files.intersection(words[2:3])}
        for line in lines:
            words = re.sub(r"expires \S+|linkdown|congctl \S+", "", line).split()
            if not words or words[0] == "program":
                continue
            if words[0] != "process" or words[1] in self._names or words[-1] in pids:
                found.add(f"{' '.join(words)} on {host.name}")
        return found


def _wrapped_names(program: str) -> list[str]:
    """nixpkgs moves a program aside for each wrapper that it puts in its place."""
    once = [f".{program}-wrapped{'_' * again}" for again in range(3)]
    return [program, *once, f".{once[0]}-wrapped", f"{program}-unwrapped"]
