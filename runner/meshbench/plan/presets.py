"""How thorough a run is. Each workload says what a preset means for its own settings."""

from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench.model.names import resolve_name


@dataclass(frozen=True)
class Preset:
    name: str
    description: str
    starts: int  # of each VPN, which share the ring's links out among them
    # Otherwise only the workloads that decide a choice get every start and every link.
    repeats_all: bool = True


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "quick",
            "Six short starts of ping and tcp, and one look at the rest",
            STARTS_FOR_INTERVAL,
            repeats_all=False,
        ),
        Preset("standard", "Six starts of every workload, with longer trials", STARTS_FOR_INTERVAL),
        Preset("thesis", "The thesis's durations and parameters: one start, on each link", 1),
    )
}


def choose_preset(name: str) -> Preset:
    return PRESETS[resolve_name("preset", name, PRESETS)]
