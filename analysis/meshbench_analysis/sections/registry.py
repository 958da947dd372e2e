"""The report's sections, in the order of the page."""

import pkgutil

from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.render.page import Section
from meshbench_analysis.stats.conclusions import Conclusions

# Each module has `sections(analysis, conclusions)`, which yields as many as the data call for.
_MODULES = (
    "scorecard.section",
    "variations",
    "nat",
    "recovery",
    "workloads",
    "vpns",
    "caveats",
    "method",
    "citation",
    "trials",
)


def all_sections(analysis: Analysis, conclusions: Conclusions) -> list[Section]:
    makers = (pkgutil.resolve_name(f"{__package__}.{name}:sections") for name in _MODULES)
    return [section for make in makers for section in make(analysis, conclusions)]
