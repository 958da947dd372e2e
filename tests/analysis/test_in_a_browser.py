"""The page in Chromium: the reference run, and the thesis's data for their real failures."""

import pytest

from analysis.browser import CLIPPED, OPEN_ALL, SIDEWAYS, chromium, violations
from analysis.made_up import meshbench
from analysis.test_page import broken_links
from running import ROOT


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def reference_report(tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    done = meshbench("report", ROOT / "examples/reference-run", "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) < 50
    return out


@pytest.fixture(params=["reference_report", "thesis_report"])
def page(request, browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((request.getfixturevalue(request.param) / "index.html").as_uri())
    yield page
    page.close()


def test_nothing_is_clipped_or_scrolls_sideways(page):
    page.evaluate(OPEN_ALL)
    for width in (360, 390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert (page.evaluate(SIDEWAYS), page.evaluate(CLIPPED)) == (0, []), width
        page.locator("#scorecard button").last.click()
        assert page.evaluate(CLIPPED) == [], width
        page.keyboard.press("Escape")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_nothing_serious(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    # Axe is slow on many cells, and further sections only repeat the first of their kind.
    page.evaluate("""() => document.querySelectorAll(
      ':is(#nat, #recovery, article:nth-of-type(2)) details, #caveats details:first-of-type'
    ).forEach(each => each.open = true)""")
    page.locator("section[id^=w-] summary").first.click()
    assert violations(page) == []
    page.locator("#scorecard button").last.click()
    assert violations(page, ":popover-open") == []


def test_a_sheet_closes_on_escape_and_leaves_focus_and_history_alone(page):
    opener, entries = page.locator("#scorecard button").first, page.evaluate("history.length")
    opener.focus()
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.closest(':popover-open') !== null")
    page.keyboard.press("Escape")
    assert page.locator(":popover-open").count() == 0
    assert opener.evaluate("each => each === document.activeElement")
    assert page.evaluate("history.length") == entries and "#" not in page.url


def test_the_measure_of_clipping_sees_a_cut_number(browser):
    page = browser.new_page()
    page.set_content('<div style="width:9px;overflow:auto;white-space:nowrap">178</div>')
    assert page.evaluate(CLIPPED) == ["178"]


def test_the_first_screen_of_the_reference_answers_both_questions(browser, reference_report):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((reference_report / "index.html").as_uri())
    for topic in ("Speed on a lossy link", "On a mobile connection"):
        box = page.locator(".sentences li", has_text=topic).bounding_box()
        assert box["y"] + box["height"] <= 800
    assert "shared one machine's 2 cores" in page.locator("header").inner_text()
    assert broken_links(reference_report / "index.html") == []


def test_the_readme_shows_the_reference_runs_scorecard(reference_report):
    table = (reference_report / "tables/scorecard.md").read_text().partition("\n\n")[0]
    assert table in (ROOT / "README.md").read_text()
