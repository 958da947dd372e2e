"""audit.md: the chapter's numbers that rest on a finding, beside their sound values."""

from collections.abc import Iterable, Iterator

from meshbench_analysis.data.findings import EXPLANATIONS, Rule
from meshbench_analysis.data.text import counted, distinct, number
from meshbench_analysis.render.markdown import markdown_list, markdown_table
from meshbench_analysis.render.table import Table
from meshbench_analysis.thesis.chapter import Chapter, Value

Places = dict[Value, list[str]]

_KEY = """\
Each row is a number in the tables or figures that should not be taken at face value. The same
rules run on any data.

- **Published** follows the thesis's rule: the mean of whatever its harness called a success. For
  links at once, it is the sum of the pairs that returned.
- **Valid only** is that rule without the trials that do not count.
- **Sound** is what `meshbench report` gives: the median of the valid trials, with throughput taken
  at the receiver, and reconnection timed to the last peer.
- `--` means that there is no value. A sum with a pair missing has no sound value.
"""
_HEADER = ("Cell", "Quantity", "Published", "Valid only", "Sound", "Why", "Shown in")


def audited(shown: Iterable[tuple[str, Table]]) -> Places:
    """The values that have a finding, each with the tables and figures that show it."""
    places: Places = {}
    for place, table in shown:
        for value in (v for v in table.estimates() if isinstance(v, Value) and v.findings):
            places.setdefault(value, []).append(place)
    return places


def audit_text(chapter: Chapter, places: Places, warnings: list[str]) -> str:
    rows = {rule: sorted(_rows(places, rule)) for rule in Rule}
    counts = [(rule, str(len(found))) for rule, found in rows.items()]
    parts = ["# Audit\n", _KEY, markdown_table(("Finding", "Numbers"), counts, numeric={1}) + "\n"]
    for rule, found in rows.items():
        if found:
            table = markdown_table(_HEADER, found, numeric={2, 3, 4}) + "\n"
            parts += [f"## {rule}\n", f"{EXPLANATIONS[rule]}\n", table]
    return "\n".join([*parts, "## Data\n", markdown_list(_data(chapter) + warnings) + "\n"])


def _rows(places: Places, rule: Rule) -> Iterator[tuple[str, ...]]:
    for value, shown_in in places.items():
        if details := [finding.detail for finding in value.findings if finding.rule is rule]:
            numbers = (value.value, value.cleaned, value.sound)
            yield (
                value.subject,
                value.quantity,
                *("--" if each is None else number(each) for each in numbers),
                "; ".join(details),
                ", ".join(distinct(shown_in)),
            )


def _data(chapter: Chapter) -> list[str]:
    lines = []
    for tuning in chapter.tunings:
        if run := chapter.runs.get(tuning):
            trials = [each for each in run.campaign.observations if each.trial.tuning == run.tuning]
            failed = sum(not trial.ok for trial in trials)
            lines.append(
                f"{tuning} tuning: {counted(len(trials), 'trial')}, {failed} without a value."
            )
        else:
            lines.append(f"{tuning} tuning: no data.")
    if chapter.main.campaign.native:
        variants = sorted(chapter.main.variants.items())
        used = ", ".join(f"{name} ({cell.variant or 'defaults'})" for name, cell in variants)
        lines.append("In a meshbench run, every throughput is the receiver's, also as published.")
        lines.append(f"Of each workload, the variant nearest to the thesis's is used: {used}.")
    return lines
