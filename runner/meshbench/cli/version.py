"""`meshbench --version`."""

from typing import Annotated

import typer

from meshbench import __version__


def _show(asked: bool) -> None:
    if asked:
        print(f"meshbench {__version__}")
        raise typer.Exit


def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The options that come before a command."""
