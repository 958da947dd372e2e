"""The thesis's raw data against what its chapter prints."""

import json
import re

import pytest

from analysis.made_up import THESIS, TUNED_RUN, audit, cells, contents, rows
from meshbench_analysis.thesis.writing import write_thesis

TCP, PARALLEL = "TCP throughput (Mbit/s)", "Parallel TCP throughput (Mbit/s)"
PROFILES = ("Baseline", "Low", "Medium", "High")
PARTIAL_SUMS = {
    *(f"Nebula, {profile}" for profile in PROFILES),
    *("Internal, Low", "Hyprspace, Low", "Mycelium, Medium", "Mycelium, High"),
    *("Internal, High", "ZeroTier, High"),  # a pair that moved nothing
}


def published(status):
    return [row for row in rows(THESIS / "published.csv", status=status) if row["table"] != "prose"]


def key(row):
    return row["table"], row["row"], row["column"]


def chapter_text():
    return " ".join((THESIS / "Results.tex").read_text().split())


def test_cells_come_out_to_the_printed_digit(chapter_folder):
    ours, theirs = cells(chapter_folder), published("match")
    assert len(theirs) == 411
    for row in theirs:
        printed, value = row["printed"].strip("~+x%"), ours[key(row)]
        decimals = len(printed.partition(".")[2])
        assert printed == (value if value == "--" else f"{float(value):.{decimals}f}"), row


def test_tables_print_the_chapters_digits(chapter_folder):
    for row in published("match"):
        printed = {
            " / ".join(list(line.values())[: 1 + row["row"].count(" / ")]): line[row["column"]]
            for line in rows(chapter_folder / f"tables/{row['table'].removeprefix('tab:')}.csv")
        }[row["row"]]
        if not row["printed"].startswith("~"):
            assert printed.replace("\N{MULTIPLICATION SIGN}", "x") == row["printed"], row


def test_cells_without_data_stay_empty(chapter_folder):
    ours = cells(chapter_folder)
    assert [ours[key(row)] for row in published("no-data")] == [""] * 10


def test_every_figure_and_label_of_the_chapter_is_there(chapter_folder):
    included = {name.replace("}", "") for name in re.findall(r"Figures/.*?\.png", chapter_text())}
    assert len(included) == 30
    assert set(map(str, contents(chapter_folder, "Figures/**/*.png"))) == included
    labels = set(re.findall(r"\\label\{tab:\w+\}", chapter_text()))
    tables = b"".join(contents(chapter_folder, "tables/*.tex").values()).decode()
    assert len(labels) == 12
    assert set(re.findall(r"\\label\{tab:\w+\}", tables)) == labels


def test_same_input_gives_the_same_bytes(chapter_folder, thesis_data, tmp_path, drawings):
    """Also from the folder that holds both runs, as upstream publishes them."""
    write_thesis(thesis_data.parent, {}, tmp_path)
    patterns = ("tables/*", "cells.csv", "audit.md")
    assert contents(tmp_path, *patterns) == contents(chapter_folder, *patterns)


def test_scaling_the_raw_values_scales_the_cells(chapter_folder, thesis_data, tmp_path, drawings):
    measures = ("bits_per_second", "retransmits", "lost_percent", "average", "mean")

    def doubled(fields):
        return {name: 2 * value if name in measures else value for name, value in fields.items()}

    for file in thesis_data.rglob("*.json"):
        copy = tmp_path / "run" / file.relative_to(thesis_data)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(json.dumps(json.loads(file.read_bytes(), object_hook=doubled)))
    write_thesis(tmp_path / "run", {"tailscale-style": TUNED_RUN}, tmp_path / "out")
    after = cells(tmp_path / "out")
    unmoved = (
        "Baseline (%)",
        "Spike Ratio",
        "Scaling",
        "Overhead (%)",
        "Retention",
        "Tailscale-style",
    )
    for place, value in cells(chapter_folder).items():
        if value in ("", "--"):
            assert after[place] == value
        else:
            factor = 1 if place[2] in unmoved else 2
            assert float(after[place]) == pytest.approx(factor * float(value)), place


def test_audit_finds_the_known_faults(chapter_folder):
    found = audit(chapter_folder)

    def subjects(finding, quantity):
        return {cell for cell, name in found[finding] if name == quantity}

    assert subjects("Failed pair", PARALLEL) == PARTIAL_SUMS
    assert found["Failed pair"]["Internal, Low", PARALLEL][:3] == ("277", "--", "--")
    dead = {cell: row[:2] for (cell, name), row in found["Dead link"].items() if name == TCP}
    assert dead == {
        "Headscale, High": ("4.21", "6.31"),
        "VpnCloud, High": ("1.86", "2.78"),
        "Tinc, Medium": ("5.53", "8.28"),
    }
    limited = subjects("Changed time limit", "Nix download time (s)")
    assert {"Nebula, High", "Tinc, High", "Internal, High"} <= limited
    assert "Headscale, High" not in limited  # it finished within the shorter limit
    assert "Internal, Low" in subjects("Set-up failure", "UDP receiver throughput (Mbit/s)")
    assert subjects("MTU too small", "QUIC bandwidth (Mbit/s)") == {
        f"{vpn}, {profile}" for vpn in ("Headscale", "Nebula") for profile in PROFILES
    }
    assert "1.63 ms" in found["Uneven links"]["Mycelium, Baseline", "Mean ping RTT (ms)"][3]
    assert "Internal, Medium" in subjects("Retry", TCP)


def test_no_audited_fault_enters_a_median_unmarked(chapter_folder, thesis_report):
    metrics = {
        TCP: ("tcp", "throughput_forward"),
        PARALLEL: ("parallel", "throughput_forward"),
        "Mean ping RTT (ms)": ("ping", "rtt"),
        "UDP receiver throughput (Mbit/s)": ("udp", "throughput_forward"),
        "QUIC bandwidth (Mbit/s)": ("quic", "throughput"),
        "Nix download time (s)": ("nix-cache", "download_time"),
    }
    summary = {
        (f"{row['vpn']}, {row['profile']}", row["workload"], row["metric"]): row
        for row in rows(thesis_report / "summary.csv")
    }
    checked = 0
    for finding, table in audit(chapter_folder).items():
        for (cell, quantity), (_, _, sound, _) in table.items():
            if quantity in metrics and cell.count(",") == 1:
                row = summary[cell.lower(), *metrics[quantity]]
                assert finding in row["note"]
                if sound == "--":
                    assert (row["n"], row["median"]) == ("0", "")
                else:
                    assert float(sound.replace(",", "")) == pytest.approx(
                        float(row["median"]), 0.005
                    )
                checked += 1
    assert checked > 80


def test_report_counts_the_failures(thesis_report):
    samples = thesis_report / "samples.csv"
    assert len(rows(samples, workload="udp", metric="")) == 85
    assert len(rows(samples, workload="tcp", status="stalled")) == 3
    assert len(rows(samples, workload="quic", status="unsupported")) == 24
    assert len(rows(samples, workload="nix-cache", status="timeout")) == 29
    assert all(bool(row["value"]) != bool(row["reason"]) for row in rows(samples))
