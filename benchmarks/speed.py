"""What meshbench itself costs, with each figure beside its target. Needs an idle machine.

python benchmarks/speed.py [share] [overhead] [emulator] [start] [memory] [cost]
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from meshbench.catalog.choice import choose_vpn
from meshbench.catalog.loading import load_catalog
from meshbench.execute.attempt import Attempter
from meshbench.execute.load import read_usage
from meshbench.execute.pauses import PauseWatch
from meshbench.judge.checks import judge
from meshbench.model.events import Impair
from meshbench.model.intervals import median_with_interval
from meshbench.model.names import Spec
from meshbench.model.netem import parse_netem
from meshbench.model.network import Link, Network, nodes_of
from meshbench.model.plan import Case, Cell
from meshbench.model.records import Attempt, Interference
from meshbench.model.tuning import Tuning
from meshbench.network.path import path_of
from meshbench.results.run import Run
from meshbench.rigs.lab.testbed import Lab
from meshbench.system.host import wait_until
from meshbench.system.local import ThisMachine
from meshbench.vpn.mesh import Mesh
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.work_folder import WorkFolder

Measure = Callable[[], float]

VPN = "nebula"
ROUNDS, SECONDS = 10, 2
LOADS: dict[str, list[str] | None] = {
    "idle": None,
    "100 Mbit/s": ["--fq-rate=100M"],
    "500 Mbit/s": ["--fq-rate=500M"],
    "full rate": [],
}
MESHBENCH = [sys.executable, "-m", "meshbench"]
# Commands that only stand by, while another does the measuring.
HELPERS = (
    "server",
    "resources",
    "counter",
    "wire",
    "arrivals",
    "receiver",
    "sender",
    "first-contact",
    "inventory",
)
RUN_WITHOUT_REPORT = """
import pathlib, re, sys
from meshbench.cli import running
from meshbench.cli.app import app
running._report = lambda *_: 0
app(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def show(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{what:<44} {figure:<42} target {target}{'' if met else '  MISSED'}", flush=True)


def timed(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def measuring_seconds(attempt: Attempt) -> float:
    """The time in which at least one of its measuring tools ran."""
    spans = sorted(
        (each.began, each.began + each.elapsed)
        for each in attempt.commands
        if each.began and not each.role.startswith(HELPERS)
    )
    total = covered = 0.0
    for begin, end in spans:
        total += max(0.0, end - max(begin, covered))
        covered = max(covered, end)
    return total


def share() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # One trial of each cell, so that starting and reporting weigh more than in a whole run.
        command = [*MESHBENCH, "run", "--preset=standard", "--repeats=1", "--links=1"]
        command.append(f"--vpn={VPN}")
        wall = timed(
            lambda: subprocess.run([*command, "--jobs", "1", "--out", folder], capture_output=True)
        )
        results = Run(Path(folder)).results()
        used = sum(measuring_seconds(each.attempts[-1]) for each in results if each.reading)
    figure = f"{used / wall:.1%} ({used:.0f} of {wall:.0f} s)"
    show("Measuring, of a standard run's wall time", figure, "90% or more", used >= 0.9 * wall)


def by_meshbench(mesh: Mesh, work_folder: WorkFolder, workload: str, metric: str) -> float:
    source, target = mesh.overlay.ends
    case = Case(workload=workload, settings={"duration": SECONDS})
    network = Network(nodes=nodes_of([source, target]))
    cell = Cell(mesh.choice.subject, network, Tuning(), case)
    trial = cell.trial(source, target, 1)
    scope = TrialScope(mesh.overlay, work_folder, trial, 1, path_of(network), 0, mesh=mesh)
    with PauseWatch(mesh.testbed.machines):
        judged = judge(Attempter(scope, cell).run([], lambda: Interference(loads=[])))
    if judged.reading is None:
        sys.exit(f"{workload}: {judged.outcome.reason}")
    return judged.reading.metrics[metric]


def bare_iperf3(mesh: Mesh, *options: str) -> float:
    source, target = mesh.overlay.ends["near"], mesh.overlay.ends["far"]
    server = target.host.start(["iperf3", "--server", "--one-off", "--port=5999"], deadline=60)
    wait_until(lambda: target.host.succeed(["ss", "-Hltn", "sport = :5999"]), 10)
    client = ["iperf3", "--json", "--port=5999", "--congestion=cubic", f"--time={SECONDS}"]
    document = json.loads(source.host.succeed([*client, "--client", target.address, *options]))
    server.finish()
    return float(document["end"]["sum_received"]["bits_per_second"]) / 1e6


def bare_ping(mesh: Mesh, link: Link = ("near", "far"), interval: float = 0.005) -> float:
    source, target = mesh.overlay.ends[link[0]], mesh.overlay.ends[link[1]]
    options = ["-q", f"-c{round(SECONDS / interval)}", f"-i{interval}"]
    said = source.host.succeed(["ping", *options, target.address])
    return float(re.findall(r"= [\d.]+/([\d.]+)/", said)[0])


def pairs(one: Measure, other: Measure, rounds: int) -> list[tuple[float, float]]:
    """Each is first in every other round."""
    found = []
    for number in range(rounds):
        values = {measure: measure() for measure in (one, other)[:: -1 if number % 2 else 1]}
        found.append((values[one], values[other]))
    return found


def interleaved(one: Measure, other: Measure, rounds: int = ROUNDS) -> tuple[float, float]:
    ones, others = zip(*pairs(one, other, rounds), strict=True)
    return statistics.median(ones), statistics.median(others)


def overhead_on(lab: Lab, vpn: str, tcp_rounds: int) -> None:
    mesh, work_folder = Mesh(lab, choose_vpn(Spec(vpn), load_catalog())), WorkFolder(lab.hosts, {})
    mesh.up()
    ours_tcp = partial(by_meshbench, mesh, work_folder, "tcp", "throughput")
    rates = pairs(ours_tcp, partial(bare_iperf3, mesh), tcp_rounds)
    # Pair by pair, which cancels the machine's drift.
    gap, low, high = median_with_interval([ours / bare - 1 for ours, bare in rates])
    figure = f"{gap:+.2%} ({low:+.2%} to {high:+.2%})"
    show(f"TCP against bare iperf3, {vpn}", figure, "within 2%", abs(gap) <= 0.02)
    ours, bare = interleaved(
        lambda: by_meshbench(mesh, work_folder, "ping", "rtt"), lambda: bare_ping(mesh)
    )
    figure = f"{ours - bare:+.3f} ms ({ours:.3f} for {bare:.3f})"
    show(f"RTT against bare ping, {vpn}", figure, "within 0.05 ms", abs(ours - bare) <= 0.05)
    mesh.down()


def overhead() -> None:
    with Lab(["near", "far"]) as lab:
        overhead_on(lab, "internal", ROUNDS)
        # Where the cores are the limit, single trials scatter by far more than the target.
        overhead_on(lab, VPN, 6 * ROUNDS)


def emulator() -> None:
    os.environ["MESHBENCH_LAB_BACKEND"] = "emulator"
    with Lab(["near", "far", "caller", "called"]) as lab:
        mesh = Mesh(lab, choose_vpn(Spec("internal"), load_catalog()))
        mesh.up()

        def throughput(words: str) -> float:
            lab.apply(Impair(parse_netem(words)))
            return bare_iperf3(mesh)

        def one_way_ms(words: str, load: list[str] | None, counted: list[float]) -> float:
            """By ping, between two hosts that share the emulator with the load but no link."""
            lab.apply(Impair(parse_netem(words)))
            with ThreadPoolExecutor() as pool:
                rtt = pool.submit(bare_ping, mesh, ("caller", "called"), 0.02)
                if load is not None:
                    bare_iperf3(mesh, *load)
            if words:
                counters = lab.impairment_counters()
                counted.append(counters.late_ms / counters.packets)
            return rtt.result() / 2

        impaired, clean = interleaved(lambda: throughput("delay 1ms"), lambda: throughput(""))
        figure = f"{impaired / clean:.1%} ({impaired:.0f} of {clean:.0f} Mbit/s)"
        show("Emulator at delay 1ms, TCP", figure, "97% or more", impaired >= 0.97 * clean)
        for name, load in LOADS.items():
            counted: list[float] = []
            delayed, clean = interleaved(
                partial(one_way_ms, "delay 1ms", load, counted),
                partial(one_way_ms, "", load, counted),
                rounds=4,
            )
            pinged, own = delayed - clean - 1, statistics.median(counted)
            figure = f"{pinged:+.3f} ms by ping, {own:+.3f} by its count"
            met = max(abs(pinged), abs(own)) <= 0.2
            show(f"Its mean delay over 1 ms, {name}", figure, "within 0.2 ms", met)


def start() -> None:
    def lab_seconds() -> float:
        began = time.monotonic()
        with Lab(["one", "two", "three"]):
            return time.monotonic() - began

    lab = statistics.median(lab_seconds() for _ in range(ROUNDS))
    show("The lab is up in", f"{lab:.2f} s", "1 s", lab <= 1)
    for arguments, limit in ((["--help"], 0.3), (["run", "--vpn=misspelt"], 2)):
        command = [*MESHBENCH, *arguments]
        seconds = statistics.median(
            timed(partial(subprocess.run, command, capture_output=True)) for _ in range(ROUNDS)
        )
        show(
            f"`{' '.join(arguments)}` answers in",
            f"{seconds:.2f} s",
            f"{limit} s",
            seconds <= limit,
        )


def memory() -> None:
    def peak_mb(repeats: int) -> float:
        options = [f"--vpn={VPN}", "--workload=ping", "--duration=0.1", f"--repeats={repeats}"]
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", RUN_WITHOUT_REPORT, "run", *options, "--out", folder]
            return int(subprocess.check_output(command).split()[-1]) * 1024 / 1e6

    few, many = peak_mb(4), peak_mb(40)
    show("The runner's memory, 24 trials", f"{few:.1f} MB", "under 150 MB", few < 150)
    figure = f"{many:.1f} MB ({many / few:.2f} times)"
    show("The runner's memory, 240 trials", figure, "flat", many < min(150, 1.1 * few))


def cost() -> None:
    """Of the whole machine, for each further trial. A longer trial shows what the traffic takes."""

    def cpu_seconds(vpn: str, seconds: int, repeats: int) -> float:
        options = [
            f"--vpn={vpn}",
            "--profile=medium",
            f"--workload=tcp:warmup=0,duration={seconds}",
        ]
        before = read_usage(ThisMachine()).busy
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", RUN_WITHOUT_REPORT, "run", *options, "--links=1"]
            subprocess.check_output([*command, f"--repeats={repeats}", "--jobs=1", "--out", folder])
        return read_usage(ThisMachine()).busy - before

    few, many = 2, 12
    short = cpu_seconds("internal", 2, many)
    trial = (short - cpu_seconds("internal", 2, few)) / (many - few)
    traffic = (cpu_seconds("internal", 4, many) - short) / many
    figure = f"{trial:.2f} s, of which traffic {traffic:.2f} s"
    show("CPU for a 2 s trial on the bare link", figure, "0.25 s", trial <= 0.25)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, memory, cost, overhead, emulator, share)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
