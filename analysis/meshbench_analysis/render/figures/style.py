"""The measures, in inches and points, and the look that all figures share."""

from typing import Any

from meshbench_analysis.render.scales import INK

WIDTH = 6.6
MARGIN = 0.15
FONT = 9.0
SMALL_FONT = 8.0
LINE = 0.16
MUTED = "#5b6472"
FAINT = "#e3e6ea"
ALARM = "#b42318"

STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": FONT,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.7,
    "legend.frameon": False,
    "legend.fontsize": SMALL_FONT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": SMALL_FONT,
    "ytick.labelsize": SMALL_FONT,
    "svg.hashsalt": "meshbench",
}
