"""The curves and ratios of what a run varied."""

import itertools
import re

import pytest

from analysis.invented_runs import invent_run
from analysis.legibility import assert_legible
from analysis.made_up import rows
from meshbench.model.trial import BARE_LINK, Status
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.data.places import places_by_workload
from meshbench_analysis.data.sweeps import sweeps
from meshbench_analysis.readers.discovery import read_campaigns
from runner.recorded import FORMAT_1


def swept(run):
    return {each.name: each for each in sweeps(places_by_workload(analyse(read_campaigns([run]))))}


def test_each_swept_number_gets_a_curve_that_tells_a_collapse_from_a_failure(tmp_path, monkeypatch):
    special = {("b", 100, 5, 8): Status.STALLED, ("a", 100, 5, 8): Status.FAILED}
    cells = [
        (
            {"vpn": vpn, "profile": f"delay {delay}ms loss {loss}%", "streams": streams},
            special.get((vpn, delay, loss, streams), 100 * streams / delay / (1 + loss)),
        )
        for vpn, delay, loss, streams in itertools.product("ab", (1, 100), (5, 0.5), (1, 8))
    ]
    run = invent_run(tmp_path / "run", cells, repeats=2)
    found = swept(run)

    assert set(found) == {f"tcp-throughput-by-{name}" for name in ("delay", "loss", "streams")}
    by_loss = found["tcp-throughput-by-loss"]
    assert by_loss.steps == [0.5, 5] and len(by_loss.panels) == 4
    last = by_loss.panels[-1]
    assert last.title == "delay 100ms, streams=8"
    for row, line in last.lines.items():
        point = line[0.5].estimate
        assert point.low < point.value == pytest.approx(8 / 1.5) and point.value < point.high
        assert line[5].estimate.value is None and line[5].stalled == (row.vpn == "b")

    drawn = []

    def save(drawings):
        drawn.extend(drawings)
        for each in drawings:
            each.files[1].touch()

    monkeypatch.setattr("meshbench_analysis.render.figures.render._MOST_PROCESSES", 1)
    monkeypatch.setattr("meshbench_analysis.render.figures.render._save", save)
    page = write_report([run], tmp_path / "out").page.read_text()
    assert page.count('<img src="data:') == 3 and "<b>so" not in page
    assert re.findall(r'class="crossed"><button[^>]*>(\w+)', page)[:2] == ["failed", "stalled"]
    assert_legible(drawn[:3], monkeypatch)


def test_a_vpns_own_setting_is_one_line(tmp_path):
    cells = [({"vpn": "a:mtu=1000"}, 10), ({"vpn": "a"}, 13), ({"vpn": "a:mtu=9000"}, 90)]
    (sweep,) = swept(invent_run(tmp_path, cells, repeats=1)).values()
    assert sweep.steps == [1000, 1300, 9000] and [row.title for row in sweep.rows] == ["A"]


def test_the_bare_link_has_a_curve_of_throughput_but_none_of_a_vpns_memory(tmp_path):
    cells = [({"vpn": vpn, "hosts": n}, 10) for vpn in (BARE_LINK, "a") for n in (3, 5)]
    found = swept(invent_run(tmp_path, cells, repeats=1))
    assert len(found["tcp-throughput-by-hosts"].rows) == 2
    assert [row.title for row in found["tcp-vpn_memory-by-hosts"].rows] == ["A"]


def test_an_ordinary_run_sweeps_nothing():
    assert swept(FORMAT_1) == {}


def test_tunings_are_held_against_their_reference(tmp_path, drawings):
    results = {"default": 10, "cubic": 11, "bbr": 55, "other": Status.STALLED}
    run = invent_run(tmp_path / "run", [({"tuning": name}, v) for name, v in results.items()])
    write_report([run], tmp_path)
    found = {
        row["comparison"].removeprefix("tcp-throughput-tuning-"): row
        for row in rows(tmp_path / "ratios.csv")
    }
    assert set(found) == {"bbr-over-cubic", "cubic-over-default", "other-over-default"}
    bbr = found["bbr-over-cubic"]
    assert bbr["verdict"] == "better"
    assert 4.9 < float(bbr["low"]) < float(bbr["ratio"]) == pytest.approx(5)
    assert (found["other-over-default"]["ratio"], found["other-over-default"]["note"]) == (
        "",
        "stalled",
    )
