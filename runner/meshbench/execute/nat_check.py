"""Probes each member's gateway from outside, and holds it against the kind that was asked for."""

from meshbench.model.access import Access, NatCheck
from meshbench.model.network import Network
from meshbench.model.records import now
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel

# A busy moment can cost one probe its answers. A wrong gateway is wrong each time.
_WAITS = (0.0, 0.1, 0.5)


def check_gateways(testbed: Testbed, network: Network) -> list[NatCheck]:
    """On an unimpaired testbed."""

    def check(member: tuple[Host, Access]) -> NatCheck:
        host, access = member
        started = now()
        for wait in _WAITS:
            seen = testbed.observe_nat(host, wait)
            if not (wrong := access.contradiction(seen)):
                break
        problem = wrong and f"the gateway of {host.name} is not {access.name}: {wrong}"
        own = {"host": host.name, "kind": access.name, "seen": seen, "problem": problem}
        return NatCheck(nat=network.nat, started=started, **own)

    checks = in_parallel(check, zip(testbed.hosts[1:], network.accesses, strict=True))
    shared = [each for each, a in zip(checks, network.accesses, strict=True) if a.shared]
    if len({each.seen.address for each in shared}) > 1:
        problem = f"{' and '.join(each.host for each in shared)} do not share one gateway"
        checks[-1] = checks[-1].model_copy(update={"problem": problem})
    return checks
