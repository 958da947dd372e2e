"""Says which build of a VPN is running: its version, and the hash of each of its programs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.declarations import Vpn
from meshbench.rigs.daemons import Daemons
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel, shell

_HASHES = """
for program in $programs; do
  if file=$(command -v "$program"); then echo "$program $(sha256sum < "$file")"; fi
done
"""
# For a build that does not know its own version.
_PACKAGE = """
file=$(readlink -f "$(command -v "$program")")
case $file in
  /nix/store/*) name=${file#*-}; echo "${name%%/*}" ;;
  *) if package=$(dpkg-query --search "$file" 2> /dev/null); then
       dpkg-query --show --showformat='${Package} ${Version}' "${package%%:*}"
     fi ;;
esac
"""


@dataclass(frozen=True)
class Build:
    version: str
    binaries: dict[str, str]


def identify_build(
    vpn: Vpn,
    hosts: Sequence[Host],
    daemons: Mapping[str, Daemons],
    carriers: Sequence[str] = (),
    also: Sequence[str] = (),
    masked: bool = True,
) -> Build:
    """`carriers` ran in the kernel's place. Where hosts differ, each is named with its build."""
    programs = " ".join([*vpn.binaries, *carriers, *also])

    def ask(host: Host) -> tuple[str, dict[str, str]]:
        script, carrier = f"exec 2>&1\n{vpn.version}", next(iter(carriers), "")
        said = host.run(daemons[host.name].command(script, carrier=carrier))
        text = said.stdout.decode(errors="replace")
        lines = (daemons[host.name].secrets.masked(text) if masked else text).strip().splitlines()
        version = lines[0].strip()[:200] if lines and said.returncode == 0 else "unknown"
        if not re.search(r"\d\.\d", version) and programs:
            packaged = daemons[host.name].command(_PACKAGE, program=carrier or programs.split()[0])
            version = host.succeed(packaged).strip() or version
        return version, _hashes(host, daemons[host.name].command(_HASHES, programs=programs))

    answers = in_parallel(ask, hosts)
    version, binaries = answers[0][0], dict(answers[0][1])
    for host, (own_version, hashes) in zip(hosts, answers, strict=True):
        if own_version != answers[0][0]:
            version += f"; {own_version} on {host.name}"
        for program, digest in hashes.items():
            if binaries.setdefault(program, digest) != digest:
                binaries[f"{program} on {host.name}"] = digest
    return Build(version, binaries)


def installed_hashes(testbed: Testbed, choice: VpnChoice) -> dict[str, dict[str, str]]:
    """By host, the hash of each program that a start would run now. It starts nothing."""
    daemons = (
        testbed.deployed_daemons(choice.module) if choice.module and choice.as_declared else None
    )
    programs = " ".join(choice.programs)
    on_path = shell(
        f"programs=$1 PATH=${{2:+$2:}}$PATH{_HASHES}", programs, choice.bin_folder or ""
    )

    def ask(host: Host) -> tuple[str, dict[str, str]]:
        command = daemons[host.name].command(_HASHES, programs=programs) if daemons else on_path
        return host.name, _hashes(host, command)

    return dict(in_parallel(ask, testbed.hosts))


def _hashes(host: Host, command: Sequence[str]) -> dict[str, str]:
    return {line.split()[0]: line.split()[1] for line in host.succeed(command).splitlines()}
