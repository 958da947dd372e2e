"""Sorts a workload's cells into the tables that show all VPNs together."""

from collections.abc import Container
from dataclasses import dataclass, field

from meshbench.model.trial import DEFAULT_TUNING
from meshbench_analysis.experiments import Analysis, CellResult
from meshbench_analysis.grid import Row
from meshbench_analysis.text import labels


@dataclass(frozen=True)
class Common:
    """What the cells of one table have in common."""

    name: str
    notes: tuple[str, ...] = field(compare=False)

    def before(self, legend: str) -> str:
        return ". ".join([*self.notes, legend])


Tables = dict[Common, dict[Row, list[CellResult]]]


def tables_of(analysis: Analysis, workload: str, within: Container[str]) -> Tables:
    """The settings `within` vary inside a table. Any other makes a table of its own."""
    entries = [
        (row, condition, cell, labels({k: v for k, v in each.unusual.items() if k not in within}))
        for each in analysis.experiments
        if each.workload == workload
        for (row, condition), cell in each.cells.items()
    ]
    # Runs are never pooled, but those that have no cell in common can fill one table.
    cells = [cell.trials[0].trial.cell for _, _, cell, _ in entries]
    tables: Tables = {}
    for (row, condition, cell, settings), key in zip(entries, cells, strict=True):
        tuning = [f"{condition.tuning} tuning"] * (condition.tuning != DEFAULT_TUNING)
        where = [str(condition)] if cells.count(key) > 1 else [condition.title, *tuning]
        common = Common(", ".join([*where, *settings]), condition.notes)
        tables.setdefault(common, {}).setdefault(row, []).append(cell)
    return tables
