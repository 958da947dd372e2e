"""Tables of outcomes, which show all VPNs together where a result is no single number."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import partial

from meshbench_analysis.data.experiments import Analysis, CellResult
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import labels
from meshbench_analysis.data.trials import Observation, Trials
from meshbench_analysis.render.figures.outcome_grid import outcome_grid
from meshbench_analysis.render.figures.render import Picture
from meshbench_analysis.render.files import table_files
from meshbench_analysis.render.page import Part, Section
from meshbench_analysis.render.table import Entry, Heading, Table


@dataclass(frozen=True)
class Common:
    """What the cells of one table have in common."""

    name: str
    notes: tuple[str, ...] = field(compare=False)

    def table(
        self,
        name: str,
        title: str,
        columns: Sequence[Heading],
        entries: dict[Row, list[Entry | None]],
        legend: str,
        corner: str = "VPN",
    ) -> Table:
        notes, files = [". ".join([*self.notes, legend])], [f"tables/{name}", f"figures/{name}"]
        grid = (columns, [*entries], [*entries.values()])
        return Table(title, *grid, self.name, [corner], notes, name=name, files=files, look="heat")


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
    cells = [cell.trials[0].cell_on_path for _, _, cell, _ in entries]
    tables: Tables = {}
    for (row, condition, cell, settings), key in zip(entries, cells, strict=True):
        where = [str(condition)] if cells.count(key) > 1 else [condition.title, key.tuning_words]
        common = Common(", ".join(filter(None, [*where, *settings])), condition.notes)
        tables.setdefault(common, {}).setdefault(row, []).append(cell)
    return tables


def outcome_section(anchor: str, title: str, parts: list[Part], tables: list[Table]) -> Section:
    files = dict(file for table in tables for file in table_files(table).items())
    figures = [Picture(table.name, partial(outcome_grid, table)) for table in tables]
    return Section(anchor, title, parts, files, figures)


def aside(trial: Observation, among: Trials) -> str:
    """Why a trial with a result is left out, where others of its table's entry count."""
    is_replaced = trial.has_result and not trial.counts and any(t.counts for t in among)
    return "crowded" if is_replaced else ""
