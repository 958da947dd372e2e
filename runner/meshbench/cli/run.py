"""`meshbench run` and `resume`: their options."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from meshbench.cli import completion
from meshbench.cli.options import Hosts, Modules


def _many(
    flag: str, metavar: str, text: str, names: Callable[[str], list[str]] | None = None
) -> Any:
    text = f"{text} Repeatable, or a comma list."
    return typer.Option(flag, metavar=metavar, help=text, autocompletion=names)


def _choice(flag: str, names: str, text: str) -> Any:
    complete = completion.one_of(*names.split("|"))
    return typer.Option(flag, metavar=names, help=text, autocompletion=complete)


def run(
    vpns: Annotated[
        list[str] | None,
        _many(
            "--vpn",
            "NAME[:SETTING=VALUE]",
            "Default: all installed; internal is no VPN.",
            completion.vpns,
        ),
    ] = None,
    profiles: Annotated[
        list[str] | None,
        _many(
            "--profile",
            "NAME",
            "Or netem's words: 'delay 40ms loss 1%'. Default: baseline.",
            completion.profiles,
        ),
    ] = None,
    workloads: Annotated[
        list[str] | None,
        _many(
            "--workload", "NAME[:SETTING=VALUE]", "Default: the usual ten.", completion.workloads
        ),
    ] = None,
    tunings: Annotated[
        list[str] | None,
        _many("--tuning", "NAME", "Kernel settings. Default: default.", completion.tunings),
    ] = None,
    nats: Annotated[
        list[str] | None,
        _many(
            "--nat",
            "A/B",
            "Put the members behind these kinds of NAT; one word means both.",
            completion.nats,
        ),
    ] = None,
    study: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="A whole experiment, which the other options narrow.",
            autocompletion=completion.studies,
        ),
    ] = None,
    preset: Annotated[
        str | None,
        _choice("--preset", "quick|standard|thesis", "How long and how often. Default: quick."),
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Of each trial, over the preset's.")
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(metavar="N", help="Starts of each VPN, each with a trial on each link."),
    ] = None,
    links: Annotated[
        int | None, typer.Option(metavar="N", help="Use only the ring's first N links.")
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="PERCENT",
            help="Repeat each cell until its interval is within this much of its median, "
            "such as 5%: to 30 starts, or to --repeats.",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="For the order of trials. Default: random.")
    ] = None,
    impair: Annotated[
        str | None,
        _choice(
            "--impair",
            "packets|batches",
            "Impair each wire packet (the default), whole offload batches, or a list of both.",
        ),
    ] = None,
    path: Annotated[
        str | None,
        _choice(
            "--path",
            "direct|relayed",
            "Go straight (the default), through the first host, or a list of both.",
        ),
    ] = None,
    relay_cores: Annotated[
        list[str] | None, _many("--relay-cores", "N", "Confine the relay to N cores.")
    ] = None,
    lab_hosts: Annotated[
        list[str] | None, _many("--lab-hosts", "N", "Hosts in the lab, 2 to 100. Default: 3.")
    ] = None,
    hosts: Hosts = None,
    modules: Modules = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. Default: runs/DATE-TIME."),
    ] = None,
    allow_busy: Annotated[
        bool,
        typer.Option(
            "--allow-busy",
            help="Keep the values of trials that other work crowded. They enter no comparison.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and its duration; measure nothing.")
    ] = False,
) -> None:
    """Measure VPNs, and write a report. The `list` command shows the names."""
    from meshbench.cli.running import measure, show_plan
    from meshbench.plan.options import RunOptions
    from meshbench.plan.request import resolve

    options = RunOptions(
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
    )
    request = resolve(options)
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
    modules: Modules = None,
) -> None:
    """Continue a run that was cut short. No finished trial is repeated."""
    from meshbench.cli.running import measure_the_rest
    from meshbench.execute.resume import ResumeOptions

    options = ResumeOptions(
        retry_failed=retry_failed,
        allow_changes=allow_changes,
        hosts=hosts or (),
        modules=modules or (),
    )
    raise typer.Exit(measure_the_rest(folder, options))
