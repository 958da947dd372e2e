"""What only a lab host can show, since nothing else runs on it: any stray process or file."""

from collections.abc import Sequence

from meshbench.system.host import Host, shell

# A process that outlives its service is adopted by the host's first. The lab's own files are the
# services' logs and process ids.
_SURVEY = r"""
cat /proc/[0-9]*/stat 2>/dev/null | sed -n 's/^\([0-9]*\) (\(.*\)) [^Z] 1 .*/process \2 \1/p'
find /run /var/lib -xdev ! -type d ! -path '/run/meshbench-*' ! -name xtables.lock |
  sed 's/^/file /'
"""


def processes_and_files(hosts: Sequence[Host]) -> set[str]:
    return {
        f"{line} on {host.name}"
        for host in hosts
        for line in host.succeed(shell(_SURVEY)).splitlines()
    }
