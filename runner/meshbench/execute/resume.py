"""Continues a run that was cut short, if what it measures is still the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from meshbench import __version__
from meshbench.catalog.choice import VpnChoice, choose_vpn
from meshbench.catalog.declarations import MAX_HOSTS
from meshbench.catalog.loading import Catalog, is_valid_name, load_catalog
from meshbench.execute.changes import changes_since
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.session import Site
from meshbench.model.errors import BadInputError, MissingRequirementError
from meshbench.model.netem import parse_netem
from meshbench.model.records import Resumption, now
from meshbench.model.trial import ALL_HOSTS
from meshbench.results.folder import RunWriter, exclusive
from meshbench.results.manifest import Manifest, Plan, PlannedTrial
from meshbench.results.run import Run
from meshbench.rigs.ssh.targets import Target, parse_hosts
from meshbench.system.invocation import command_line
from meshbench.workloads.nix_cache import NIX_SERVE, NixCache, choose_cache_server
from meshbench.workloads.registry import WORKLOADS


@dataclass(frozen=True, kw_only=True)
class ResumeOptions:
    retry_failed: bool = False
    allow_changes: bool = False
    # In place of those that the run was started with.
    hosts: Sequence[str] = ()
    modules: Sequence[Path] = ()


def resume(
    path: Path,
    options: ResumeOptions,
    observe: Callable[[Manifest, list[PlannedTrial]], Observer],
) -> None:
    """`observe` is given the trials that are left, which may be none."""
    if not Run.is_at(path):
        raise BadInputError(
            f"{path} has no manifest.json, so no run began there. "
            f"Start one with `{command_line('run')}`."
        )
    with exclusive(path):
        run = Run(path)
        manifest, plan = run.manifest, run.manifest.plan
        _require_runnable(path, plan)
        ledger = Ledger(plan, RunWriter(path, None))
        ledger.recall(run, options.retry_failed)
        ledger.settle(each.trial.cell for each in plan.trials)
        due = [plan.trials[position] for position in sorted(ledger.due)]
        if not due:
            observe(manifest, due)
            return
        catalog = load_catalog(options.modules or [Path(each) for each in manifest.modules])
        vpns = [_vpn(name, catalog) for name in dict.fromkeys(each.trial.vpn for each in due)]
        with Site(plan.hosts, _targets(manifest, options, catalog), vpns) as site:
            available = site.survey(WORKLOADS[name] for name in {e.trial.workload for e in due})
            if missing := available.missing_vpns | available.missing_workloads:
                lines = [f"  {name}: {why}" for name, why in missing.items()]
                raise MissingRequirementError("\n".join(["No longer installed:", *lines]))
            notices = choose_cache_server(site.testbed, available.tools)
            hosts = site.inspect([each.name for each in vpns], available)
            changes = changes_since(run, site.testbed, hosts, vpns)
            static = NIX_SERVE not in available.tools.get(NixCache.name, [NIX_SERVE])
            if static and NIX_SERVE.program in manifest.hosts[0].tools:
                changes += notices or ["nix-serve served the Nix cache, and is gone"]
            if changes and not options.allow_changes:
                remedy = "Put that back, or mix old and new trials with --allow-changes."
                lines = ["Since this run began:", *(f"  {each}" for each in changes), remedy]
                raise MissingRequirementError("\n".join(lines))
            ledger.writer.add_resumption(
                Resumption(started=now(), meshbench=__version__, trials=len(due), changes=changes)
            )
            site.work(plan, available, ledger, observe(manifest, due))


def _vpn(name: str, catalog: Catalog) -> VpnChoice:
    choice = choose_vpn(name, catalog)
    if choice.name != name:
        raise BadInputError(
            f"The run measures {name}, and the defaults of that module have changed since. "
            "Name the module as it was with --modules."
        )
    return choice


def _targets(manifest: Manifest, options: ResumeOptions, catalog: Catalog) -> list[Target]:
    if manifest.rig.kind == "lab":
        if options.hosts:
            raise BadInputError("This run was made in the lab. Leave out --host.")
        return []
    targets = parse_hosts(options.hosts or manifest.targets, catalog.machines)
    if [each.name for each in targets] != manifest.plan.hosts:
        raise BadInputError(f"Give --host for {', '.join(manifest.plan.hosts)}, in that order.")
    return targets


def _require_runnable(path: Path, plan: Plan) -> None:
    """A report can make do with a plan that contradicts itself, and a run cannot."""
    try:
        for profile in plan.profiles:
            parse_netem(profile.netem)
        profiles = {each.name for each in plan.profiles}
        vpns = {each.name for each in plan.vpns}
        if len(plan.hosts) > MAX_HOSTS or not all(map(is_valid_name, plan.hosts)):
            raise ValueError("its hosts cannot be a testbed's")
        for planned in plan.trials:
            trial, hosts = planned.trial, plan.layout_of(planned).hosts
            known = trial.workload in WORKLOADS and trial.profile in profiles and trial.vpn in vpns
            ends = {trial.source, trial.target} - {ALL_HOSTS}
            if not known or hosts > len(plan.hosts) or not ends <= set(plan.hosts[:hosts]):
                raise ValueError(f"it cannot place the trial {trial}")
            WORKLOADS[trial.workload].options.model_validate(planned.settings)
    except ValueError as error:
        problem = str(error).partition("\n")[0]
        raise BadInputError(
            f"The plan in {path} is damaged, or from a newer meshbench: {problem}. "
            "Restore manifest.json from a copy, or upgrade."
        ) from error
