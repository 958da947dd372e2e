"""`meshbench gate`: its options."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from meshbench.cli import completion, options
from meshbench.model.errors import MeshbenchError

# For `git bisect run`, any status under 128 but 0 and 125 would call the commit bad.
_ENDS_BISECTION = 128


def gate(
    vpn: Annotated[
        str,
        typer.Option(
            metavar="NAME[:SETTING=VALUE]", help="The VPN.", autocompletion=completion.vpns
        ),
    ],
    old: Annotated[str, typer.Option(metavar="DIR", help="The programs of the old build.")],
    new: Annotated[str, typer.Option(metavar="DIR", help="The programs of the new build.")],
    threshold: Annotated[
        str, typer.Option(metavar="PERCENT", help="By how much the new build may be worse.")
    ] = "5%",
    budget: Annotated[
        str, typer.Option(metavar="TIME", help="After this, no further start is begun.")
    ] = "10m",
    expect: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What the new build must do, whatever the old one does."),
    ] = None,
    bisect: Annotated[
        bool, typer.Option("--bisect", help="Exit as `git bisect run` expects: 125 if undecided.")
    ] = False,
    workloads: Annotated[
        list[str] | None,
        options.many(
            "--workload", "NAME[:SETTING=VALUE]", "Default: ping and tcp.", completion.workloads
        ),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="The most starts of each build. Default: 200.")
    ] = None,
    metrics: options.Metrics = None,
    profiles: options.Profiles = None,
    nats: options.Nats = None,
    tunings: options.Tunings = None,
    study: options.StudyName = None,
    preset: options.PresetName = None,
    duration: options.Duration = None,
    links: options.Links = None,
    seed: options.Seed = None,
    impair: options.ImpairModes = None,
    path: options.Paths = None,
    relay_cores: options.RelayCores = None,
    lab_hosts: options.LabHosts = None,
    jobs: options.Jobs = None,
    hosts: options.Hosts = None,
    modules: options.Modules = None,
    out: options.Out = None,
    allow_busy: options.AllowBusy = False,
    dry_run: options.DryRun = False,
) -> None:
    """Interleave two builds until it is known whether the new one is worse.

    Exits 0 if it is no worse than the threshold, 1 if it is worse, and 4 if that is undecided.
    """
    from meshbench.cli.gating import GateOptions, run_gate
    from meshbench.model.names import split_list
    from meshbench.plan.options import RunOptions

    asked = RunOptions(
        vpns=[vpn],
        profiles=profiles or (),
        workloads=workloads or (() if study else ("ping", "tcp")),
        preset=preset,
        duration=duration,
        repeats=200 if repeats is None else repeats,
        seed=seed,
        impair=impair,
        hosts=hosts or (),
        modules=modules or (),
        tunings=tunings or (),
        nats=nats or (),
        path=path,
        lab_hosts=lab_hosts or (),
        relay_cores=relay_cores or (),
        links=1 if links is None else links,
        study=study,
        allow_busy=allow_busy,
        jobs=jobs,
    )
    own = GateOptions(old, new, threshold, budget, expect, bisect, split_list(metrics or []))
    try:
        raise typer.Exit(run_gate(asked, own, out, dry_run))
    except MeshbenchError as error:
        if not bisect:
            raise
        print(f"meshbench: {error}", file=sys.stderr)
        raise typer.Exit(_ENDS_BISECTION) from error
