"""`meshbench list`."""

from meshbench.cli.options import Modules


def list_choices(modules: Modules = None) -> None:
    """Show every name that `run` takes, and which VPNs and workloads are installed here."""
    from meshbench.catalog.choice import VpnChoice
    from meshbench.catalog.loading import load_catalog
    from meshbench.model.settings import spell_settings
    from meshbench.model.trial import BARE_LINK
    from meshbench.plan.availability import survey
    from meshbench.plan.cases import AUTO
    from meshbench.plan.presets import PRESETS
    from meshbench.plan.study import read_questions
    from meshbench.system.local import ThisMachine
    from meshbench.workloads.registry import WORKLOADS

    catalog = load_catalog(modules or ())
    choices = [VpnChoice(module) for module in catalog.modules.values()]
    available = survey([ThisMachine()], choices, WORKLOADS.values())

    def entry(name: str, description: str, *details: str) -> None:
        print(f"  {name:<15} {description}")
        for detail in filter(None, details):
            print(f"  {'':<15} {detail}")

    def absent(why: str | None) -> str:
        return f"NOT INSTALLED: {why}" if why else ""

    print("VPNs (--vpn NAME:SETTING=VALUE; each also takes bin=DIR)")
    entry(BARE_LINK, "The bare link, which is always measured as the reference")
    for choice, (name, module) in zip(choices, catalog.modules.items(), strict=True):
        settings = spell_settings(choice.subject.settings, ", ")
        entry(name, module.vpn.description, settings, absent(available.missing_vpns.get(name)))
    print("\nProfiles (--profile NAME, or netem's own words)")
    for name, profile in catalog.profiles.items():
        entry(name, profile.description, profile.netem)
    print("\nKinds of NAT (--nat A/B, or all)")
    for name, access in catalog.accesses.items():
        entry(name, access.description)
    print("\nTunings (--tuning NAME)")
    for name, tuning in catalog.tunings.items():
        entry(name, tuning.description)
    print("\nWorkloads (--workload NAME:SETTING=VALUE)")
    for name, workload in WORKLOADS.items():
        defaults = workload.options().model_dump()
        settings = spell_settings(
            {k: AUTO if k == "warmup" else v for k, v in defaults.items()}, ", "
        )
        entry(name, workload.description, settings, absent(available.missing_workloads.get(name)))
    print("\nPresets (--preset NAME)")
    for preset in PRESETS.values():
        entry(preset.name, preset.description)
    print("\nStudies (--study NAME)")
    for name, question in read_questions().items():
        entry(name, question)
