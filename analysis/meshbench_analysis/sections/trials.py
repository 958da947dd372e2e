"""A sheet for each cell, which lists its trials."""

from collections.abc import Iterator

from meshbench_analysis.data.experiments import Analysis, CellResult
from meshbench_analysis.data.tidy import notes_of
from meshbench_analysis.data.trials import Observation
from meshbench_analysis.render.page import Section, Template
from meshbench_analysis.stats.conclusions import Conclusions

_MOST_TRIALS = 24  # samples.csv has them all


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    data = {"listed_trials": _listed, "notes_of": notes_of}
    yield Section("trials", "", [Template("trials.html", data)])


def _listed(cell: CellResult) -> list[Observation]:
    """In their order. Where they are too many, those without a value stay."""
    kept = sorted(range(len(cell.trials)), key=lambda index: cell.trials[index].ok)
    return [cell.trials[index] for index in sorted(kept[:_MOST_TRIALS])]
