"""What the page and the scorecard say, for evidence whose answer is known."""

import io
import random
import re
from dataclasses import replace

import pytest
from rich.console import Console

from analysis.invented_runs import invent_run
from analysis.made_up import rows
from analysis.simulated import TEN, campaign_of, planned, simulate
from analysis.test_page import text_of
from meshbench.cli.progress import RunProgress
from meshbench.execute.ledger import Ledger
from meshbench.judge.checks import judge
from meshbench.model.reading import Reading
from meshbench.model.trial import Outcome, Status
from meshbench.results.folder import RunWriter
from meshbench.results.run import Run
from meshbench_analysis.commands.closing import print_report
from meshbench_analysis.commands.report import Report, write_report
from meshbench_analysis.data.experiments import analyse
from meshbench_analysis.sections.scorecard.card import scorecards
from meshbench_analysis.stats.conclusions import conclude
from runner.recorded import FORMAT_1, attempt

pytestmark = pytest.mark.usefixtures("drawings")

NOISY = [80, 120, 90, 110, 95, 105]


def printed(report, width=80, **options):
    stream = io.StringIO()
    print_report(report, Console(file=stream, width=width), **options)
    return stream.getvalue()


def report_on(campaign):
    analysis = analyse([campaign])
    return Report(campaign.path, analysis, conclude(analysis))


def card_of(report):
    return scorecards(report.analysis, report.conclusions.standings)[0]


def report_of(folder, **results):
    run = invent_run(folder / "run", [({"vpn": name}, each) for name, each in results.items()])
    return write_report([run], folder / "report")


def test_a_supported_lead_is_stated_with_its_distance_from_the_bare_link(tmp_path):
    report = report_of(tmp_path, internal=900, acorn=NOISY, birch=450, cedar=NOISY[::-1])
    words = "Birch is ahead of Acorn and Cedar. No other two can be told apart."
    assert words in text_of(report.page)
    opening = r"lossy link \(1% loss, [^)]*\): Birch is ahead of every other VPN, in 6 starts each"
    assert re.search(opening, " ".join(printed(report).split()))
    assert re.search(opening, text_of(report.page))
    assert re.search(r"Birch 450\W*\(\N{MINUS SIGN}50%\)", text_of(report.page))
    (row,) = rows(report.folder / "summary.csv", vpn="birch", metric="throughput")
    assert (row["n"], row["starts"], row["interval"]) == ("6", "6", "95%")


@pytest.mark.parametrize(
    ("cedar", "said"),
    [(450, "Acorn is behind every other VPN"), ([20, 900] * 3, "Acorn is behind at least one VPN")],
)
def test_a_vpn_is_called_last_only_if_each_of_the_others_is_ahead_of_it(tmp_path, cedar, said):
    report = report_of(tmp_path, acorn=NOISY, birch=450, cedar=cedar)
    assert said in card_of(report).sentences[0]


def test_noise_gives_no_order_no_percentage_and_the_command_that_would_decide(tmp_path):
    report = report_of(tmp_path, internal=NOISY, birch=[1.15 * n for n in NOISY], acorn=NOISY)
    text, page = " ".join(printed(report).split()), text_of(report.page)
    assert all("In 6 starts each, the VPNs cannot be told apart." in each for each in (text, page))
    assert "ahead of" not in text and "15%" not in text + page
    assert 'class="leads"' not in report.page.read_text()
    assert [each.row.vpn for each in report.conclusions.standings[0].vpns] == ["acorn", "birch"]
    starts = re.search(r"differ by 20%: meshbench run --vpn nebula .* --repeats (\d+)", text)[1]
    assert 15 < int(starts) < 60 and "--out" not in text


def test_the_command_that_is_offered_does_separate_such_vpns():
    rng, options = random.Random(5), {"workloads": ("tcp",), "links": 1}
    first = report_on(simulate(rng, planned(TEN[:2], workloads=("tcp",)), 0.1, 0.05))
    (offer,) = first.conclusions.next_runs
    assert "20%" in offer.purpose and offer.words[-4:-1] == ["--links", "1", "--repeats"]
    plan = planned(TEN[:2], repeats=int(offer.words[-1]), **options)
    again = [report_on(simulate(rng, plan, 0.1, 0.05, {TEN[1]: 1.2})) for _ in range(20)]
    assert sum(each.conclusions.standings[0].leader is not None for each in again) >= 14


def test_two_starts_do_not_size_the_next_run():
    plan = planned(TEN[:2], repeats=2, workloads=("tcp",), links=1)
    (offer,) = report_on(simulate(random.Random(5), plan, 0.3, 0.3)).conclusions.next_runs
    assert "too few starts" in offer.purpose and offer.words[-2:] == ["--repeats", "6"]


def test_a_lone_survivor_opens_the_report_however_few_the_starts(tmp_path):
    results = {"acorn": 5, "birch": Status.STALLED, "cedar": Status.FAILED}
    run = invent_run(tmp_path / "run", [({"vpn": k}, v) for k, v in results.items()], repeats=1)
    (first, *_) = card_of(write_report([run], tmp_path)).sentences
    assert first.endswith("Only Acorn gave a value; Birch and Cedar failed in every trial.")


def test_what_the_machine_spoiled_makes_no_survivor(tmp_path):
    report = report_of(tmp_path, acorn=5, birch=Status.INVALID)
    assert "failed in every" not in text_of(report.page)


def test_cpu_is_in_cores_for_each_gigabit_and_latency_is_what_a_vpn_adds():
    plan = planned(TEN[:2], workloads=("ping", "tcp"), links=1, repeats=6)
    campaign = simulate(random.Random(1), plan, 0.001, 0, {TEN[0]: 2, TEN[1]: 4})
    card = card_of(report_on(campaign))
    columns = {each.title: [each.scores[row] for row in card.rows[1:]] for each in card.columns}
    cores, added = columns["CPU for each Gbit/s"], columns["Added latency"]
    assert [each.estimate.value for each in cores] == pytest.approx(
        [1000 / 1800, 1000 / 3600], rel=0.01
    )
    assert [each.estimate.value for each in added] == pytest.approx([900, 2700], rel=0.01)
    assert [each.kind == "leads" for each in (*cores, *added)] == [False, True, True, False]


def test_a_lead_is_never_said_to_hold_in_every_trial(tmp_path):
    cells = [({"vpn": "acorn"}, [200] * 11 + [99]), ({"vpn": "birch"}, 100)]
    page = write_report([invent_run(tmp_path / "run", cells, repeats=12)], tmp_path).page
    assert "Acorn is ahead of Birch." in text_of(page)
    assert not re.search("(in|won) every trial", text_of(page))


def test_a_vpn_that_lacks_its_slow_link_does_not_come_first():
    plan = planned(TEN[:3], workloads=("tcp",), repeats=6)
    spoilt = Outcome(status=Status.INVALID, reason="late")
    trials = [
        replace(each, outcome=spoilt, metrics={})
        if (each.trial.vpn, each.trial.source) == (TEN[0], "luna")
        else each
        for each in simulate(random.Random(1), plan, 0.01, 0, {"internal": 2}).observations
    ]
    standing = report_on(campaign_of(trials)).conclusions.standings[0]
    *others, partial = standing.vpns
    assert partial.row.vpn == TEN[0] and partial.estimate.value > others[0].estimate.value
    assert not partial.ahead_of and not partial.against_bare_link and others[0].against_bare_link


def test_a_vpn_that_mostly_fails_is_behind_however_fast_the_rest(tmp_path):
    report = report_of(tmp_path, acorn=[900, *[Status.FAILED] * 5], birch=100)
    assert report.conclusions.standings[0].summary == "Birch is ahead of Acorn."
    assert re.search(r"^Acorn +!\d+ .* 5 of 6$", printed(report), re.MULTILINE)


@pytest.mark.parametrize(("width", "columns"), [(80, 7), (160, 12)])
def test_a_default_run_of_ten_vpns_ends_in_one_scorecard_that_fits(width, columns):
    text = printed(report_on(simulate(random.Random(1), planned(), 0.1, 0)), width)
    lines = text.splitlines()
    assert [sum(line.startswith(f"{vpn} ") for line in lines) for vpn in TEN] == [1] * 10
    assert len(next(line for line in lines if line.startswith(TEN[0])).split()) > columns
    assert len(lines) <= 28 and max(len(line) for line in lines if " --" not in line) <= width


def test_what_a_run_has_said_is_not_said_again(tmp_path):
    report = report_of(tmp_path, acorn=[100, *[Status.FAILED] * 5])
    report.analysis.campaigns[0].warnings += ["Skipped x: absent", "New"]
    assert printed(report).count("Skipped x") == 1 and "<b>so" in printed(report)
    after_run = printed(report, said={"Skipped x: absent"})
    assert "Skipped x" not in after_run and "<b>so" not in after_run and "New" in after_run


def test_progress_and_scorecard_show_the_same_quantity(tmp_path):
    run, report = Run(FORMAT_1), write_report([FORMAT_1], tmp_path)
    trial = next(each for each in run.manifest.plan.trials if each.trial.workload == "parallel")
    stream = io.StringIO()
    RunProgress(Console(file=stream)).finished(trial, judge(attempt("parallel")))
    (standing,) = [s for s in report.conclusions.standings if s.experiment.workload == "parallel"]
    assert f"{standing.metric} {standing.vpns[0].estimate.value:.4g} " in stream.getvalue()


@pytest.mark.parametrize(
    ("repeats", "forward", "ends"),
    [(6, [50] * 6, True), (6, [10, 90] * 3, False), (2, [50] * 6, False)],
    ids=["steady", "only the sum is steady", "six trials of two starts"],
)
def test_precision_watches_the_starts_of_the_metric_that_is_ranked(
    tmp_path, repeats, forward, ends
):
    plan = planned(("internal",), workloads=("tcp",), precision="5%", repeats=9, links=6 // repeats)
    ledger = Ledger(plan, RunWriter(tmp_path, None))
    for position, value in enumerate(forward):
        reading = Reading({"throughput": 100, "throughput_forward": value})
        ledger._keep(position, Outcome(status=Status.OK), reading, [])
    assert bool(ledger.settle([plan.trials[0].trial.cell])) == ends
