"""Folders as other systems and careless copies leave them."""

import pytest

from analysis.made_up import audit, cells, contents, failure, iperf3, meshbench, rows, success
from meshbench.model.errors import BadInputError
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.thesis.writing import write_thesis

FIRST_FILE = "Acorn/baseline/0_ash/tcp_iperf3.json"


def results(folder, out):
    write_thesis(folder, {}, out / "thesis")
    write_report([folder], out / "report")
    return contents(
        out, "thesis/tables/*", "thesis/*.*[vd]", "report/tables/*", "report/summary.csv"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
def test_encodings_and_crlf(run, tmp_path, encoding):
    before = results(run.path, tmp_path / "before")
    for file in run.path.rglob("*.json"):
        file.write_text(file.read_text(), encoding, newline="\r\n")
    assert results(run.path, tmp_path / "after") == before


@pytest.mark.parametrize("recase", [str.upper, str.lower])
def test_letter_case_strays_and_spaces(run, tmp_path, recase):
    (run.path / "Acorn").rename(run.path / "WireGuard")
    before = results(run.path, tmp_path / "before")
    strays = (".DS_Store", "notes.json", "manifest.json", "__MACOSX/baseline/0_ash/ping.json")
    strays += ("WireGuard/baseline/0_ash/._ping.json", "WireGuard/baseline/0_ash/ping.json.bak")
    for name in (*strays, "General/comparison/baseline/ping.json", "WireGuard/old/readme.txt"):
        run.write(name, "stray")
    for path in sorted(run.path.rglob("*"), reverse=True):
        path.rename(path.with_name(recase(path.name)))
    (tmp_path / "my runs").mkdir()
    moved = run.path.rename(tmp_path / "my runs/campaign")
    assert results(moved, tmp_path / "new output") == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace("400000000.0", "NaN"),
        lambda text: text.replace("400000000.0", "-1"),
        lambda text: text.replace("sum_received", "other"),
    ],
)
def test_a_damaged_file_is_named_and_counted(run, tmp_path, damage):
    file = run.path / FIRST_FILE
    file.write_text(damage(file.read_text()))
    told = write_thesis(run.path, {}, tmp_path)
    assert FIRST_FILE in told[0]
    assert cells(tmp_path)["tab:tcp_baseline", "Acorn", "Throughput (Mbps)"] == "505"
    assert "tcp_iperf3.json" in str(audit(tmp_path)["Failed trial"])
    report = write_report([run.path], tmp_path)
    cell = {"vpn": "acorn", "profile": "baseline", "workload": "tcp"}
    (row,) = rows(tmp_path / "summary.csv", metric="throughput", **cell)
    assert (row["n"], row["failed"], row["median"]) == ("2", "1", "505")
    assert FIRST_FILE in report.page.read_text()


def test_a_file_that_only_one_host_lacks_is_a_failure(run, tmp_path):
    (run.path / FIRST_FILE).unlink()
    write_report([run.path], tmp_path)
    (row,) = rows(tmp_path / "samples.csv", status="failed")
    assert (row["source"], row["value"]) == ("ash", "")


def test_a_run_in_which_everything_failed_still_has_a_report(run, tmp_path):
    for file in run.path.rglob("*.json"):
        run.write(file, failure(timeout=9))
    assert "No trial gave a value" in write_report([run.path], tmp_path).page.read_text()


@pytest.mark.parametrize("command", ["report", "thesis"])
def test_a_folder_without_results_exits_2(tmp_path, command):
    (tmp_path / "notes.json").write_text("{}")
    done = meshbench(command, tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "holds no results" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_an_output_that_is_a_file_is_refused(run):
    with pytest.raises(BadInputError, match="Name another --out"):
        write_report([run.path], run.path / FIRST_FILE)


def test_a_second_report_removes_only_its_own_stale_files(run, tmp_path):
    out = tmp_path / "out"
    run.add("Acorn", "udp_iperf3", [success(iperf3(80))] * 3)
    write_report([run.path], out)
    assert list(out.glob("tables/udp*"))
    (out / "tables/mine.txt").write_text("keep")
    for file in run.path.rglob("udp_iperf3.json"):
        file.unlink()
    write_report([run.path], out)
    assert not list(out.glob("tables/udp*"))
    assert (out / "tables/mine.txt").exists()
