"""A metric against each number that was swept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from meshbench.model.metrics import metric_info
from meshbench.model.settings import spell_settings
from meshbench.model.trial import BARE_LINK, Status
from meshbench.workloads.registry import headline_metric
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.places import PROFILE, SETTING, VPN, Coordinate, Parameter, Place
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import distinct, slug, workload_title
from meshbench_analysis.data.trials import measured_metrics

MOST_PANELS = 16  # in one figure

_AXES = {
    (PROFILE, "delay"): "One-way delay (ms)",
    (PROFILE, "jitter"): "Jitter (ms)",
    (PROFILE, "loss"): "Loss each way (%)",
    (PROFILE, "reorder"): "Reordered (%)",
    (PROFILE, "rate"): "Link rate (Mbit/s)",
    (PROFILE, "limit"): "Queue (packets)",
    (SETTING, "rate"): "Offered rate (Mbit/s)",
    (SETTING, "relay-cores"): "Cores of the relay",
    (SETTING, "streams"): "Connections",
    (SETTING, "mss"): "MSS (bytes)",
    (VPN, "mtu"): "MTU (bytes)",
}
# Besides the metric that ranks the workload.
_ALSO = {
    ("udp", "rate"): ("loss", "relay_cpu"),
    ("tcp", "hosts"): ("vpn_memory",),
    ("fan", "hosts"): ("vpn_memory",),
    ("tcp", "relay-cores"): ("relay_cpu",),
}
_OF_A_VPN = ("vpn_memory", "relay_cpu")  # which the bare link has not


@dataclass(frozen=True)
class Point:
    estimate: Estimate
    anchor: str

    @property
    def stalled(self) -> bool:
        """With no value, and by the VPN's fault rather than a tool's."""
        return self.estimate.finding in (Status.STALLED, Status.UNREACHABLE)


@dataclass(frozen=True)
class Panel:
    """All else being equal."""

    title: str
    lines: dict[Row, dict[float, Point]]


@dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    subtitle: str  # what all panels share
    notes: list[str]
    axis: str
    metric: str
    steps: list[float]
    panels: list[Panel]

    @property
    def rows(self) -> list[Row]:
        return list(dict.fromkeys(row for panel in self.panels for row in panel.lines))


def sweeps(places: dict[str, list[Place]]) -> list[Sweep]:
    found: dict[str, Sweep] = {}
    for workload, own in places.items():
        for parameter in dict.fromkeys(p for place in own for p in place.values):
            for sweep in _sweeps_of(workload, parameter, own):
                name = sweep.name if sweep.name not in found else f"{sweep.name}-{len(found)}"
                found[name] = replace(sweep, name=name)
    return list(found.values())


def _sweeps_of(workload: str, parameter: Parameter, places: list[Place]) -> Iterator[Sweep]:
    panels = _panels(parameter, places)
    swept = [
        place for lines in panels.values() for line in lines.values() for place in line.values()
    ]
    measured = measured_metrics(trial for place in swept for trial in place.cell.trials)
    headlines = distinct(each.experiment.headline for each in swept)
    shared = [value for value in next(iter(panels), ()) if all(value in key for key in panels)]
    axis = _AXES.get(parameter, parameter[1].capitalize())
    also = [metric for metric in _ALSO.get((workload, parameter[1]), ()) if metric in measured]
    for metric in [headline_metric(workload, headlines), *also] if panels else []:
        drawn = [
            Panel(
                ", ".join(distinct(value.label for value in key if value not in shared)),
                _lines(lines, metric),
            )
            for key, lines in panels.items()
        ]
        drawn = [panel for panel in drawn if panel.lines]
        title = f"{workload_title(workload)}: {metric_info(metric).title}"
        for start in range(0, len(drawn), MOST_PANELS):
            yield Sweep(
                name=slug(f"{workload}-{metric}-by-{parameter[1]}"),
                title=f"{title}, by {axis.partition(' (')[0].lower().replace('mtu', 'MTU')}",
                subtitle=", ".join(distinct(value.label for value in shared)),
                notes=distinct(note for each in swept for note in each.condition.notes),
                axis=axis,
                metric=metric,
                steps=sorted({x for panel in drawn for line in panel.lines.values() for x in line}),
                panels=drawn[start : start + MOST_PANELS],
            )


def _panels(
    parameter: Parameter, places: list[Place]
) -> dict[tuple[Coordinate, ...], dict[Row, dict[float, Place]]]:
    """Those in which some line has two steps or more."""
    panels: dict[tuple[Coordinate, ...], dict[Row, dict[float, Place]]] = {}
    rows: dict[str, Row] = {}
    for place in places:
        if (value := place.values.get(parameter)) and value.number is not None:
            row = _line_of(place, parameter[1]) if parameter[0] == VPN else place.row
            line = panels.setdefault(place.without(parameter), {})
            line.setdefault(rows.setdefault(row.vpn, row), {})[value.number] = place
    order = sorted(panels, key=lambda key: [value.number or 0 for value in key])
    return {key: panels[key] for key in order if max(map(len, panels[key].values())) > 1}


def _line_of(place: Place, swept: str) -> Row:
    """The row as it would be called without the setting that is swept."""
    vpn, row = place.vpn, place.row
    others = spell_settings({name: text for name, text in vpn.overrides.items() if name != swept})
    title = f"{row.title.removesuffix(spell_settings(vpn.overrides)).strip()} {others}".strip()
    return Row(title, row.colour, f"{vpn.module}:{others}")


def _lines(lines: dict[Row, dict[float, Place]], metric: str) -> dict[Row, dict[float, Point]]:
    return {
        row: {x: _point(line[x], metric) for x in sorted(line)}
        for row, line in lines.items()
        if row.vpn != BARE_LINK or metric not in _OF_A_VPN
    }


def _point(place: Place, metric: str) -> Point:
    return Point(place.cell.estimates.get(metric, Estimate()), place.cell.anchor)
