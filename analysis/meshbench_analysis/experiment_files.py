"""The figures and tables of experiments, as files."""

from collections.abc import Sequence
from functools import partial

from meshbench_analysis.experiments import Experiment
from meshbench_analysis.figures.bars import interval_bars
from meshbench_analysis.figures.heatmap import heatmap
from meshbench_analysis.figures.outcome_grid import outcome_grid
from meshbench_analysis.figures.render import Drawing
from meshbench_analysis.outcomes import OutcomeTable, write_outcomes
from meshbench_analysis.output import OutputFolder
from meshbench_analysis.tables import grid_table, write_table

# Every metric has a table. Drawing each one too would take a minute.
_ALSO_DRAWN = dict.fromkeys(("tcp", "fan"), ("vpn_cpu", "vpn_memory", "throughput_per_core"))


def experiment_drawings(
    experiments: Sequence[Experiment], folder: OutputFolder, prefix: str = ""
) -> list[Drawing]:
    drawings = []
    for experiment in filter(lambda each: each.headline, experiments):
        plots = [(heatmap, experiment.headline, "heatmap")]
        plots += [
            (interval_bars, metric, "bars")
            for metric in (experiment.headline, *_ALSO_DRAWN.get(experiment.workload, ()))
            if metric == experiment.headline or experiment.grid(metric).values()
        ]
        for plot, metric, kind in plots:
            stem = f"{prefix}figures/{experiment.name}-{metric}-{kind}"
            files = [folder.file(f"{stem}.{suffix}") for suffix in ("png", "svg", "pdf")]
            drawings.append(Drawing(partial(plot, experiment.grid(metric)), files))
    return drawings


def outcome_files(tables: Sequence[OutcomeTable], folder: OutputFolder) -> list[Drawing]:
    """Writes the tables, and returns their figures."""
    drawings = []
    for table in tables:
        write_outcomes(table, folder)
        files = [folder.file(f"figures/{table.name}.{suffix}") for suffix in ("png", "svg", "pdf")]
        drawings.append(Drawing(partial(outcome_grid, table), files))
    return drawings


def write_experiment_tables(
    experiments: Sequence[Experiment], folder: OutputFolder, prefix: str = ""
) -> None:
    for experiment in experiments:
        for metric in experiment.metrics:
            name = f"{experiment.name}-{metric}"
            table = grid_table(name, experiment.grid(metric), metric)
            write_table(table, folder, f"{prefix}tables/{name}")
