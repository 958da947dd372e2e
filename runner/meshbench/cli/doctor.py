"""`meshbench doctor`."""

from typing import Annotated

import typer

from meshbench.cli.options import Hosts, Modules
from meshbench.model.errors import BadInputError, MissingRequirementError


def doctor(
    vpns: Annotated[
        list[str] | None,
        typer.Option(
            "--vpn",
            metavar="NAME[:SETTING=VALUE]",
            help="Put this VPN's module through the conformance check, in the lab.",
        ),
    ] = None,
    calibrate: Annotated[
        bool,
        typer.Option(
            "--calibrate",
            help="Hold each workload to links whose answer is known, in the lab. Takes minutes.",
        ),
    ] = False,
    workloads: Annotated[
        list[str] | None,
        typer.Option("--workload", metavar="NAME", help="Calibrate only this workload."),
    ] = None,
    hosts: Hosts = None,
    modules: Modules = None,
) -> None:
    """Check that a run could start; say what is missing and how to get it."""
    from meshbench.catalog.loading import load_catalog
    from meshbench.doctor.diagnosis import diagnose
    from meshbench.rigs.choice import choose_rig

    if workloads and not calibrate:
        raise BadInputError("--workload narrows the calibration. Add --calibrate.")
    if calibrate:
        from meshbench.doctor.calibration.command import run_calibration

        if vpns or hosts or modules:
            raise BadInputError(
                "Calibration uses the lab's bare link. Leave out --vpn, --host and --modules."
            )
        run_calibration(workloads or ())
        return
    catalog = load_catalog(modules or ())
    if vpns:
        from meshbench.doctor.conformance.command import check_vpns

        if hosts:
            raise BadInputError("The conformance check runs in the lab only. Leave out --host.")
        check_vpns(vpns, catalog)
        return
    ready = True
    for finding in diagnose(catalog, choose_rig(hosts or (), catalog)):
        print(f"{finding.state:<8} {finding.subject:<24} {finding.detail}", flush=True)
        ready &= finding.state != "problem"
    if not ready:
        raise typer.Exit(MissingRequirementError.exit_status)
