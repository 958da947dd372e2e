"""The ratio between alternatives, such as two tunings, with all else equal."""

from collections.abc import Iterator
from dataclasses import dataclass

from meshbench.model.metrics import metric_info
from meshbench.model.trial import DEFAULT_TUNING
from meshbench_analysis.campaign import absence_of
from meshbench_analysis.evidence.values import Ratio
from meshbench_analysis.evidence.verdicts import (
    SMALLEST_DIFFERENCE,
    Judgement,
    Pair,
    Verdict,
    judge_pairs,
)
from meshbench_analysis.grid import Row
from meshbench_analysis.statistics import Estimate
from meshbench_analysis.studies.places import RUN, SETTING, Parameter, Place
from meshbench_analysis.text import WORKLOAD_TITLES, distinct, slug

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
    judgements = judge_pairs(pairs, SMALLEST_DIFFERENCE, risk)
    for (contrast, key, base, other), judgement in zip(entries, judgements, strict=True):
        contrast.gains[key] = _gain(base, other, contrast.metric, judgement)
    return [contrast for contrast, _ in drafts]


def _contrasts_of(workload: str, parameter: Parameter, places: list[Place]) -> Iterator[_Draft]:
    groups: dict[str, list[Place]] = {}
    for place in places:
        # Behind NAT the path is an outcome, and not something that the run varied.
        if parameter in place.values and not (parameter[1] == "path" and place.cell.trials[0].nat):
            groups.setdefault(place.values[parameter].text, []).append(place)
    usual = [name for name in _REFERENCES[parameter] if name in groups] or sorted(groups)[:1]
    for name in sorted(set(groups) - set(usual[:1])):
        # BBR's rival is CUBIC by name, where the run has that.
        reference = usual[-1] if name == "bbr" else usual[0]
        bases = {_key(each, parameter): each for each in sorted(groups[reference], key=_is_direct)}
        pairs = [(bases[key], p) for p in groups[name] if (key := _key(p, parameter)) in bases]
        for metric in distinct(place.experiment.headline for _, place in pairs):
            alike = [pair for pair in pairs if pair[1].experiment.headline == metric]
            labels = [[value.label for value in place.without(parameter)] for _, place in alike]
            columns = [", ".join(distinct(each)) for each in labels]
            title = f"{WORKLOAD_TITLES.get(workload, workload)}: {metric_info(metric).title}"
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


def _gain(base: Place, other: Place, metric: str, judgement: Judgement) -> Gain:
    verdict, shift = judgement.verdict, judgement.shift
    lacking = [each for each in (other, base) if not each.cell.estimates.get(metric, Estimate()).n]
    if lacking:
        words = absence_of(lacking[0].cell.trials)
    elif judgement.by_failures:
        words = judgement.why
    elif verdict in (Verdict.WORSE, Verdict.BETTER):
        words = "" if judgement.ratio else verdict
    else:
        words = "cannot be told apart" if shift and shift.error else "too few starts"
    marked = bool(base.cell.findings or other.cell.findings)
    return Gain(judgement.ratio, verdict, words, marked, other.cell.anchor)
