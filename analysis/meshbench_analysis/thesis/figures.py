"""The chapter's thirty figures, under the file names that it includes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from matplotlib.figure import Figure

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.campaign import MEASURING, SETTING_UP, WAITING
from meshbench_analysis.figures.bars import bars, stacked_bars
from meshbench_analysis.figures.heatmap import heatmap
from meshbench_analysis.figures.points import lines, scatter
from meshbench_analysis.grid import Grid, Row
from meshbench_analysis.profile_words import explanations
from meshbench_analysis.readers.thesis.reader import KERNEL_VPN, OFFLOADING_VPN, ROUTING_VPN
from meshbench_analysis.text import counted, distinct, profile_title
from meshbench_analysis.thesis import chapter as of
from meshbench_analysis.thesis.chapter import BASELINE, Chapter, Quantity, Value, tuning_title
from meshbench_analysis.thesis.tables import FOOTNOTE

_TESTS = ("tcp", "udp", "parallel", "ping", "quic", "nix-cache", "rist")
_CLEAN = "Baseline, mean over the links"

Plot = Callable[[Grid], Figure]
Rows = Sequence[tuple[Row, list[Value]]]


@dataclass(frozen=True)
class ChapterFigure:
    plot: Plot
    grid: Grid
    values: list[Value]


def chapter_figures(chapter: Chapter) -> dict[str, ChapterFigure]:
    """By path under Figures/, without the suffix."""
    folders = {"baseline": _baseline(chapter), "impairment": _impairment(chapter)}
    return {
        f"{folder}/{name}": figure
        for folder, figures in folders.items()
        for name, figure in figures.items()
    }


def _baseline(chapter: Chapter) -> dict[str, ChapterFigure]:
    bar = partial(_bars, chapter)
    points = partial(_scatter, chapter)
    # The lab cannot reboot a host, so a run from there has the restart of the VPN instead.
    restarted = "reboot" not in chapter.main.variants and chapter.main.campaign.native
    reconnection = of.RESTART if restarted else of.REBOOT
    windows = {"Send window": of.SEND_WINDOW, "Congestion window": of.CWND}
    cpu = {"Client": of.CLIENT_CPU, "Server": of.SERVER_CPU}
    streams = {"One link": of.TCP, "All links at once, summed": of.PARALLEL}
    return {
        "Average Test Duration per Machine": _durations(chapter),
        "Benchmark Success Rate": _success_rate(chapter),
        "tcp/TCP Throughput": bar(of.TCP),
        "tcp/TCP Retransmit Rate": bar(of.RETRANSMIT_RATE),
        "tcp/Max TCP Window Size": _grouped(chapter, "Largest TCP windows", "Window", windows),
        "retransmits-vs-throughput": points(of.RETRANSMIT_RATE, of.TCP, logarithmic_x=True),
        "retransmits-vs-max-congestion-window": points(
            of.RETRANSMIT_RATE, of.CWND, logarithmic_x=True
        ),
        "ping/Average RTT": bar(of.RTT),
        "tcp/TCP CPU Utilization": _grouped(
            chapter, "CPU use of iperf3 itself, not of the VPN", "Share of one core", cpu
        ),
        "latency-vs-throughput": points(of.RTT, of.TCP),
        "single-stream-vs-parallel-tcp-throughput": _grouped(
            chapter, "Single-stream and parallel TCP", "Throughput", streams
        ),
        "parallel-tcp-scaling-factor": _scaling(chapter),
        "udp/UDP Throughput": bar(of.UDP),
        "udp/UDP Packet Loss": bar(of.UDP_LOSS),
        "Nix Cache Mean Download Time": bar(of.NIX),
        "raw-throughput-vs-nix-cache-download-time": points(of.TCP, of.NIX),
        "Video Streaming/RIST Quality": bar(of.RIST),
        "reboot-reconnection-time-per-vpn": bar(reconnection, "Baseline, mean over the hosts"),
        "reboot-reconnection-time-heatmap": _by_host(chapter, reconnection),
        f"tcp/{ROUTING_VPN.capitalize()}/Average Throughput": _by_link(chapter, ROUTING_VPN),
    }


def _impairment(chapter: Chapter) -> dict[str, ChapterFigure]:
    profiles = partial(_by_profile, chapter)
    compared = [BARE_LINK, OFFLOADING_VPN, KERNEL_VPN]

    def speed_up(profile: str, tuning: str) -> Value:
        bare, vpn = (chapter.value(of.TCP, each, profile, tuning) for each in compared[:2])
        return bare.over(vpn, f"TCP throughput over {chapter.row(OFFLOADING_VPN).title}'s")

    return {
        "Ping Average RTT Heatmap": profiles(of.RTT),
        "TCP Throughput Heatmap": profiles(of.TCP),
        "UDP Receiver Throughput Heatmap": profiles(of.UDP),
        "Parallel TCP Throughput Heatmap": profiles(of.PARALLEL),
        "QUIC Bandwidth Heatmap": profiles(of.QUIC),
        "Video Streaming Quality Heatmap": profiles(of.RIST),
        "Nix Cache Download Time Heatmap": profiles(of.NIX),
        "headscale-vs-internal-across-profiles": profiles(of.TCP, lines, compared),
        "no_vpn_kernel_tuning_comparison": _by_tuning(
            chapter,
            bars,
            "TCP throughput without a VPN, by kernel tuning",
            str(of.TCP),
            chapter.row(BARE_LINK),
            partial(chapter.value, of.TCP, BARE_LINK),
        ),
        "headscale-gap-reversal": _by_tuning(
            chapter,
            partial(bars, reference=1.0),
            f"Internal over {chapter.row(OFFLOADING_VPN).title}, by kernel tuning",
            "Ratio of TCP throughput (above 1, Internal is faster)",
            chapter.row(OFFLOADING_VPN),
            speed_up,
        ),
    }


def _figure(
    plot: Plot,
    title: str,
    subtitle: str,
    axis: str,
    columns: Sequence[str],
    rows: Rows,
    lower_is_better: bool = False,
) -> ChapterFigure:
    grid = Grid(
        title=title,
        quantity=axis,
        rows=[row for row, _ in rows],
        columns=list(columns),
        cells=[[value.estimate for value in values] for _, values in rows],
        subtitle=subtitle,
        footnote=FOOTNOTE,
        lower_is_better=lower_is_better,
    )
    return ChapterFigure(plot, grid, [value for _, values in rows for value in values])


def _at_baseline(chapter: Chapter, quantities: Sequence[Quantity]) -> Rows:
    return [
        (chapter.row(vpn), [chapter.value(quantity, vpn) for quantity in quantities])
        for vpn in chapter.ranked(quantities[0])
    ]


def _direction(quantity: Quantity) -> str:
    return f"{'lower' if quantity.lower_first else 'higher'} is better"


def _bars(chapter: Chapter, quantity: Quantity, subtitle: str = _CLEAN) -> ChapterFigure:
    rows = _at_baseline(chapter, [quantity])
    subtitle = f"{subtitle}, {_direction(quantity)}"
    return _figure(bars, quantity.title, subtitle, str(quantity), [quantity.title], rows)


def _grouped(
    chapter: Chapter, title: str, axis: str, series: Mapping[str, Quantity]
) -> ChapterFigure:
    quantities = list(series.values())
    rows = _at_baseline(chapter, quantities)
    return _figure(bars, title, _CLEAN, f"{axis} ({quantities[0].unit})", list(series), rows)


def _scatter(
    chapter: Chapter, across: Quantity, up: Quantity, logarithmic_x: bool = False
) -> ChapterFigure:
    plot = partial(scatter, logarithmic_x=logarithmic_x)
    rows = _at_baseline(chapter, [across, up])
    title = f"{up.title} by {across.title.replace('Mean', 'mean')}"
    return _figure(plot, title, _CLEAN, "", [str(across), str(up)], rows)


def _scaling(chapter: Chapter) -> ChapterFigure:
    vpns = chapter.ranked_by(lambda vpn: [chapter.scaling(vpn)])
    return _figure(
        partial(bars, reference=1.0),
        "Parallel TCP scaling",
        "Baseline. At the dashed line, all links together carry what one does alone",
        "Parallel over single-stream throughput (ratio)",
        ["Scaling"],
        [(chapter.row(vpn), [chapter.scaling(vpn)]) for vpn in vpns],
    )


def _by_profile(
    chapter: Chapter, quantity: Quantity, plot: Plot = heatmap, vpns: Sequence[str] = ()
) -> ChapterFigure:
    rows = [
        (chapter.row(vpn), [chapter.value(quantity, vpn, each) for each in chapter.profiles])
        for vpn in vpns or chapter.ranked(quantity)
    ]
    subtitle = (
        f"{'Sum' if quantity is of.PARALLEL else 'Mean'} over the links, {_direction(quantity)}"
    )
    columns = list(map(profile_title, chapter.profiles))
    title = f"{quantity.title} by profile"
    figure = _figure(plot, title, subtitle, str(quantity), columns, rows, quantity.lower_first)
    return _with_profiles_explained(figure, chapter)


def _with_profiles_explained(figure: ChapterFigure, chapter: Chapter) -> ChapterFigure:
    known = chapter.main.campaign.profiles
    notes = explanations(known[name] for name in chapter.profiles if name in known)
    return replace(figure, grid=replace(figure.grid, notes=notes))


def _by_host(chapter: Chapter, quantity: Quantity) -> ChapterFigure:
    hosts = list(chapter.main.campaign.hosts) or ["unknown"]
    rows = [
        (chapter.row(vpn), [chapter.value(quantity, vpn, host=host) for host in hosts])
        for vpn in chapter.ranked(quantity)
    ]
    subtitle = f"Baseline, by host, {_direction(quantity)}"
    return _figure(
        heatmap, quantity.title, subtitle, str(quantity), hosts, rows, quantity.lower_first
    )


def _by_link(chapter: Chapter, vpn: str) -> ChapterFigure:
    row = chapter.row(vpn)
    links = {each.trial.source: each.link for each in chapter.main.trials(vpn, BASELINE, "tcp")}
    rows = [
        (replace(row, title=link), [chapter.value(of.TCP, vpn, host=host)])
        for host, link in (links or {"": "all links"}).items()
    ]
    title = f"{row.title}: TCP throughput by link"
    return _figure(bars, title, "Baseline", str(of.TCP), [of.TCP.title], rows)


def _by_tuning(
    chapter: Chapter,
    plot: Plot,
    title: str,
    axis: str,
    row: Row,
    value: Callable[[str, str], Value],
) -> ChapterFigure:
    rows = [
        (replace(row, title=profile_title(name)), [value(name, each) for each in chapter.tunings])
        for name in chapter.profiles
    ]
    columns = list(map(tuning_title, chapter.tunings))
    figure = _figure(plot, title, "One stream, mean over the links", axis, columns, rows)
    return _with_profiles_explained(figure, chapter)


def _durations(chapter: Chapter) -> ChapterFigure:
    phases = (SETTING_UP, MEASURING, WAITING)
    spent = {vpn: chapter.main.campaign.time_spent.get((vpn, BASELINE), {}) for vpn in chapter.vpns}
    rows = [
        (chapter.row(vpn), [Value(vpn, phase, spent[vpn].get(phase)) for phase in phases])
        for vpn in sorted(spent, key=lambda vpn: (not spent[vpn], sum(spent[vpn].values())))
    ]
    return _figure(stacked_bars, "Time to run the suite", "Baseline", "Time (s)", phases, rows)


def _success_rate(chapter: Chapter) -> ChapterFigure:
    ran = {
        vpn: list(filter(None, (chapter.main.trials(vpn, BASELINE, test) for test in _TESTS)))
        for vpn in chapter.vpns
    }

    def rate(vpn: str) -> list[Value]:
        passed = [any(each.as_recorded for each in trials) for trials in ran[vpn]]
        return [Value(vpn, "Passed", 100 * sum(passed) / len(passed) if passed else None)]

    tests = distinct(trials[0].trial.workload for each in ran.values() for trials in each)
    return _figure(
        bars,
        "Benchmark success rate",
        f"Baseline, {counted(len(tests), 'test')}. A test passes if any one link gave a result",
        "Tests passed (% of those run)",
        ["Passed"],
        [(chapter.row(vpn), rate(vpn)) for vpn in chapter.ranked_by(rate)],
    )
