"""The page's tables of results."""

from collections.abc import Sequence
from dataclasses import replace

from meshbench.model.metrics import metric_info
from meshbench_analysis.campaign import absence_of
from meshbench_analysis.experiments import Condition, Experiment
from meshbench_analysis.findings import link_medians
from meshbench_analysis.grid import Row
from meshbench_analysis.outcomes import OutcomeTable, Tile
from meshbench_analysis.report.matrix import Field, Line, Matrix, entry_for
from meshbench_analysis.scales import ColourScale, tick_label
from meshbench_analysis.scorecard import files
from meshbench_analysis.scorecard.card import Scorecard
from meshbench_analysis.scorecard.scores import Column, Score
from meshbench_analysis.studies.contrasts import Contrast
from meshbench_analysis.studies.curves import Sweep
from meshbench_analysis.text import distinct, number, profile_title

_NO_DATA = Field("no data", kind="none")


def measure(metric: str) -> str:
    info = metric_info(metric)
    return (
        info.title
        + f" in {info.unit}" * bool(info.unit)
        + f", {info.better} is better" * bool(info.better)
    )


def scorecard(card: Scorecard, caption: str) -> Matrix:
    columns = card.columns[: files.MOST_COLUMNS]

    def entry(score: Score | None, column: Column) -> Field | None:
        if score is None:
            return None
        text = f"{files.LEADS}\N{NO-BREAK SPACE}" * score.leads + score.text
        kind = "leads" if score.leads else "none" if score.value is None else ""
        link = "" if score.anchor else f"#{column.section}"
        return Field(text, score.under, score.anchor, link, kind, marked=score.marked)

    def under(column: Column) -> str:
        is_plain = column.where == "a clean link" or "lossy" in column.title
        return ", ".join(filter(None, [column.unit, "" if is_plain else column.where]))

    lines = [Line(row, [entry(e.scores.get(row), e) for e in columns]) for row in card.rows]
    headings = [(each.title, under(each)) for each in columns]
    lossy = [f"The lossy link has {each.where}." for each in columns if "lossy" in each.title]
    note = " ".join(["Medians; select one for its trials.", files.LEGEND, *lossy])
    return Matrix(caption, "VPN", headings, lines, "score", [files.STEM], [note])


def heatmap(experiment: Experiment, metric: str) -> Matrix:
    grid = experiment.grid(metric)
    shade = _Shader(grid.values(), metric)
    lines = []
    for row, estimates in zip(experiment.rows, grid.cells, strict=True):
        cells = [experiment.cells.get((row, each)) for each in experiment.conditions]
        entries = [
            shade(entry_for(estimate, cell.anchor), estimate.value) if cell else _NO_DATA
            for cell, estimate in zip(cells, estimates, strict=True)
        ]
        lines.append(Line(row, entries))
    name = f"{experiment.name}-{metric}"
    stems = [f"tables/{name}", f"figures/{name}-heatmap", f"figures/{name}-bars"]
    notes = [f"Unavailable: {why}." for why in distinct(e.unavailable for e in grid.estimates())]
    columns = [(each.title, each.detail) for each in experiment.conditions]
    return Matrix(measure(metric), "VPN", columns, lines, "heat", stems, notes)


def by_link(experiment: Experiment) -> list[Matrix]:
    return list(filter(None, (_by_link(experiment, each) for each in experiment.conditions)))


def _by_link(experiment: Experiment, condition: Condition) -> Matrix | None:
    metric = experiment.headline
    cells = {r: cell for r in experiment.rows if (cell := experiment.cells.get((r, condition)))}
    links = sorted({each.link for cell in cells.values() for each in cell.trials})
    if len(links) < 2:
        return None
    medians = {row: link_medians(cell.trials, metric) for row, cell in cells.items()}
    shade = _Shader([value for own in medians.values() for value in own.values()], metric)

    def entry(row: Row, link: str) -> Field:
        cell = cells[row]
        if (value := medians[row].get(link)) is not None:
            marked = cell.estimates[metric].marked
            return shade(Field(number(value), trials=cell.anchor, marked=marked), value)
        trials = [each for each in cell.trials if each.link == link]
        return Field(absence_of(trials), trials=cell.anchor, kind="crossed") if trials else _NO_DATA

    lines = [Line(row, [entry(row, link) for link in links]) for row in cells]
    columns = [(link.replace("→", " → "), "") for link in links]
    return Matrix(f"{condition}: {measure(metric)}", "VPN", columns, lines, "heat", ["samples"])


def outcomes(table: OutcomeTable) -> Matrix:
    def entry(tile: Tile) -> Field:
        under = ", ".join(filter(None, [tile.detail, tile.rest]))
        text = f"{tile.symbol}\N{NO-BREAK SPACE}{tile.word}"
        return Field(text, under, tile.anchor, kind=f"is-{tile.grade}")

    lines = [
        Line(row, [entry(tile) if tile else None for tile in tiles])
        for row, tiles in zip(table.rows, table.entries, strict=True)
    ]
    caption = ": ".join(filter(None, [table.title, table.subtitle]))
    stems = [f"tables/{table.name}", f"figures/{table.name}"]
    return Matrix(caption, table.corner, table.columns, lines, "heat", stems, [table.legend])


def ratios(contrast: Contrast) -> Matrix:
    def entry(row: Row, column: str) -> Field:
        if not (gain := contrast.gains.get((row, column))):
            return _NO_DATA
        kind = "" if not gain.words else "none" if gain.ratio else "crossed"
        interval = gain.ratio.interval if gain.ratio else ""
        text, marked = gain.words or str(gain.ratio), gain.marked and not gain.words
        return Field(text, interval, gain.anchor, kind=kind, marked=marked)

    lines = [Line(row, [entry(row, each) for each in contrast.columns]) for row in contrast.rows]
    caption = f"{contrast.title}; {metric_info(contrast.metric).better} is better"
    columns = [(profile_title(each), "") for each in contrast.columns]
    return Matrix(caption, "VPN", columns, lines, stems=["ratios"])


def sweep_numbers(sweep: Sweep) -> Matrix:
    lines = []
    for panel in sweep.panels:
        for row, line in panel.lines.items():
            points = map(line.get, sweep.steps)
            entries = [entry_for(p.estimate, p.anchor, True) if p else _NO_DATA for p in points]
            lines.append(Line(row, entries, panel.title))
    columns = [(tick_label(round(step, 6)), "") for step in sweep.steps]
    caption = f"{measure(sweep.metric)}, by {sweep.axis}"
    return Matrix(caption, "VPN", columns, lines, stems=["summary"])


class _Shader:
    """Darker is better. A metric that has no better side stays plain."""

    def __init__(self, values: Sequence[float], metric: str) -> None:
        better = metric_info(metric).better
        self._scale = ColourScale(values, better == "lower") if better else None

    def __call__(self, entry: Field, value: float | None) -> Field:
        if self._scale is None or value is None:
            return entry
        style = f"background:{self._scale.fill(value)};color:{self._scale.ink(value)}"
        return replace(entry, style=style)
