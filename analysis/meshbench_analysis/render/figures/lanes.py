"""A lane for each VPN, with a strip for each trial: direct, relayed or silent over time."""

from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from meshbench_analysis.render.figures.labels import width_of
from meshbench_analysis.render.figures.sheet import RowLabels, Sheet
from meshbench_analysis.render.figures.style import ALARM, MARGIN, SMALL_FONT, WIDTH
from meshbench_analysis.render.scales import INK
from meshbench_analysis.render.table import Table

_LANE_INCHES = 0.34
_BEFORE_SECONDS = 5
_STYLES = {
    2: ("direct", {"facecolor": "#1f4e9c"}),
    1: ("relayed", {"facecolor": "#9dbbe6"}),
    0: ("no replies", {"facecolor": "#ffffff", "edgecolor": ALARM, "hatch": "/////"}),
}

Spell = tuple[float, float, int]  # from, until, and the path's state


@dataclass(frozen=True)
class EventTimeline:
    frame: Table  # its titles, notes and rows
    zero: str  # what the time is counted from
    lanes: list[list[list[Spell]]]  # for each row, the spells of each trial
    words: list[str]


def lanes(timeline: EventTimeline) -> Figure:
    labels = RowLabels(timeline.frame, _LANE_INCHES, most_lines=2)
    left, height = labels.left, labels.height
    note = "Each strip is one trial, and ends where it did. At the right is the median downtime"
    sheet = Sheet(timeline.frame, height + 0.75, notes=[note])
    right = WIDTH - MARGIN - max(width_of(w, SMALL_FONT) for w in timeline.words) - 0.1
    top = sheet.top + 0.25
    axes = sheet.axes(left, top, right - left, height)
    labels.draw(sheet, top)
    for number, (trials, word) in enumerate(zip(timeline.lanes, timeline.words, strict=True)):
        sheet.small(right + 0.08, top + (number + 0.5) * labels.step, word, ha="left")
        for strip, spells in enumerate(trials):
            band = (number + 0.12 + 0.76 * strip / len(trials), 0.66 / len(trials))
            for state, (_, style) in _STYLES.items():
                spans = [(start, end - start) for start, end, each in spells if each == state]
                axes.broken_barh(spans, band, linewidth=0, **style)
    every = [spell for trials in timeline.lanes for spells in trials for spell in spells]
    struck = min((start for start, end, state in every if not state and end >= 0), default=0)
    axes.set_xlim(min(struck, 0) - _BEFORE_SECONDS, max(1, *(end for _, end, _ in every)))
    axes.set(ylim=(len(timeline.lanes), 0), yticks=[], xlabel=f"Seconds since {timeline.zero}")
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=INK, linewidth=0.8)
    handles = [Patch(label=name, linewidth=0, **style) for name, style in _STYLES.values()]  # type: ignore[arg-type]
    axes.legend(handles=handles, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return sheet.figure
