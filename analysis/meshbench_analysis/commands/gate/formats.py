"""A gate's answer as Markdown, JUnit XML, and github-action-benchmark's JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from meshbench.model.metrics import metric_info
from meshbench_analysis.commands.gate.gate import Gate, left_out
from meshbench_analysis.data.campaign import VpnInfo
from meshbench_analysis.data.text import distinct, listed, number, one_line
from meshbench_analysis.output.folder import output_folder
from meshbench_analysis.render.markdown import markdown_list, markdown_table, markdown_text
from meshbench_analysis.stats.gate import GateAnswer

_HEADER = ["Cell", "Metric", "Old", "New", "New over old", "Repeats", "Answer", "Why"]
_HEADLINES = {
    GateAnswer.PASS: "no worse than before",
    GateAnswer.FAIL: "worse than before",
    GateAnswer.UNDECIDED: "undecided",
}
_JUNIT_TAGS = {GateAnswer.FAIL: "failure", GateAnswer.UNDECIDED: "skipped"}


def write_gate(gate: Gate, vpn: str, builds: tuple[VpnInfo, VpnInfo], out: Path) -> str:
    """Returns the Markdown."""
    text = _markdown(gate, vpn, builds)
    with output_folder(out, "gate") as folder:
        folder.write_all({"gate.md": text, "junit.xml": _junit(gate, vpn)})
        for better, name in (("higher", "bigger"), ("lower", "smaller")):
            folder.write(f"benchmark-{name}-is-better.json", _benchmarks(gate, vpn, better))
    return text


def _markdown(gate: Gate, vpn: str, builds: tuple[VpnInfo, VpnInfo]) -> str:
    rows = []
    for check, metric, result in gate.results:
        unit, ratio = metric_info(metric).unit, result.ratio
        change = f"{ratio} ({ratio.interval or 'no interval yet'})" if ratio else ""
        values = [_median(result.old), _median(result.new), change, str(result.starts)]
        name = f"{metric} ({unit})" if unit else metric
        rows.append([check.title, name, *values, result.answer, result.why])
    failed = [check for check, _, result in gate.results if result.answer is GateAnswer.FAIL]
    is_unmet = failed and all(check.expectation for check in failed)
    headline = "an expectation is not met" if is_unmet else _HEADLINES[gate.answer]
    old, new = (build.version or "it never started" for build in builds)
    lines = [
        f"## {markdown_text(vpn)}: {headline}",
        markdown_text(f"Old: {old}. New: {new}."),
        markdown_table(_HEADER, rows, range(2, 6)),
        markdown_list(distinct(_notes(gate, builds))),
        f"The builds were interleaved, and the threshold is {gate.threshold * 100:g}%. "
        "Old and New are medians. Each interval holds at every look.",
    ]
    if gate.answer is GateAnswer.UNDECIDED and any(check.is_open for check in gate.checks):
        lines.append("A larger `--budget` or `--threshold`, or a quiet machine, would decide more.")
    return "\n\n".join(filter(None, lines)) + "\n"


def _median(value: float | None) -> str:
    return "" if value is None else number(value) if math.isfinite(value) else "only a bound"


def _notes(gate: Gate, builds: tuple[VpnInfo, VpnInfo]) -> Iterator[str]:
    old, new = (next(iter(build.builds.values()), {}) for build in builds)
    if old and old == new:
        yield "Both builds have the same hashes, so this compares a build with itself."
    elif same := [program for program in old if old[program] == new.get(program)]:
        yield f"Both builds have the same {listed(same)}."
    if not gate.results:
        yield f"No workload here gives {listed(gate.metrics, 'or')}. Name another --metric."
    for check in gate.checks:
        notes = distinct([*check.notes, left_out(check) if check.rows else ""])
        yield from (f"{check.title}: {note}." for note in notes)


def _junit(gate: Gate, vpn: str) -> str:
    tags = Counter(_JUNIT_TAGS.get(result.answer) for *_, result in gate.results)
    counts = {"tests": tags.total(), "failures": tags["failure"], "skipped": tags["skipped"]}
    root, name = ElementTree.Element("testsuites"), f"meshbench gate: {one_line(vpn)}"
    attributes = {key: str(count) for key, count in counts.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes, errors="0", name=name)
    for check, metric, result in gate.results:
        is_first = metric == next(iter(check.results))
        title = one_line(check.title if is_first else f"{check.title}: {metric}")
        case = ElementTree.SubElement(suite, "testcase", classname=one_line(vpn), name=title)
        if tag := _JUNIT_TAGS.get(result.answer):
            ElementTree.SubElement(case, tag, message=one_line(result.why))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _benchmarks(gate: Gate, vpn: str, better: str) -> str:
    """The new build's medians, for the action's customBiggerIsBetter or customSmallerIsBetter."""
    entries = [
        {
            "name": f"{vpn}: {check.title}: {metric}",
            "unit": metric_info(metric).unit,
            "value": result.new,
            "extra": f"{result.answer}: {result.why}",
        }
        for check, metric, result in gate.results
        if metric_info(metric).better == better
        if result.new is not None and math.isfinite(result.new)
    ]
    return json.dumps(entries, indent=1) + "\n"
