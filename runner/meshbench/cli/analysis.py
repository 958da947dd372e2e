"""The commands that read results. They import pandas and matplotlib late, to keep help instant."""

from pathlib import Path
from typing import Annotated

import typer

from meshbench.cli import options
from meshbench.model.errors import BadInputError

DEFAULT_TUNED = "tailscale-style"

Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Also replace files that meshbench did not write, or that were edited."
    ),
]


def register(app: typer.Typer) -> None:
    for command in (report, compare, merge, trend, thesis, listings):
        app.command()(command)


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Run folders, of meshbench or of the thesis."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where to write. Default: RUN/report, or report-side-by-side or report-narrowed "
            "in the first RUN.",
        ),
    ] = None,
    vpns: Annotated[
        list[str] | None,
        typer.Option("--vpn", metavar="NAME", help="Only these. Repeatable, or a comma list."),
    ] = None,
    metrics: Annotated[
        list[str] | None, typer.Option("--metric", metavar="NAME", help="Likewise.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the report of a run, or of several side by side."""
    from rich.console import Console

    from meshbench.model.names import split_list
    from meshbench_analysis.commands.closing import print_report
    from meshbench_analysis.commands.report import write_report

    whole = "report" if len(runs) == 1 else "report-side-by-side"
    out = out or runs[0] / ("report-narrowed" if vpns or metrics else whole)
    only = split_list(vpns or []), split_list(metrics or [])
    print_report(write_report(runs, out, *only, overwrite=overwrite), Console())


def compare(
    before: Annotated[
        str,
        typer.Argument(
            metavar="BEFORE",
            help="A run, or RUN@NAME for one VPN, tuning, profile or SETTING=VALUE in it.",
        ),
    ],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="Likewise.")],
    threshold: Annotated[
        str, typer.Option(metavar="PERCENT", help="The smallest change that matters.")
    ] = "5%",
    drift: Annotated[
        str,
        typer.Option(metavar="PERCENT", help="How far two separate runs may differ by themselves."),
    ] = "30%",
    metrics: options.Metrics = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the Markdown here as well.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Say what got better or worse, in Markdown. Exits 1 on a regression."""
    from meshbench.model.names import split_list
    from meshbench.plan.options import parse_percentage
    from meshbench_analysis.commands.compare import comparison as comparing
    from meshbench_analysis.commands.compare.sides import read_sides
    from meshbench_analysis.commands.compare.wording import comparison_markdown
    from meshbench_analysis.output.folder import write_file

    share = parse_percentage("--threshold", threshold)
    allowed = parse_percentage("--drift", drift)
    comparison = comparing.compare(
        *read_sides(before, after), share, split_list(metrics or []), allowed
    )
    text = comparison_markdown(comparison)
    typer.echo(text.encode(errors="replace"), nl=False)
    if out:
        write_file(out, text, "compare", overwrite)
    raise typer.Exit(1 if comparison.has_regression else 0)


def merge(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs made with --shard.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new run folder.")],
    partial: Annotated[
        bool, typer.Option("--partial", help="Go on although shards are missing.")
    ] = False,
) -> None:
    """Join the shards of one plan into an ordinary run, and write its report."""
    from rich.console import Console

    from meshbench.results import merging
    from meshbench_analysis.commands.closing import print_report
    from meshbench_analysis.commands.report import write_report
    from meshbench_analysis.render.terminal import print_lines

    print_lines(merging.merge(runs, out, partial), Console())
    written = write_report([out], out / "report")
    print_report(written, Console())
    raise typer.Exit(1 if written.has_spoiled_trials else 0)


def trend(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders, in any order.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("trend"),
    threshold: Annotated[
        str, typer.Option(metavar="PERCENT", help="The smallest change that matters.")
    ] = "5%",
    metrics: options.Metrics = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw each cell across runs and versions, and mark where a lasting change began."""
    from rich.console import Console

    from meshbench.model.names import split_list
    from meshbench.plan.options import parse_percentage
    from meshbench_analysis.commands.trend.writing import write_trend
    from meshbench_analysis.render.terminal import print_lines

    share = parse_percentage("--threshold", threshold)
    print_lines(
        write_trend(runs, out, share, split_list(metrics or []), overwrite=overwrite), Console()
    )


def thesis(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder, of meshbench or of the thesis.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    tuned: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TUNING=]RUN",
            help=f"A run with other kernel settings. Repeatable. Default name: {DEFAULT_TUNED}.",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the tables and figures of the thesis's Results chapter, and their audit."""
    from rich.console import Console

    from meshbench_analysis.render.terminal import print_lines
    from meshbench_analysis.thesis.writing import write_thesis

    print_lines(write_thesis(run, _tuned_runs(tuned or []), out, overwrite=overwrite), Console())


def listings(
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[@REVISION]=DIR",
            help="The source tree of a project that is quoted. Repeatable; the last one counts.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Writes into DIR/Listings.")] = Path(
        "thesis"
    ),
    overwrite: Overwrite = False,
) -> None:
    """Cut the chapter's source excerpts from source trees."""
    from meshbench.catalog.nix import declarations_root
    from meshbench_analysis.commands.listings import Source, write_listings

    sources = {}
    for text in source or []:
        project, _, tree = text.partition("=")
        if not project or not tree:
            raise BadInputError(f"--source {text}: write it as NAME=DIR or NAME@REVISION=DIR.")
        name, _, revision = project.partition("@")
        sources[name.casefold()] = Source(_path(tree), revision)
    written = write_listings(declarations_root(), sources, out, overwrite=overwrite)
    for name, provenance in written.items():
        typer.echo(f"{out / 'Listings' / name}: {provenance}")


def _tuned_runs(texts: list[str]) -> dict[str, Path]:
    runs: dict[str, Path] = {}
    for text in texts:
        name, _, folder = text.partition("=")
        if "=" not in text or "/" in name or Path(text).exists():
            name, folder = DEFAULT_TUNED, text
        if not name or not folder:
            raise BadInputError(f"--tuned {text}: write it as RUN or TUNING=RUN.")
        if name.casefold() in runs:
            raise BadInputError(f"Two runs are called {name}. Name each as --tuned TUNING=RUN.")
        runs[name.casefold()] = _path(folder)
    return runs


def _path(text: str) -> Path:
    """A shell leaves a tilde after `=` as it is."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)
