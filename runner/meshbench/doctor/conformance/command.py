"""`meshbench doctor --vpn`."""

from collections.abc import Sequence

from meshbench.catalog.choice import VpnChoice, choose_vpn
from meshbench.catalog.loading import Catalog, Module
from meshbench.catalog.remedies import guide
from meshbench.catalog.render import check_node
from meshbench.doctor.conformance.nat import WHAT_NAT_NEEDS, nat_faults
from meshbench.doctor.conformance.rules import ConformanceCheck, RuleResult
from meshbench.model.access import HOME
from meshbench.model.errors import BadInputError, HostError, MeshbenchError, MissingRequirementError
from meshbench.model.names import parse_specs
from meshbench.plan.availability import survey
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.invocation import command_line

_HOSTS = ("hub", "second", "third")
_LOG_LINES = 25
_MOST_DETAILS = 8


def check_vpns(specs: Sequence[str], catalog: Catalog) -> None:
    """Print each rule's result for each VPN, and raise if any is broken."""
    chosen = []
    for spec in parse_specs("--vpn", specs):
        choice = choose_vpn(spec, catalog)
        if choice.module is None:
            raise BadInputError(
                f"The bare link is no VPN. Check it with plain `{command_line('doctor')}`."
            )
        check_node(choice.module, choice.overrides, _HOSTS)
        chosen.append((choice, choice.module))
    broken = [choice.name for choice, module in chosen if not _conforms(choice, module, catalog)]
    if broken:
        raise MeshbenchError(
            f"{', '.join(broken)} did not pass. "
            f"{guide('adding-a-vpn.md')} has each rule's usual cause."
        )


def _conforms(choice: VpnChoice, module: Module, catalog: Catalog) -> bool:
    conforms = True
    with Lab(_HOSTS, [choice.bin_folder] if choice.bin_folder else []) as lab:
        lab.require_tunnels()
        if missing := survey(lab.hosts[:1], [choice], []).missing_vpns.get(choice.name):
            raise MissingRequirementError(f"{choice.name} is not installed: {missing}")
        print(f"{choice.name}, on three hosts in the lab:", flush=True)
        check = ConformanceCheck(lab, choice, module)
        for result in check.rule_results():
            conforms &= result.outcome == "passed"
            _print(result)
    behind_nat = (
        _check_nat(choice, module, catalog) if conforms else RuleResult("nat", "not checked")
    )
    _print(behind_nat)
    if not conforms:
        for host, log in check.logs().items():
            print(f"\nThe log on {host} {'ends:' if log else 'is empty.'}")
            for line in log.splitlines()[-_LOG_LINES:]:
                print(f"  {line}")
    return conforms and behind_nat.outcome != "failed"


def _check_nat(choice: VpnChoice, module: Module, catalog: Catalog) -> RuleResult:
    if module.vpn.traversal is None:
        return RuleResult("nat", "not declared", WHAT_NAT_NEEDS)
    try:
        faults = nat_faults(choice, _HOSTS, catalog.accesses[HOME])
    except HostError as error:
        faults = [str(error)]
    return RuleResult("nat", "failed" if faults else "passed", faults)


def _print(result: RuleResult) -> None:
    lines = [f"  {result.rule:<10} {result.outcome}"]
    lines += [f"    {detail}" for detail in result.details[:_MOST_DETAILS]]
    if (hidden := len(result.details) - _MOST_DETAILS) > 0:
        lines.append(f"    and {hidden} more")
    print("\n".join(lines), flush=True)
