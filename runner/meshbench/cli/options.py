"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from meshbench.cli import completion


def many(
    flag: str, metavar: str, text: str, names: Callable[[str], list[str]] | None = None
) -> Any:
    text = f"{text} Repeatable, or a comma list."
    return typer.Option(flag, metavar=metavar, help=text, autocompletion=names)


def _choice(flag: str, names: str, text: str) -> Any:
    complete = completion.one_of(*names.split("|"))
    return typer.Option(flag, metavar=names, help=text, autocompletion=complete)


Modules = Annotated[
    list[Path] | None,
    typer.Option("--modules", metavar="DIR", help="A folder of your own VPN modules."),
]
Hosts = Annotated[
    list[str] | None,
    typer.Option(
        "--host",
        metavar="NAME=[USER@]ADDRESS",
        help="A real host, reached by SSH; give each, in ring order. Default: the addresses in "
        "machines/, or else the lab.",
    ),
]
Jobs = Annotated[
    str | None,
    typer.Option(
        metavar="N|auto",
        help="The most labs at once. It changes the time that a run takes. Default: auto.",
    ),
]
Profiles = Annotated[
    list[str] | None,
    many(
        "--profile",
        "NAME",
        "Or netem's words: 'delay 40ms loss 1%'. Default: baseline.",
        completion.profiles,
    ),
]
Tunings = Annotated[
    list[str] | None,
    many("--tuning", "NAME", "Kernel settings. Default: default.", completion.tunings),
]
Nats = Annotated[
    list[str] | None,
    many(
        "--nat",
        "A/B",
        "Put the members behind these kinds of NAT; one word means both.",
        completion.nats,
    ),
]
StudyName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="A whole experiment, which the other options narrow.",
        autocompletion=completion.studies,
    ),
]
PresetName = Annotated[
    str | None,
    _choice("--preset", "quick|standard|thesis", "How long and how often. Default: quick."),
]
Duration = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="Of each trial's window, after its warm-up. Default: as the profile needs.",
    ),
]
Links = Annotated[int | None, typer.Option(metavar="N", help="Use only the ring's first N links.")]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="For the order of trials. Default: random.")
]
ImpairModes = Annotated[
    str | None,
    _choice(
        "--impair",
        "packets|batches",
        "Impair each wire packet (the default), whole offload batches, or a list of both.",
    ),
]
Paths = Annotated[
    str | None,
    _choice(
        "--path",
        "direct|relayed",
        "Go straight (the default), through the first host, or a list of both.",
    ),
]
RelayCores = Annotated[
    list[str] | None, many("--relay-cores", "N", "Confine the relay to N cores.")
]
LabHosts = Annotated[
    list[str] | None, many("--lab-hosts", "N", "Hosts in the lab, 2 to 100. Default: 3.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run folder. Default: runs/DATE-TIME."),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        metavar="NAME",
        help="Repeatable, or a comma list. Default: what ranks each workload, memory and CPU.",
    ),
]
AllowBusy = Annotated[
    bool,
    typer.Option(
        "--allow-busy",
        help="Keep the values of trials that other work crowded. They enter no comparison.",
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the plan and its duration; measure nothing.")
]
