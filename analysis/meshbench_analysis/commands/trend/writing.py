"""`meshbench trend`: a table, a figure for each experiment, and a page that lists the changes."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench_analysis.commands.trend.findings import findings
from meshbench_analysis.commands.trend.histories import ABSENT, History, histories, in_order_of_time
from meshbench_analysis.commands.trend.panels import history_panels
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.judged import resolve_metrics
from meshbench_analysis.data.rows import vpn_colours
from meshbench_analysis.data.text import counted, distinct, slug
from meshbench_analysis.data.trials import grouped
from meshbench_analysis.output.folder import output_folder
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.render.csv import csv_text
from meshbench_analysis.render.figures.render import Picture, rendering
from meshbench_analysis.render.markdown import markdown_list, markdown_text

_COLUMNS = ("vpn", "profile", "tuning", "workload", "variant", "metric", "run", "measured")
_VALUES = ("version", "starts", "value", "low", "high", "unit", "note", "change")


def write_trend(
    runs: Sequence[Path],
    out: Path,
    threshold: float,
    metrics: Sequence[str] = (),
    *,
    overwrite: bool,
) -> list[str]:
    """Returns what to print."""
    chosen, campaigns = resolve_metrics(metrics), in_order_of_time(read_campaigns(runs))
    found, names = histories(campaigns, threshold, chosen), [run.name for run in campaigns]
    followed = [h for h in found if sum(m.absence != ABSENT for m in h.moments) > 1]
    if not followed:
        raise BadInputError(
            f"No VPN has a cell {'with that metric ' if chosen else ''}in two of these runs. "
            "Name runs of the same workloads and profiles."
        )
    unread = [f"Warning: {text}" for campaign in campaigns for text in campaign.unread]
    said, colours = findings(found, names, bool(unread)), vpn_colours(h.cell.vpn for h in found)
    page, drawings = ["# Trend", markdown_list(said)], []
    with output_folder(out, "trend", overwrite) as folder:
        folder.write("trend.csv", csv_text((*_COLUMNS, *_VALUES), _rows(found, campaigns)))
        groups = grouped(followed, lambda history: (history.where, history.metric, history.unit))
        stems: list[str] = []
        for (where, metric, _), group in groups.items():
            free = (slug(where), slug(f"{where} {metric}"), slug(f"{len(stems)} {where}"))
            stems.append(next(stem for stem in free if stem not in stems))
            picture = Picture(stems[-1], partial(history_panels, group, names, colours))
            drawings.append(picture.drawing(folder.file))
            page.append(f"![{markdown_text(f'{where}: {metric}')}](figures/{stems[-1]}.png)")
        warnings = distinct(f"{each.name}: {text}" for each in campaigns for text in each.warnings)
        page += ["## Warnings of the runs", markdown_list(warnings)] if warnings else []
        with rendering(drawings):
            folder.write("trend.md", "\n\n".join(page) + "\n")
    cells = counted(len({history.cell for history in found}), "cell")
    return [*said, *unread, f"Trend of {cells}: {out / 'trend.md'}"]


def _rows(found: Sequence[History], campaigns: Sequence[Campaign]) -> Iterator[tuple[object, ...]]:
    for history in found:
        factors = {moment: change.factor for moment, change in history.changes.items()}
        for each in history.moments:
            run = campaigns[each.run]
            key = (
                *history.cell.on(each.apart).key,
                history.metric,
                run.name,
                run.method["Measured"],
            )
            values = (each.starts, each.value, each.low, each.high, history.unit, each.absence)
            yield (*key, each.version, *values, factors.get(each))
