import pytest

from analysis.made_up import MAIN_RUN, TUNED_RUN, ThesisRun, meshbench, ping, success
from meshbench_analysis.render.figures import render


@pytest.fixture
def drawings(monkeypatch):
    """Collects the figures instead of saving them, which takes most of a command's time."""
    collected = []
    monkeypatch.setattr(render, "_MOST_PROCESSES", 1)
    monkeypatch.setattr(render, "_save", collected.extend)
    return collected


@pytest.fixture
def run(tmp_path, drawings):
    made = ThesisRun(tmp_path / "campaign")
    for vpn, rates, rtt in (("Internal", (900, 910, 980), 0.5), ("Acorn", (400, 450, 560), 1.5)):
        made.add_tcp(vpn, rates)
        made.add_tcp(vpn, [rate / 10 for rate in rates], "low_impairment")
        made.add(vpn, "ping", [success(ping(rtt))] * 3)
        made.add_parallel(vpn, (300, 200, 100))
    return made


@pytest.fixture(scope="session")
def thesis_data():
    if not MAIN_RUN.is_dir():
        pytest.skip("the thesis's raw data are not in ../shared/thesis")
    return MAIN_RUN


@pytest.fixture(scope="session")
def chapter_folder(thesis_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("chapter")
    done = meshbench("thesis", thesis_data, "--tuned", TUNED_RUN, "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    return out


@pytest.fixture(scope="session")
def thesis_report(thesis_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    done = meshbench("report", thesis_data, "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    return out
