"""The `meshbench` command. Commands import their machinery late, so that help is instant."""

import signal
import sys

import typer

from meshbench.cli import analysis, deploy, doctor, gate, install, listing, new_vpn, run, version
from meshbench.model.errors import INTERRUPTED, MeshbenchError
from meshbench.system.invocation import usage_name

app = typer.Typer(
    help="Benchmark mesh VPNs on good and bad networks.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(version.options)
app.command("run")(run.run)
app.command("resume")(run.resume)
app.command("gate")(gate.gate)
analysis.register(app)
app.command("list")(listing.list_choices)
app.command("doctor")(doctor.doctor)
app.command("install")(install.install)
app.command("new-vpn")(new_vpn.new_vpn)
app.command("deploy")(deploy.deploy)


def main() -> None:
    # A service manager's stop unwinds like Ctrl-C, so that hosts are put back as they were.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name=usage_name())
    except MeshbenchError as error:
        print(f"meshbench: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
