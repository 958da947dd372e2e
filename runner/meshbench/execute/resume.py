"""Continues a run that was cut short, if what it measures is still the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from meshbench import __version__
from meshbench.catalog.choice import VpnChoice, choose_vpn
from meshbench.catalog.loading import Catalog, is_valid_name, load_catalog
from meshbench.execute.changes import changes_since
from meshbench.execute.ledger import Ledger
from meshbench.execute.observer import Observer
from meshbench.execute.pool import work
from meshbench.execute.session import Session
from meshbench.model.errors import BadInputError, MissingRequirementError
from meshbench.model.names import Spec
from meshbench.model.network import largest
from meshbench.model.plan import Plan, PlannedTrial
from meshbench.model.records import Resumption, now
from meshbench.model.settings import spell_value
from meshbench.model.subject import Subject
from meshbench.plan.availability import survey
from meshbench.plan.capacity import Capacity
from meshbench.plan.options import parse_jobs
from meshbench.results.folder import RunWriter, exclusive
from meshbench.results.manifest import Manifest
from meshbench.results.run import Run
from meshbench.rigs.choice import rig_again
from meshbench.system.invocation import command_line
from meshbench.workloads.nix_cache import NIX_SERVE, NixCache, choose_cache_server
from meshbench.workloads.registry import WORKLOADS


@dataclass(frozen=True, kw_only=True)
class ResumeOptions:
    retry_failed: bool = False
    allow_changes: bool = False
    # In place of those that the run was started with.
    jobs: str | None = None
    hosts: Sequence[str] = ()
    modules: Sequence[Path] = ()


def resume(
    path: Path,
    options: ResumeOptions,
    observe: Callable[[Manifest, list[PlannedTrial], Capacity], Observer],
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
        ledger.settle(planned.trial.cell for planned in plan.own_trials)
        due = [plan.trials[position] for position in sorted(ledger.due)]
        if not due:
            observe(manifest, due, Capacity())
            return
        catalog = load_catalog(options.modules or [Path(module) for module in manifest.modules])
        subjects = {planned.trial.vpn: planned.cell.subject for planned in due}
        vpns = [_vpn(subject, catalog) for subject in subjects.values()]
        rig = rig_again(manifest.rig, options.hosts or manifest.targets, catalog)
        network = largest(plan.networks)
        if lack := rig.supports(network):
            raise BadInputError(f"This run needs {lack}.")
        with Session(rig, network, vpns, {}) as session:
            workloads = [WORKLOADS[name] for name in {planned.trial.workload for planned in due}]
            available = survey(session.testbed.machines, vpns, workloads)
            if missing := available.missing_vpns | available.missing_workloads:
                lines = [f"  {name}: {why}" for name, why in missing.items()]
                raise MissingRequirementError("\n".join(["No longer installed:", *lines]))
            notices = choose_cache_server(session.testbed, available.tools)
            hosts = session.inspect(plan, available)
            changes = changes_since(run, session.testbed, hosts, vpns)
            static = NIX_SERVE not in available.tools.get(NixCache.name, [NIX_SERVE])
            if static and NIX_SERVE.program in manifest.hosts[0].tools:
                changes += notices or ["nix-serve served the Nix cache, and is gone"]
            if not rig.makes_nat and (found := tuple(session.testbed.accesses)) != network.accesses:
                now_behind = "/".join(each.name for each in found) or "no NAT"
                raise MissingRequirementError(
                    f"The hosts were behind {network.nat or 'no NAT'}, and are behind "
                    f"{now_behind}. Put that back, or start a new run."
                )
            if changes and not options.allow_changes:
                remedy = "Put that back, or mix old and new trials with --allow-changes."
                lines = ["Since this run began:", *(f"  {change}" for change in changes), remedy]
                raise MissingRequirementError("\n".join(lines))
            ledger.writer.add_resumption(
                Resumption(started=now(), meshbench=__version__, trials=len(due), changes=changes)
            )
            jobs = parse_jobs(options.jobs) if options.jobs else manifest.jobs
            observer = observe(manifest, due, Capacity.of(rig, network, jobs))
            work(session, plan, available, ledger, observer, jobs)


def _vpn(subject: Subject, catalog: Catalog) -> VpnChoice:
    """Its settings are checked again, since they go into the module's scripts."""
    texts = {name: spell_value(value) for name, value in subject.overrides.items()}
    choice = choose_vpn(Spec(subject.module, texts), catalog)
    if choice.name != subject.name:
        raise BadInputError(
            f"The run measures {subject.name}, and the defaults of that module have changed since. "
            "Name the module as it was with --modules."
        )
    return choice


def _require_runnable(path: Path, plan: Plan) -> None:
    """A report can make do with a plan that this meshbench would not make, and a run cannot."""
    try:
        if not all(is_valid_name(host) for network in plan.networks for host in network.hosts):
            raise ValueError("its hosts cannot be a rig's")
        for case in (step.case for block in plan.blocks for step in block.steps):
            if case.workload not in WORKLOADS:
                raise ValueError(f"no workload {case.workload!r} is installed")
            WORKLOADS[case.workload].options.model_validate(case.settings)
    except ValueError as error:
        problem = str(error).partition("\n")[0]
        raise BadInputError(
            f"The plan in {path} is damaged, or from a newer meshbench: {problem}. "
            "Restore manifest.json from a copy, or upgrade."
        ) from error
