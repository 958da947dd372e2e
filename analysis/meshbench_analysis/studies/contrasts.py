"""The ratio between alternatives, such as two tunings, with all else equal."""

from collections.abc import Iterator
from dataclasses import dataclass

from meshbench.results.trial import DEFAULT_TUNING
from meshbench_analysis.campaign import absence_of
from meshbench_analysis.grid import Row
from meshbench_analysis.ratios import Ratio, ratio_between, samples_of
from meshbench_analysis.studies.places import RUN, SETTING, Parameter, Place
from meshbench_analysis.text import WORKLOAD_TITLES, distinct, metric_info, slug

# Each with the values that the others are held against, where the run has them.
_REFERENCES = {
    (RUN, "tuning"): (DEFAULT_TUNING, "cubic"),
    (SETTING, "cc"): ("cubic",),
    (SETTING, "impair"): ("packets",),
    (SETTING, "path"): ("direct",),
}


@dataclass(frozen=True)
class Gain:
    ratio: Ratio | None
    absence: str  # why there is none
    marked: bool
    anchor: str

    def __str__(self) -> str:
        if self.ratio is None:
            return self.absence
        return f"{self.ratio} ({self.ratio.interval})" if self.ratio.interval else str(self.ratio)


@dataclass(frozen=True)
class Contrast:
    name: str
    title: str
    metric: str
    rows: list[Row]
    columns: list[str]
    gains: dict[tuple[Row, str], Gain]


def contrasts(places: dict[str, list[Place]]) -> list[Contrast]:
    return [
        contrast
        for workload, own in places.items()
        for parameter in _REFERENCES
        for contrast in _contrasts_of(workload, parameter, own)
    ]


def _contrasts_of(workload: str, parameter: Parameter, places: list[Place]) -> Iterator[Contrast]:
    groups: dict[str, list[Place]] = {}
    for place in places:
        if parameter in place.values:
            groups.setdefault(place.values[parameter].text, []).append(place)
    usual = [name for name in _REFERENCES[parameter] if name in groups] or sorted(groups)[:1]
    for name in sorted(set(groups) - set(usual[:1])):
        # BBR's rival is CUBIC by name, where the run has that.
        reference = usual[-1] if name == "bbr" else usual[0]
        bases = {_key(each, parameter): each for each in groups[reference]}
        pairs = [(bases[key], p) for p in groups[name] if (key := _key(p, parameter)) in bases]
        for metric in distinct(place.experiment.headline for _, place in pairs):
            alike = [pair for pair in pairs if pair[1].experiment.headline == metric]
            labels = [[value.label for value in place.without(parameter)] for _, place in alike]
            columns = [", ".join(distinct(each)) for each in labels]
            title = f"{WORKLOAD_TITLES.get(workload, workload)}: {metric_info(metric).title}"
            yield Contrast(
                name=slug(f"{workload}-{metric}-{parameter[1]}-{name}-over-{reference}"),
                title=f"{title}, {parameter[1]} {name} over {reference}",
                metric=metric,
                rows=list(dict.fromkeys(place.row for _, place in alike)),
                columns=list(dict.fromkeys(columns)),
                gains={
                    (pair[1].row, column): _gain(*pair, metric)
                    for pair, column in zip(alike, columns, strict=True)
                },
            )


def _key(place: Place, parameter: Parameter) -> tuple[object, ...]:
    """A direct path has no relay whose cores could match."""
    cores = place.values.get((SETTING, "relay-cores")) if parameter[1] == "path" else None
    return (place.row, *(value for value in place.without(parameter) if value != cores))


def _gain(base: Place, other: Place, metric: str) -> Gain:
    before, after = (samples_of(each.cell.trials, metric) for each in (base, other))
    absence = "zero" if before and after else absence_of((other if before else base).cell.trials)
    marked = bool(base.cell.findings or other.cell.findings)
    return Gain(ratio_between(before, after), absence, marked, other.cell.anchor)
