"""`meshbench run` and `resume`: their options."""

from pathlib import Path
from typing import Annotated

import typer

from meshbench.cli import completion, options


def run(
    vpns: Annotated[
        list[str] | None,
        options.many(
            "--vpn",
            "NAME[:SETTING=VALUE]",
            "Default: all installed; internal is no VPN.",
            completion.vpns,
        ),
    ] = None,
    profiles: options.Profiles = None,
    workloads: Annotated[
        list[str] | None,
        options.many(
            "--workload", "NAME[:SETTING=VALUE]", "Default: the usual eleven.", completion.workloads
        ),
    ] = None,
    tunings: options.Tunings = None,
    nats: options.Nats = None,
    study: options.StudyName = None,
    preset: options.PresetName = None,
    duration: options.Duration = None,
    repeats: Annotated[
        int | None,
        typer.Option(metavar="N", help="Starts of each VPN, each with a trial on each link."),
    ] = None,
    links: options.Links = None,
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="PERCENT",
            help="Repeat each cell until its interval is within this much of its median, "
            "such as 5%: to 30 starts, or to --repeats.",
        ),
    ] = None,
    seed: options.Seed = None,
    impair: options.ImpairModes = None,
    path: options.Paths = None,
    relay_cores: options.RelayCores = None,
    lab_hosts: options.LabHosts = None,
    jobs: options.Jobs = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Measure one share of the plan; `merge` joins them."),
    ] = None,
    hosts: options.Hosts = None,
    modules: options.Modules = None,
    out: options.Out = None,
    allow_busy: options.AllowBusy = False,
    dry_run: options.DryRun = False,
) -> None:
    """Measure VPNs, and write a report. The `list` command shows the names."""
    from meshbench.cli.running import measure, show_plan
    from meshbench.plan.options import RunOptions
    from meshbench.plan.request import resolve

    asked = RunOptions(
        vpns=vpns or (),
        profiles=profiles or (),
        workloads=workloads or (),
        preset=preset,
        duration=duration,
        repeats=repeats,
        seed=seed,
        impair=impair,
        hosts=hosts or (),
        modules=modules or (),
        tunings=tunings or (),
        nats=nats or (),
        path=path,
        lab_hosts=lab_hosts or (),
        relay_cores=relay_cores or (),
        links=links,
        study=study,
        precision=precision,
        allow_busy=allow_busy,
        jobs=jobs,
        shard=shard,
    )
    request = resolve(asked)
    raise typer.Exit(show_plan(request, out) if dry_run else measure(request, out))


def resume(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    retry_failed: Annotated[
        bool,
        typer.Option("--retry-failed", help="Also try the failed trials again; all attempts stay."),
    ] = False,
    allow_changes: Annotated[
        bool,
        typer.Option("--allow-changes", help="Go on although a VPN, tool or kernel has changed."),
    ] = False,
    hosts: Annotated[
        list[str] | None,
        typer.Option("--host", metavar="NAME=[USER@]ADDRESS", help="If the hosts have moved."),
    ] = None,
    modules: options.Modules = None,
    jobs: options.Jobs = None,
) -> None:
    """Continue a run that was cut short. No finished trial is repeated."""
    from meshbench.cli.running import measure_the_rest
    from meshbench.execute.resume import ResumeOptions

    asked = ResumeOptions(
        retry_failed=retry_failed,
        allow_changes=allow_changes,
        jobs=jobs,
        hosts=hosts or (),
        modules=modules or (),
    )
    raise typer.Exit(measure_the_rest(folder, asked))
