"""The ratio between alternatives, such as two tunings, with all else equal."""

from collections.abc import Iterator
from dataclasses import dataclass

from meshbench.model.metrics import metric_info
from meshbench.model.trial import DEFAULT_TUNING
from meshbench_analysis.data.estimates import Estimate
from meshbench_analysis.data.places import RUN, SETTING, Parameter, Place
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import distinct, slug, workload_title
from meshbench_analysis.data.trials import absence_of, grouped
from meshbench_analysis.stats.pairs import (
    SMALLEST_DIFFERENCE,
    Pair,
    PairResult,
    Verdict,
    judge_pairs,
)
from meshbench_analysis.stats.values import Ratio

# Each with the values that the others are held against, where the run has them.
_REFERENCES = {
    (RUN, "tuning"): (DEFAULT_TUNING, "cubic"),
    (SETTING, "cc"): ("cubic",),
    (SETTING, "impair"): ("packets",),
    (SETTING, "path"): ("direct",),
    (SETTING, "nat"): ("none/none", "same-lan/same-lan", "port-restricted/port-restricted"),
}
_FOLLOWS = {"path": "relay-cores", "nat": "path"}


@dataclass(frozen=True)
class Gain:
    ratio: Ratio | None
    verdict: Verdict
    words: str  # in place of the ratio, unless the evidence supports that
    marked: bool
    anchor: str


@dataclass(frozen=True)
class Contrast:
    name: str
    title: str
    metric: str
    rows: list[Row]
    columns: list[str]
    gains: dict[tuple[Row, str], Gain]


# A contrast without its gains, and for each row and column the two places that make one.
_Draft = tuple[Contrast, dict[tuple[Row, str], tuple[Place, Place]]]


def contrasts(places: dict[str, list[Place]], risk: float) -> list[Contrast]:
    """`risk` is the chance that any of them shows a difference where there is none."""
    drafts = [
        draft
        for workload, own in places.items()
        for parameter in _REFERENCES
        for draft in _contrasts_of(workload, parameter, own)
    ]
    entries = [(contrast, key, *two) for contrast, own in drafts for key, two in own.items()]
    pairs = [Pair(each.metric, a.cell.trials, b.cell.trials) for each, _, a, b in entries]
    results = judge_pairs(pairs, SMALLEST_DIFFERENCE, risk)
    for (contrast, key, base, other), result in zip(entries, results, strict=True):
        contrast.gains[key] = _gain(base, other, contrast.metric, result)
    return [contrast for contrast, _ in drafts]


def _contrasts_of(workload: str, parameter: Parameter, places: list[Place]) -> Iterator[_Draft]:
    # Behind NAT the path is an outcome, and not something that the run varied.
    varied = (p for p in places if not (parameter[1] == "path" and p.cell.trials[0].nat))
    varied = (place for place in varied if parameter in place.values)
    groups = grouped(varied, lambda place: place.values[parameter].text)
    usual = [name for name in _REFERENCES[parameter] if name in groups] or sorted(groups)[:1]
    for name in sorted(set(groups) - set(usual[:1])):
        # BBR's rival is CUBIC by name, where the run has that.
        reference = usual[-1] if name == "bbr" else usual[0]
        bases = {_key(each, parameter): each for each in sorted(groups[reference], key=_is_direct)}
        pairs = [(bases[key], p) for p in groups[name] if (key := _key(p, parameter)) in bases]
        for metric in distinct(place.experiment.headline for _, place in pairs):
            alike = [pair for pair in pairs if pair[1].experiment.headline == metric]
            labels = [[value.label for value in place.without(parameter)] for _, place in alike]
            columns = [", ".join(distinct(label)) for label in labels]
            title = f"{workload_title(workload)}: {metric_info(metric).title}"
            contrast = Contrast(
                name=slug(f"{workload}-{metric}-{parameter[1]}-{name}-over-{reference}"),
                title=f"{title}, {parameter[1]} {name} over {reference}",
                metric=metric,
                rows=list(dict.fromkeys(place.row for _, place in alike)),
                columns=list(dict.fromkeys(columns)),
                gains={},
            )
            yield contrast, {(two[1].row, c): two for two, c in zip(alike, columns, strict=True)}


def _key(place: Place, parameter: Parameter) -> tuple[object, ...]:
    """A direct path has no relay whose cores could match, and a NAT decides the path."""
    follows = place.values.get((SETTING, _FOLLOWS.get(parameter[1], "")))
    return (place.row, *(value for value in place.without(parameter) if value != follows))


def _is_direct(place: Place) -> bool:
    return "path" not in place.experiment.unusual


def _gain(base: Place, other: Place, metric: str, result: PairResult) -> Gain:
    verdict = result.verdict
    lacking = [each for each in (other, base) if not each.cell.estimates.get(metric, Estimate()).n]
    if lacking:
        words = absence_of(lacking[0].cell.trials)
    elif result.by_failures:
        words = result.why
    elif verdict in (Verdict.WORSE, Verdict.BETTER):
        words = "" if result.ratio else verdict
    else:
        words = result.obstacle.partition(";")[0] or "cannot be told apart"
    marked = bool(base.cell.findings or other.cell.findings)
    return Gain(result.ratio, verdict, words, marked, other.cell.anchor)
