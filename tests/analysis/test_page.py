"""index.html, as a document."""

import html
import re
import subprocess
from urllib.parse import unquote

import pytest

from analysis.invented_runs import invent_run
from analysis.made_up import ThesisRun, rows
from meshbench.model.errors import BadInputError
from meshbench.model.trial import Status
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.render.scales import ColourScale
from meshbench_analysis.sections.citation import DIGEST_COMMAND
from runner.recorded import FORMAT_1, FORMAT_3


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.read_text())).split())


def broken_links(file):
    page = file.read_text()
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    links = {html.unescape(each) for each in re.findall(r'href="([^"]*)"', page)} - {"data:,"}
    links |= {f"#{name}" for name in re.findall(r'popovertarget="([^"]*)"', page)}
    assert len(links) > 100
    files = links - {f"#{name}" for name in ids}
    return [each for each in files if not (file.parent / unquote(each)).is_file()]


def test_the_page_fetches_nothing_and_every_link_leads_somewhere(thesis_report):
    page = thesis_report / "index.html"
    assert not re.search(r"<script|\bsrc=|url\(|@import", page.read_text())
    assert broken_links(page) == []


def test_every_table_and_figure_is_linked(thesis_report):
    page = (thesis_report / "index.html").read_text()
    files = [file.relative_to(thesis_report).as_posix() for file in thesis_report.rglob("[!.]*.*")]
    assert [name for name in files if f'href="{name}"' not in page] == ["index.html"]


def test_the_page_gives_every_failures_reason(thesis_report):
    page = text_of(thesis_report / "index.html")
    reasons = {row["reason"] for row in rows(thesis_report / "samples.csv", metric="")}
    assert len(reasons) > 10
    assert [reason for reason in reasons if reason not in page] == []


def test_one_start_of_each_vpn_supports_no_winner_and_no_percentage(run, tmp_path):
    run.add_tcp("Birch", (100, 110, 120))
    page = write_report([run.path], tmp_path).page
    assert "Too few starts for an order" in text_of(page)
    assert 'class="leads"' not in page.read_text() and "51%" not in text_of(page)


def test_runs_stand_side_by_side_and_are_not_pooled(run, tmp_path):
    later = ThesisRun(tmp_path / "later")
    later.add_tcp("Acorn", (10, 20, 30))
    write_report([run.path, later.path], tmp_path / "out")
    (table,) = (tmp_path / "out").glob("tables/tcp-*-throughput.csv")
    (acorn,) = rows(table, VPN="Acorn")
    assert (acorn["Baseline, campaign"], acorn["Baseline, later"]) == ("450", "20")


def test_a_profile_whose_words_were_lost_is_not_called_clean(run, tmp_path):
    page = text_of(write_report([run.path], tmp_path).page)
    assert "Low: an impairment that was not recorded" in page and "Low: a clean" not in page


def test_profiles_are_explained_on_the_first_screen_and_in_the_figures(tmp_path, drawings):
    words = "1% loss, 4 ms delay, 7 ms jitter and 2.5% reordering, each way"
    page = text_of(write_report([FORMAT_1], tmp_path).page)
    assert words in page.partition("How this was measured")[0]
    drawn = [each.draw() for each in drawings if each.files[0].name.startswith("tcp-throughput-")]
    assert len(drawn) == 2
    for figure in drawn:
        assert f"Medium: {words}" in " ".join(" ".join(e.get_text() for e in figure.texts).split())


def test_a_check_has_its_verdict_and_tolerance_and_a_missing_one_is_a_caveat(tmp_path, drawings):
    checked = text_of(write_report([FORMAT_1], tmp_path / "a").page)
    least, most = map(
        float, re.search(r"passed (\d+\.\d+ )([\d.]+) to ([\d.]+) a", checked).groups()[1:]
    )
    assert "3 of 3 checks passed" in checked and 7 < least < 8.6 < most < 12
    assert "No check shows" not in checked
    unchecked = write_report([invent_run(tmp_path / "run", [({}, 10)])], tmp_path / "b")
    assert "No check shows that Medium did" in text_of(unchecked.page)


def test_a_retry_says_why_the_first_attempt_failed(tmp_path):
    page = text_of(write_report([FORMAT_3], tmp_path).page)
    assert re.search(r"Attempt 1 was invalid: \w+ \w+", page)


def test_the_digest_is_what_the_pages_command_prints(tmp_path, drawings):
    page = text_of(write_report([FORMAT_1], tmp_path).page)
    printed = subprocess.check_output(DIGEST_COMMAND, shell=True, cwd=FORMAT_1, text=True)
    digest = printed.split()[0]
    assert f"raw data: {digest}" in page and digest in (tmp_path / "citation.bib").read_text()
    assert re.search(r"repeats the run: meshbench run [^<]*? --seed \d+ ", page)


def test_darker_is_better_either_way():
    higher, lower = ColourScale([1, 5]), ColourScale([1, 5], lower_is_better=True)
    assert (higher.ink(5), higher.ink(1)) == (lower.ink(1), lower.ink(5)) == ("#ffffff", "#000000")


def test_a_table_keeps_its_metric_its_unit_and_its_failures(tmp_path, drawings):
    run = invent_run(tmp_path / "run", [({"vpn": "a"}, [10, 10, Status.FAILED])], repeats=3)
    write_report([run], tmp_path)
    (row,) = rows(tmp_path / "tables/tcp-throughput.csv")
    assert (row["metric"], row["unit"], row["Medium: failed trials"]) == (
        "throughput",
        "Mbit/s",
        "1",
    )


def test_the_csvs_say_what_ran_and_give_swept_values_as_numbers(tmp_path):
    cells = [({"profile": f"loss {loss}%", "streams": n}, 9) for loss in (0.5, 2) for n in (1, 8)]
    write_report([invent_run(tmp_path / "run", cells, repeats=1)], tmp_path / "swept")
    write_report([FORMAT_1], tmp_path / "real")
    for name in ("samples.csv", "summary.csv"):
        swept = rows(tmp_path / "swept" / name, metric="throughput")
        seen = {(row["profile_loss_percent"], row["setting_streams"]) for row in swept}
        assert seen == {("0.5", "1"), ("0.5", "8"), ("2", "1"), ("2", "8")}
        assert "profile_delay_ms" not in swept[0]
        row = rows(tmp_path / "real" / name, vpn="nebula")[0]
        assert row["data_plane"] == "userspace" and "1.6.1" in row["version"]


def test_a_report_narrows_to_vpns_and_metrics(tmp_path):
    run = invent_run(
        tmp_path / "run", [({"vpn": n}, 9) for n in ("internal", "a", "a:mtu=900", "b")]
    )
    report = write_report([run], tmp_path, ["A"], ["retransmits"])
    kept = {(row["vpn"], row["metric"]) for row in rows(tmp_path / "summary.csv")}
    assert kept == {(vpn, "retransmits") for vpn in ("internal", "a", "a:mtu=900")}
    assert "narrowed by --vpn A --metric retransmits" in text_of(report.page)
    with pytest.raises(BadInputError, match="Did you mean 'throughput'"):
        write_report([run], tmp_path, [], ["thruput"])
