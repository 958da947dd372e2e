"""A lane for each VPN, with a strip for each trial: direct, relayed or silent over time."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from meshbench_analysis.figures.sheet import (
    ALARM,
    MARGIN,
    SMALL_FONT,
    WIDTH,
    Sheet,
    row_labels,
    width_of,
)
from meshbench_analysis.grid import Grid
from meshbench_analysis.scales import INK
from meshbench_analysis.studies.recovery import EventTimeline

_LANE_INCHES = 0.34
_BEFORE_SECONDS = 5
_STYLES = {
    2: ("direct", {"facecolor": "#1f4e9c"}),
    1: ("relayed", {"facecolor": "#9dbbe6"}),
    0: ("no replies", {"facecolor": "#ffffff", "edgecolor": ALARM, "hatch": "/////"}),
}


def lanes(timeline: EventTimeline) -> Figure:
    frame = Grid(timeline.title, "", list(timeline.lanes), [], [], timeline.subtitle)
    labels, left = row_labels(frame, most_lines=2)
    height = _LANE_INCHES * len(labels)
    note = "Each strip is one trial, and ends where it did. At the right is the median downtime"
    sheet = Sheet(frame, height + 0.75, notes=[*timeline.notes, note])
    right = WIDTH - MARGIN - max(width_of(w, SMALL_FONT) for w in timeline.words.values()) - 0.1
    top = sheet.top + 0.25
    axes = sheet.axes(left, top, right - left, height)
    for number, (label, (row, trials)) in enumerate(
        zip(labels, timeline.lanes.items(), strict=True)
    ):
        middle = top + (number + 0.5) * _LANE_INCHES
        sheet.text(left - 0.08, middle, label, ha="right", va="center")
        sheet.text(right + 0.08, middle, timeline.words[row], size=SMALL_FONT)
        for strip, spells in enumerate(trials):
            band = (number + 0.12 + 0.76 * strip / len(trials), 0.66 / len(trials))
            for state, (_, style) in _STYLES.items():
                spans = [(start, end - start) for start, end, each in spells if each == state]
                axes.broken_barh(spans, band, linewidth=0, **style)
    every = [spell for trials in timeline.lanes.values() for spells in trials for spell in spells]
    struck = min((start for start, end, state in every if not state and end >= 0), default=0)
    axes.set_xlim(min(struck, 0) - _BEFORE_SECONDS, max(1, *(end for _, end, _ in every)))
    axes.set(ylim=(len(labels), 0), yticks=[], xlabel=f"Seconds since {timeline.zero}")
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=INK, linewidth=0.8)
    handles = [Patch(label=name, linewidth=0, **style) for name, style in _STYLES.values()]  # type: ignore[arg-type]
    axes.legend(handles=handles, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return sheet.figure
