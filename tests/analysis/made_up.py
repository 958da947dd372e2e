"""Small made-up data sets in the thesis's format, and ways to look at what came of them."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

HOSTS = ("ash", "beech", "cedar")
THESIS = Path(__file__).resolve().parents[3] / "shared/thesis"
MAIN_RUN = THESIS / "data/18.12.2025"
TUNED_RUN = THESIS / "data/26.02.2026-optimized"


def meshbench(*arguments):
    command = [sys.executable, "-m", "meshbench", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def rows(file, **where):
    with file.open(encoding="utf-8", newline="") as text:
        return [row for row in csv.DictReader(text) if where.items() <= row.items()]


def cells(folder):
    return {(r["table"], r["row"], r["column"]): r["value"] for r in rows(folder / "cells.csv")}


def audit(folder):
    """{finding: {(cell, quantity): (published, valid only, sound, why)}}"""
    found = {}
    for section in (folder / "audit.md").read_text("utf-8").split("\n## ")[1:]:
        title, *lines = section.splitlines()
        table = [re.split(r" +\| +", line.strip("| ")) for line in lines if line.startswith("|")][
            2:
        ]
        found[title] = {tuple(row[:2]): tuple(row[2:6]) for row in table}
    return found


def contents(folder, *patterns):
    files = [file for pattern in patterns for file in folder.glob(pattern)]
    assert files
    return {file.relative_to(folder): file.read_bytes() for file in files}


def success(data, **meta):
    return {"status": "success", "data": data, "meta": {"duration_seconds": 30, **meta}}


def failure(message="", **more):
    error = {
        "stdout": json.dumps({"error": message}),
        "stderr": "password=hunter2",
        "returncode": 1,
    }
    return {"status": "error", "error": error, "meta": {}, **more}


def iperf3(sent, received=None, mtu=1420):
    def flow(mbit):
        return {"bytes": mbit * 1e6 * 30 / 8, "bits_per_second": mbit * 1e6, "retransmits": 3}

    return {
        "start": {"tcp_mss_default": mtu - 72, "connected": [{"local_host": "fd00::1"}]},
        "intervals": [
            {"streams": [{"pmtu": mtu}], "sum": {"end": second, "bits_per_second": sent * 1e6}}
            for second in (1, 2, 3)
        ],
        "end": {
            "sum_sent": flow(sent),
            "sum_received": flow(sent if received is None else received),
        },
    }


def ping(rtt):
    times = {f"rtt_{name}_ms": {"average": rtt} for name in ("min", "avg", "max", "mdev")}
    return {**times, "packet_loss_percent": {"average": 0}}


def download(seconds):
    return {"results": [{"mean": seconds}]}


class ThesisRun:
    def __init__(self, path):
        self.path = path

    def write(self, name, document):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(document, indent=1))

    def add(self, vpn, test, documents, profile="baseline"):
        """One document for each host."""
        for place, (host, document) in enumerate(zip(HOSTS, documents, strict=True)):
            self.write(f"{vpn}/{profile}/{place}_{host}/{test}.json", document)

    def add_tcp(self, vpn, rates, profile="baseline", mtu=1420):
        self.add(vpn, "tcp_iperf3", [success(iperf3(rate, mtu=mtu)) for rate in rates], profile)

    def add_parallel(self, vpn, rates):
        """A rate of None is a pair that timed out."""
        pairs = [
            {"source": source, "target": target}
            | ({"error_type": "TimeoutError"} if rate is None else {"result": iperf3(rate)})
            for source, target, rate in zip(HOSTS, HOSTS[1:] + HOSTS[:1], rates, strict=True)
        ]
        self.write(f"{vpn}/baseline/parallel_tcp_iperf3.json", success({"pairs": pairs}))
