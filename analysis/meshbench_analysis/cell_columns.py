"""The columns that say what a cell was: its VPN's build, and each value that the runs varied."""

from collections.abc import Iterator, Sequence

import pandas as pd

from meshbench_analysis.campaign import Campaign, Observation
from meshbench_analysis.profile_words import loss_share
from meshbench_analysis.text import as_number
from meshbench_analysis.tidy import CELL

_KEY = ["run", *CELL]


def cell_columns(campaigns: Sequence[Campaign]) -> pd.DataFrame:
    """A row for each cell of each run."""
    rows = []
    seen: dict[tuple[str, str], set[object]] = {}
    for campaign in campaigns:
        for cell, each in {each.trial.cell: each for each in campaign.observations}.items():
            vpn = campaign.vpns[each.trial.vpn]
            row: dict[str, object] = dict(zip(_KEY, (campaign.name, *cell), strict=True))
            row |= {"title": vpn.title, "version": vpn.version, "data_plane": vpn.data_plane}
            for column, among, value in _settings(campaign, each):
                seen.setdefault((column, among), set()).add(value)
                row[column] = value if isinstance(value, float) else None
            rows.append(row)
    table = pd.DataFrame(rows)
    varied = {column for (column, _), values in seen.items() if len(values) > 1}
    swept = [column for column in sorted(varied) if table[column].notna().any()]
    return table[[*_KEY, "title", "version", "data_plane", *swept]]


def with_columns(table: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    return table.merge(columns, how="left", on=_KEY)


def _settings(campaign: Campaign, each: Observation) -> Iterator[tuple[str, str, object]]:
    """Each with its column, and the group within which it may vary."""
    profile, vpn = campaign.profiles[each.trial.profile], campaign.vpns[each.trial.vpn]
    netem = profile.impairment
    numbers = {
        "delay_ms": netem.delay_ms,
        "jitter_ms": netem.jitter_ms,
        "loss_percent": 100 * loss_share(profile),
        "reorder_percent": 100 * netem.reorder.probability,
        "duplicate_percent": 100 * netem.duplicate,
        "corrupt_percent": 100 * netem.corrupt,
        "mtu": netem.mtu,
        "rate_mbit": netem.rate_mbit,
        "limit": netem.limit,
    }
    for name, value in numbers.items():
        yield f"profile_{name}", "", None if value is None else float(value)
    for name, text in each.parameters.items():
        yield f"setting_{name.replace('-', '_')}", each.trial.workload, _value(text)
    for name, text in vpn.settings.items():
        yield f"vpn_{name.replace('-', '_')}", vpn.module, _value(text)


def _value(text: str) -> float | str:
    return text if (number := as_number(text)) is None else number
