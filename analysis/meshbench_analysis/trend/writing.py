"""`meshbench trend`: a table, a figure for each experiment, and a page that lists the changes."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench_analysis.campaign import Campaign
from meshbench_analysis.figures.render import Drawing, rendering
from meshbench_analysis.grid import vpn_colours
from meshbench_analysis.markdown import markdown_list, markdown_text
from meshbench_analysis.output import output_folder
from meshbench_analysis.readers.discovery import read_campaigns
from meshbench_analysis.text import counted, distinct, slug
from meshbench_analysis.trend.changes import FEWEST_RUNS
from meshbench_analysis.trend.histories import History, histories, in_order_of_time
from meshbench_analysis.trend.panels import history_panels

_COLUMNS = ("vpn", "profile", "tuning", "workload", "variant", "metric", "run", "measured")
_VALUES = ("version", "starts", "value", "low", "high", "unit", "note", "change")


def write_trend(runs: Sequence[Path], out: Path, threshold: float, *, overwrite: bool) -> list[str]:
    """Returns what to print."""
    campaigns = in_order_of_time(read_campaigns(runs))
    if not (found := histories(campaigns, threshold)):
        raise BadInputError(
            "No VPN has a cell in two of these runs. Name runs of the same workloads and profiles."
        )
    findings = list(_findings(found, campaigns)) or [_nothing_found(len(campaigns))]
    colours, names = vpn_colours(each.vpn for each in found), [each.name for each in campaigns]
    page, drawings = ["# Trend", markdown_list(findings)], []
    with output_folder(out, "trend", overwrite) as folder:
        folder.write_csv("trend.csv", (*_COLUMNS, *_VALUES), _rows(found, campaigns))
        groups: dict[tuple[str, str, str], list[History]] = {}
        for each in found:
            groups.setdefault((each.where, each.metric, each.unit), []).append(each)
        stems = [slug(where) for where, *_ in groups]
        for number, (stem, group) in enumerate(zip(stems, groups.values(), strict=True)):
            stem = f"figures/{stem}" + f"-{number}" * (stems.count(stem) > 1)
            files = [folder.file(f"{stem}.{suffix}") for suffix in ("png", "svg", "pdf")]
            drawings.append(Drawing(partial(history_panels, group, names, colours), files))
            page.append(f"![{markdown_text(group[0].where)}]({stem}.png)")
        warnings = distinct(f"{each.name}: {text}" for each in campaigns for text in each.warnings)
        page += ["## Warnings of the runs", markdown_list(warnings)] if warnings else []
        with rendering(drawings):
            folder.write("trend.md", "\n\n".join(page) + "\n")
    return [*findings, f"Trend of {counted(len(found), 'cell')}: {out / 'trend.md'}"]


def _findings(found: Sequence[History], campaigns: Sequence[Campaign]) -> Iterator[str]:
    for history in found:
        for change in history.changes:
            since = f"{campaigns[change.moment.run].name} ({change.moment.version or 'no version'})"
            yield (
                f"{history.vpn}, {history.where}: {'worse' if change.is_worse else 'better'} "
                f"from {since} on, with {history.metric} at {change.factor - 1:+.0%}."
            )
        if unlike := [each for each in history.moments if each.absence.startswith("measured")]:
            yield (
                f"{history.vpn}, {history.where}: {counted(len(unlike), 'run')} left out, "
                f"{unlike[0].absence}."
            )
        lost = list(takewhile(lambda each: each.value is None, reversed(history.moments)))
        if FEWEST_RUNS <= len(lost) < len(history.moments):
            since = campaigns[lost[-1].run].name
            yield f"{history.vpn}, {history.where}: no value from {since} on ({lost[-1].absence})."


def _nothing_found(runs: int) -> str:
    if runs < 2 * FEWEST_RUNS:
        return f"It takes {FEWEST_RUNS} runs on each side to call a change lasting."
    return "No lasting change stands out from the scatter between these runs."


def _rows(found: Sequence[History], campaigns: Sequence[Campaign]) -> Iterator[tuple[object, ...]]:
    for history in found:
        factors = {change.moment: change.factor for change in history.changes}
        for each in history.moments:
            run = campaigns[each.run]
            key = (history.vpn, *history.place, history.metric, run.name, run.method["Measured"])
            values = (each.starts, each.value, each.low, each.high, history.unit, each.absence)
            yield (*key, each.version, *values, factors.get(each))
