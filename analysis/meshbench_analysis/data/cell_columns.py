"""The columns that say what a cell was: its VPN's build, and each value that the runs varied."""

from collections.abc import Iterator, Sequence

import pandas as pd

from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.profile_words import numbers_of
from meshbench_analysis.data.text import as_number
from meshbench_analysis.data.tidy import CELL
from meshbench_analysis.data.trials import Observation

KEY = ["run", *CELL]


def cell_columns(campaigns: Sequence[Campaign]) -> pd.DataFrame:
    """A row for each cell of each run."""
    cells = [
        ((campaign.name, *cell.key), campaign, trial)
        for campaign in campaigns
        for cell, trial in {t.cell_on_path: t for t in campaign.observations}.items()
    ]
    vpns = ((key, campaign.vpns[trial.trial.vpn]) for key, campaign, trial in cells)
    builds = [(*key, vpn.title, vpn.version, vpn.data_plane) for key, vpn in vpns]
    table = pd.DataFrame(builds, columns=[*KEY, "title", "version", "data_plane"])
    settings = pd.DataFrame(
        [(n, *found) for n, (_, run, trial) in enumerate(cells) for found in _settings(run, trial)],
        columns=["row", "column", "among", "value"],
    )
    kinds = settings.groupby(["column", "among"])["value"].nunique(dropna=False)
    is_varied = settings["column"].isin(kinds[kinds > 1].index.get_level_values("column"))
    numbers = settings[is_varied & settings["value"].map(lambda value: isinstance(value, float))]
    return table.join(numbers.pivot(index="row", columns="column", values="value").astype(float))


def _settings(campaign: Campaign, trial: Observation) -> Iterator[tuple[str, str, object]]:
    """Each with its column, and the group within which it may vary."""
    profile, vpn = campaign.profiles[trial.trial.profile], campaign.vpns[trial.trial.vpn]
    for (word, unit), value in numbers_of(profile).items():
        yield f"profile_{word}_{unit}".rstrip("_"), "", None if value is None else float(value)
    for name, text in trial.parameters.items():
        yield f"setting_{name.replace('-', '_')}", trial.trial.workload, _value(text)
    for name, text in vpn.settings.items():
        yield f"vpn_{name.replace('-', '_')}", vpn.module, _value(text)


def _value(text: str) -> float | str:
    return text if (number := as_number(text)) is None else number
