"""A run's hold on a host. Unless the run keeps renewing it, the host cleans up by itself."""

import getpass
import os
import socket
from collections.abc import Collection, Sequence

from meshbench.model.errors import HostError
from meshbench.rigs.ssh import paths
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.units import install_script, write_script
from meshbench.system.host import shell

LEASE_SECONDS = 45
RENEW_SECONDS = 10
_TICK_SECONDS = 5

# Each change is noted before it is made.
UNDO_NETWORK = f"{paths.VOLATILE}/undo"  # one command a line, to be run from the last
STOP_VPNS = f"{paths.RIG}/stop"  # a script for each VPN that is up
APPLY_NETWORK = f"{paths.RIG}/network"  # run again at boot

_ALIVE = f"{paths.VOLATILE}/alive"
_OWNER = f"{paths.RIG}/owner"
_CLEAN_UP_FILE = f"{paths.RIG}/clean-up"
_LOCK = "exec 9< /var/lib; flock 9"  # on a folder that is there anyway, to leave no file behind

_GUARD = f"""
missed=0
while [ $missed -lt {LEASE_SECONDS // _TICK_SECONDS} ]; do
  sleep {_TICK_SECONDS}
  if [ -e {_ALIVE} ]; then rm -f {_ALIVE}; missed=0; else missed=$((missed + 1)); fi
done
echo "no word from the controller for {LEASE_SECONDS} s: cleaning up"
{_LOCK}
exec sh {_CLEAN_UP_FILE} guard
"""

# What workloads/support/network.py sets up for one trial.
_UNDO_TRIAL = """
for family in -4 -6; do ip $family route flush table all proto 177; done 2> /dev/null
for tables in iptables ip6tables; do
  if $tables -w -S meshbench; then
    $tables -w -D INPUT -j meshbench; $tables -w -F meshbench; $tables -w -X meshbench
  fi
done > /dev/null 2>&1
"""

_CLEAN_UP = f"""
read -r run _ < {_OWNER}
jobs=$(grep -lsxz "{paths.RUN_VARIABLE}=$run" /proc/[0-9]*/environ | cut -d/ -f3)
[ -z "$jobs" ] || kill -s KILL $jobs 2> /dev/null
[ ! -f {UNDO_NETWORK} ] || tac {UNDO_NETWORK} | sh
for script in {STOP_VPNS}/*; do [ ! -f "$script" ] || sh "$script"; done
{_UNDO_TRIAL}
[ "$1" = guard ] || systemctl stop {paths.GUARD_UNIT} 2> /dev/null
wants={paths.UNITS}/multi-user.target.wants
rm -rf {paths.RUN} {paths.RIG} {paths.VOLATILE} \\
  {paths.UNITS}/{paths.UNIT_PREFIX}* $wants/{paths.UNIT_PREFIX}*
rmdir $wants {paths.UNITS} 2> /dev/null
[ -d {paths.DEPLOYED} ] || rmdir {paths.MARKERS} {paths.ROOT} 2> /dev/null
systemctl daemon-reload
"""

# Without the variable, or the clean-up would count itself among the run's jobs.
_UNTAGGED = ("env", "-u", paths.RUN_VARIABLE)

_CLAIM = f"""
set -e
umask 022
{_LOCK}
owner= holder=
[ ! -f {_OWNER} ] || read -r owner holder < {_OWNER} || true
if [ -n "$owner" ] && [ "$owner" != "$1" ]; then
  if systemctl start {paths.GUARD_UNIT} 2> /dev/null; then echo "$holder"; exit; fi
  sh {_CLEAN_UP_FILE} || true
fi
mkdir -p {STOP_VPNS} {paths.VOLATILE} {paths.MARKERS} {paths.HOME} {paths.TEMPORARY}
chmod 1777 {paths.TEMPORARY}
: > {_ALIVE}
if [ "$owner" != "$1" ] || [ ! -f {paths.UNITS}/{paths.GUARD_UNIT} ]; then
  eval "$3"
  echo "$1 $2" > {_OWNER}
  systemctl daemon-reload
fi
systemctl start {paths.GUARD_UNIT}
"""

_IS_OURS = f'{{ read -r owner _ < {_OWNER}; }} 2> /dev/null && [ "$owner" = "$1" ]'

_CATCH_UP = f"""
{_UNDO_TRIAL}
for script in {STOP_VPNS}/*; do
  name=${{script##*/}}
  case " $* " in *" $name "*) continue; esac
  if [ -f "$script" ]; then sh "$script"; rm -rf "{paths.RUN}/$name"; fi
done
"""


def claim(host: SshHost, deployed_units: Sequence[str]) -> None:
    """Take the host, or take it again. At boot the impairment returns before any VPN does."""
    guard = f"{paths.RIG}/guard"
    unit = {"Description": "Clean up if meshbench's controller is gone", "Before": deployed_units}
    unit |= dict.fromkeys(("Wants", "After"), "network-online.target")
    service = {
        "ExecStartPre": f"-/bin/sh {APPLY_NETWORK}",
        "ExecStart": f"/bin/sh {guard}",
    }
    install = [
        write_script(guard, _GUARD),
        write_script(APPLY_NETWORK, ""),
        write_script(_CLEAN_UP_FILE, _CLEAN_UP),
        install_script(paths.GUARD_UNIT, unit, service, host.path),
    ]
    script = shell(_CLAIM, host.run_id, _holder(), "\n".join(install))
    if holder := host.succeed([*_UNTAGGED, *script], timeout=180).strip():
        raise HostError(
            f"another run is using it ({holder}). Wait for that run to end; "
            "if it has died, the host frees itself within a minute."
        )


def renew(host: SshHost) -> bool:
    """False if the host has given up on this run."""
    return host.succeed(shell(f"{_IS_OURS} && : > {_ALIVE} || echo lost", host.run_id)) == ""


def catch_up(host: SshHost, wanted_vpns: Collection[str]) -> None:
    """End what the run could not end while the host was away."""
    host.succeed(shell(_CATCH_UP, *wanted_vpns), timeout=180)


def give_back(host: SshHost) -> None:
    script = f"{_LOCK}; if {_IS_OURS}; then exec sh {_CLEAN_UP_FILE}; fi"
    host.succeed([*_UNTAGGED, *shell(script, host.run_id)], timeout=180)


def _holder() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = str(os.getuid())
    return f"process {os.getpid()} of {user} on {socket.gethostname()}"
