"""A gate's answer as Markdown, JUnit XML, and github-action-benchmark's JSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from meshbench.model.metrics import metric_info
from meshbench_analysis.gate.decisions import GateAnswer
from meshbench_analysis.gate.referee import Question, Referee
from meshbench_analysis.markdown import markdown_table, markdown_text
from meshbench_analysis.output import output_folder
from meshbench_analysis.text import number, one_line

_HEADLINES = {
    GateAnswer.PASS: "no worse than before",
    GateAnswer.FAIL: "worse than before",
    GateAnswer.UNDECIDED: "undecided",
}
_JUNIT_TAGS = {GateAnswer.FAIL: "failure", GateAnswer.UNDECIDED: "skipped"}


def write_gate(referee: Referee, vpn: str, versions: Sequence[str], out: Path) -> str:
    """Returns the Markdown. `versions` are the old build's and the new one's."""
    text = _markdown(referee, vpn, versions)
    with output_folder(out, "gate") as folder:
        folder.write("gate.md", text)
        folder.write("junit.xml", _junit(referee.questions, vpn))
        for better, name in (("higher", "bigger"), ("lower", "smaller")):
            own = [e for e in referee.questions if metric_info(e.metric).better == better]
            folder.write(f"benchmark-{name}-is-better.json", _benchmarks(own, vpn))
    return text


def _markdown(referee: Referee, vpn: str, versions: Sequence[str]) -> str:
    rows = []
    for question in referee.questions:
        decision, info = question.decision, metric_info(question.metric)
        old, new = ("" if each is None else number(each) for each in (decision.old, decision.new))
        ratio = decision.ratio
        change = f"{ratio} ({ratio.interval or 'no interval yet'})" if ratio else ""
        metric = f"{question.metric} ({info.unit})" if info.unit else question.metric
        values = [old, new, change, str(decision.starts)]
        rows.append([question.title, metric, *values, decision.answer, decision.why])
    header = ["Cell", "Metric", "Old", "New", "New over old", "Repeats", "Answer", "Why"]
    failed = [each for each in referee.questions if each.decision.answer is GateAnswer.FAIL]
    is_unmet = failed and all(each.bound for each in failed)
    headline = "an expectation is not met" if is_unmet else _HEADLINES[referee.answer]
    lines = [
        f"## {markdown_text(vpn)}: {headline}",
        markdown_text(f"Old: {versions[0]}. New: {versions[1]}."),
        markdown_table(header, rows, range(2, 6)),
        f"The builds were interleaved, and the threshold is {referee.threshold * 100:g}%. "
        "Old and New are medians. The intervals hold all at once, and at every look.",
    ]
    if referee.answer is GateAnswer.UNDECIDED:
        lines.append(
            "A larger `--budget` or `--threshold`, or a quieter machine, would decide more."
        )
    return "\n\n".join(lines) + "\n"


def _junit(questions: Sequence[Question], vpn: str) -> str:
    answers = [each.decision.answer for each in questions]
    counts = {
        "tests": len(answers),
        "failures": answers.count(GateAnswer.FAIL),
        "errors": 0,
        "skipped": answers.count(GateAnswer.UNDECIDED),
    }
    root, name = ElementTree.Element("testsuites"), f"meshbench gate: {one_line(vpn)}"
    suite = ElementTree.SubElement(
        root, "testsuite", {k: str(n) for k, n in counts.items()}, name=name
    )
    for question in questions:
        names = {"classname": one_line(vpn), "name": one_line(question.title)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if tag := _JUNIT_TAGS.get(question.decision.answer):
            ElementTree.SubElement(case, tag, message=one_line(question.decision.why))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _benchmarks(questions: Sequence[Question], vpn: str) -> str:
    """The new build's medians, for the action's customBiggerIsBetter or customSmallerIsBetter."""
    entries = [
        {
            "name": f"{vpn}: {each.title}: {each.metric}",
            "unit": metric_info(each.metric).unit,
            "value": each.decision.new,
            "extra": f"{each.decision.answer}: {each.decision.why}",
        }
        for each in questions
        if each.decision.new is not None
    ]
    return json.dumps(entries, indent=1) + "\n"
