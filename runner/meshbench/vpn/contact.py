"""Waits for one end to get answers from others, and times the first."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from meshbench.model.records import Command
from meshbench.system.host import UPTIME, Host, shell, wait_until

# Bound to the tunnel, ping fails at once until that exists, and so never takes the default route.
# A VPN may make the tunnel anew, which ping's socket does not survive, and with another address.
_KEEP_TRYING = f"""
echo "began $(date +%s.%N)"
{UPTIME}
own=$2
until ping -n -D -c 1 -i 0.02 -w 5 -I "$1" -I "$own" "$3" 2>&1 |
  grep -m 1 -e 'bytes from' -e sendmsg | grep 'bytes from'; do
  sleep 0.02
  read -r _ _ _ found _ <<END
$(ip -o "-$4" address show dev "$1" scope global 2>/dev/null)
END
  found=${{found%/*}}
  own=${{found:-$own}}
done
{UPTIME}
"""
# Says which peer it is waiting for.
_PING_ALL = """
device=$1 own=$2; shift 2
for peer; do
  echo "$peer"
  until ping -n -c 1 -i 0.02 -w 5 -I "$device" -I "$own" "$peer" > /dev/null 2>&1; do
    sleep 0.02
  done
done
"""


@dataclass(frozen=True)
class Endpoint:
    """A host, as the network under test knows it."""

    host: Host
    interface: str
    address: str
    mtu: int

    @property
    def name(self) -> str:
        return self.host.name

    @property
    def family(self) -> int:
        return 6 if ":" in self.address else 4

    def at(self, port: int) -> str:
        return f"[{self.address}]:{port}" if self.family == 6 else f"{self.address}:{port}"


@dataclass(frozen=True)
class ColdStart:
    """How two members behind NAT found each other, or did not."""

    unreachable: str = ""  # why, with the time waited
    path: str = ""
    meter: Command | None = None
    offset: float = 0.0  # from the members' start to the meter's
    waited: float = 0.0


class Contact:
    def __init__(self, source: Endpoint, target: Endpoint, seconds: float, role: str) -> None:
        self.awaited = target
        family = str(source.family)
        command = shell(_KEEP_TRYING, source.interface, source.address, target.address, family)
        self.job = source.host.start(command, deadline=seconds, role=role)
        wait_until(lambda: self.job.output() or not self.job.running, seconds, interval=0.002)
        self.began = time.monotonic()


class PingAll:
    """One job that ends when each of the targets has answered."""

    def __init__(self, source: Endpoint, targets: Sequence[Endpoint], seconds: float) -> None:
        self._targets = targets
        addresses = [target.address for target in targets]
        command = shell(_PING_ALL, source.interface, source.address, *addresses)
        self.job = source.host.start(command, deadline=seconds)

    @property
    def awaited(self) -> Endpoint:
        called = self.job.output().split()
        return next((t for t in reversed(self._targets) if t.address in called), self._targets[0])


def seconds_to_answer(contact: Command) -> float | None:
    """On the host's own clock; None if no answer came."""
    began = re.search(r"^began (\d{1,12}\.\d+)$", contact.stdout, re.MULTILINE)
    answered = re.search(r"^\[(\d{1,12}\.\d+)\] \d+ bytes from", contact.stdout, re.MULTILINE)
    return float(answered[1]) - float(began[1]) if began and answered else None
