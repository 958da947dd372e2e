"""How thorough a run is. Each workload says what a preset means for its own settings."""

from dataclasses import dataclass

from meshbench.model.intervals import STARTS_FOR_INTERVAL
from meshbench.model.names import resolve_name

FEWEST_STARTS = 2  # of the other workloads, so that no result rests on one


@dataclass(frozen=True)
class Preset:
    name: str
    description: str
    starts: int  # of each VPN, which share the ring's links out among them
    # Otherwise only the workloads that decide a choice get every start and every link.
    repeats_all: bool = True
    fits_the_network: bool = True  # a trial's warm-up, window and pace follow from it


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "quick",
            "Six starts of ping and tcp, and two of the rest",
            STARTS_FOR_INTERVAL,
            repeats_all=False,
        ),
        Preset("standard", "Six starts of every workload, with longer trials", STARTS_FOR_INTERVAL),
        Preset(
            "thesis",
            "The thesis's durations and parameters: one start, on each link",
            1,
            fits_the_network=False,
        ),
    )
}


def choose_preset(name: str) -> Preset:
    return PRESETS[resolve_name("preset", name, PRESETS)]
