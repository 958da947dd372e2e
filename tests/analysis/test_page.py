"""index.html, as a document and in a real browser."""

import html
import json
import re
import shutil
import subprocess

import pytest

from analysis.made_up import ThesisRun, rows
from meshbench_analysis.report.writing import write_report

# A frame gives the page a phone's width, which a headless window cannot have.
PROBE = """
<iframe style="width:WIDTHpx;height:800px;border:0" srcdoc="PAGE" onload="probe(this)"></iframe>
<script>
function probe(frame) {
  const page = frame.contentDocument, root = page.documentElement;
  page.querySelectorAll("details").forEach(each => each.open = true);
  const target = page.querySelector("a.result").getAttribute("href");
  const sheet = page.querySelector(target + " .sheet"), hidden = !sheet.offsetWidth;
  frame.contentWindow.location.hash = target;
  setTimeout(() => document.body.textContent = JSON.stringify({
    overflow: root.scrollWidth - root.clientWidth,
    hidden, shown: sheet.offsetWidth > 0 && sheet.offsetWidth <= root.clientWidth,
  }), 100);
}
</script>
"""


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.read_text())).split())


def test_the_page_fetches_nothing_and_every_link_leads_somewhere(thesis_report):
    page = (thesis_report / "index.html").read_text()
    assert not re.search(r"<script|\bsrc=|url\(|@import", page)
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    links = set(re.findall(r'href="([^"]*)"', page)) - {"#-", "data:,"}
    assert len(links) > 300
    assert links <= {f"#{name}" for name in ids}


def test_the_page_gives_every_failures_reason(thesis_report):
    page = text_of(thesis_report / "index.html")
    reasons = {row["reason"] for row in rows(thesis_report / "samples.csv", metric="")}
    assert len(reasons) > 10
    assert [reason for reason in reasons if reason not in page] == []


@pytest.mark.parametrize("width", [360, 1280])
def test_in_a_browser(thesis_report, tmp_path, width):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    page = html.escape((thesis_report / "index.html").read_text())
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE.replace("WIDTH", str(width)).replace("PAGE", page), "utf-8-sig")
    command = [
        "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
        "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/profile", "--virtual-time-budget=5000", "--dump-dom",
        probe.as_uri(),
    ]  # fmt: skip
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    seen = json.loads(re.search(r"<body>(\{.*\})", dom)[1])
    assert seen == {"overflow": 0, "hidden": True, "shown": True}


def test_one_start_of_each_vpn_supports_no_winner_and_no_percentage(run, tmp_path):
    run.add_tcp("Birch", (100, 110, 120))
    page = write_report([run.path], tmp_path).page
    assert "<h1>Too few starts to say which VPN is ahead</h1>" in page.read_text()
    assert "ahead of" not in text_of(page) and "51%" not in text_of(page)


def test_runs_stand_side_by_side_and_are_not_pooled(run, tmp_path):
    later = ThesisRun(tmp_path / "later")
    later.add_tcp("Acorn", (10, 20, 30))
    write_report([run.path, later.path], tmp_path / "out")
    (table,) = (tmp_path / "out").glob("tables/tcp-*-throughput.csv")
    (acorn,) = rows(table, VPN="Acorn")
    assert (acorn["Baseline, campaign"], acorn["Baseline, later"]) == ("450", "20")
