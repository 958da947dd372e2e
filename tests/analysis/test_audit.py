"""The audit's rules on data that has nothing to do with the thesis."""

import re

import pytest

from analysis.made_up import audit, cells, download, failure, iperf3, ping, rows, success
from meshbench.model.errors import BadInputError
from meshbench_analysis.commands.report import write_report
from meshbench_analysis.thesis.writing import write_thesis

TCP = ("Acorn, Baseline", "TCP throughput (Mbit/s)")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def audit_of(run, out):
    write_thesis(run.path, {}, out)
    return {finding: table for finding, table in audit(out).items() if table}


def test_clean_data_has_no_findings(run, out):
    assert audit_of(run, out) == {}
    assert "†" not in (out / "tables/tcp_baseline.md").read_text()


def test_a_subset_is_marked_and_not_filled_in(run, out):
    write_thesis(run.path, {}, out)
    (acorn,) = rows(out / "tables/tcp_impairment.csv", VPN="Acorn")
    assert list(acorn.values()) == ["Acorn", "470", "47.0", "no data", "no data", "10.0%"]
    assert cells(out)["tab:headscale_anomaly", "Single TCP (Mbps) / Low", "WireGuard"] == ""


def test_dead_link(run, out):
    documents = [iperf3(1, received=0), iperf3(100, received=98), iperf3(202, received=200)]
    run.add("Acorn", "tcp_iperf3", map(success, documents))
    assert audit_of(run, out)["Dead link"][TCP][:3] == ("101", "151", "149")
    assert re.search(r"\| Acorn +\| +101† \|", (out / "tables/tcp_baseline.md").read_text())


def test_a_ratio_inherits_the_fault_of_its_reference(run, out):
    run.add_tcp("Internal", (0, 940, 940))
    row = audit_of(run, out)["Dead link"]["Acorn, Baseline", "Share of Internal (%)"]
    assert row[:2] == ("75", "50")
    assert row[3].startswith("Internal, Baseline: ash→beech")


def test_failed_pair(run, out):
    run.add_parallel("Acorn", (300, None, 100))
    row = audit_of(run, out)["Failed pair"]["Acorn, Baseline", "Parallel TCP throughput (Mbit/s)"]
    assert row == (
        "400",
        "--",
        "--",
        "2 of 3 pairs ran (at 300 and 100 Mbit/s), beech→cedar timed out",
    )


@pytest.mark.parametrize(("lasted", "finding"), [(95, "Changed time limit"), (40, "Failed trial")])
def test_a_time_limit_counts_as_changed_only_if_a_trial_outlasted_it(run, out, lasted, finding):
    run.add("Internal", "nix_cache", [failure(timeout=50)] * 3)
    run.add("Acorn", "nix_cache", [success(download(10), duration_seconds=lasted)] * 3)
    assert list(audit_of(run, out)) == [finding]
    assert cells(out)["tab:nix_cache", "Internal", "Mean (s)"] == "--"


def test_retry(run, out):
    run.add("Acorn", "tcp_iperf3", [success(iperf3(400), test_attempts=n) for n in (1, 2, 1)])
    assert audit_of(run, out)["Retry"][TCP][3] == "beech→cedar: succeeded at attempt 2"


@pytest.mark.parametrize(("mtu", "finding"), [(1327, "MTU too small"), (1328, "Failed trial")])
def test_quic_is_blamed_on_the_mtu_only_where_its_packet_does_not_fit(run, out, mtu, finding):
    run.add_tcp("Acorn", (400, 400, 400), mtu=mtu)
    run.add("Acorn", "qperf", [{"status": "error", "error": {}}] * 3)
    assert list(audit_of(run, out)) == [finding]


def test_set_up_failure(run, out):
    early = failure("unable to read from stream socket: No such file or directory")
    run.add("Acorn", "udp_iperf3", [early, early, success(iperf3(80))])
    assert list(audit_of(run, out)) == ["Set-up failure"]


def test_a_relayed_link_marks_every_workload_of_that_vpn(run, out):
    run.add("Acorn", "ping", [success(ping(rtt)) for rtt in (1.5, 40, 1.5)])
    found = audit_of(run, out)
    assert ("Acorn, Baseline", "Mean ping RTT (ms)") in found["Uneven links"]
    assert TCP in found["Uneven paths"]


def test_error_text_is_never_echoed(run, out):
    run.add("Acorn", "udp_iperf3", [failure("login hunter2 at 203.0.113.9 refused")] * 3)
    write_thesis(run.path, {}, out)
    write_report([run.path], out)
    text = "".join(file.read_text() for file in out.rglob("*") if file.is_file())
    assert "exited with status 1" in text
    assert "hunter2" not in text and "203.0.113" not in text


def test_each_tuned_run_gets_its_column(run, out):
    write_thesis(run.path, {"reorder-only": run.path, "bbr": run.path}, out)
    (row,) = rows(out / "tables/kernel_tuning_internal.csv", Profile="Baseline")
    assert list(row.items())[2:] == [
        ("Default", "930"), ("Tailscale-style", "no data"), ("Reorder-only", "930"), ("Bbr", "930")
    ]  # fmt: skip


def test_two_untuned_runs_are_not_mixed(run, out):
    (run.path.parent / "second").mkdir()
    (run.path / "Acorn").rename(run.path.parent / "second/Acorn")
    with pytest.raises(BadInputError, match="campaign and second"):
        write_thesis(run.path.parent, {}, out)
