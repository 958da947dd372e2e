"""The chapter's thirty figures, under the file names that it includes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.data.campaign import MEASURING, SETTING_UP, WAITING
from meshbench_analysis.data.profile_words import explanations
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import counted, profile_title
from meshbench_analysis.readers.thesis.reader import KERNEL_VPN, OFFLOADING_VPN, ROUTING_VPN
from meshbench_analysis.render.figures.bars import bars, stacked_bars
from meshbench_analysis.render.figures.heatmap import heatmap
from meshbench_analysis.render.figures.points import lines, scatter
from meshbench_analysis.render.table import Entry, Heading, Table
from meshbench_analysis.thesis import chapter as of
from meshbench_analysis.thesis.chapter import BASELINE, Chapter, Quantity, Value
from meshbench_analysis.thesis.tables import FOOTNOTE

_TESTS = ("tcp", "udp", "parallel", "ping", "quic", "nix-cache", "rist")
_CLEAN = "Baseline, mean over the links"

Plot = Callable[[Table], Figure]
Rows = Sequence[tuple[Row, list[Value]]]
Chart = tuple[Plot, Table]


def chapter_figures(chapter: Chapter) -> dict[str, Chart]:
    """By path under Figures/, without the suffix."""
    folders = {"baseline": _baseline(chapter), "impairment": _impairment(chapter)}
    return {f"{top}/{name}": own[name] for top, own in folders.items() for name in own}


def _baseline(chapter: Chapter) -> dict[str, Chart]:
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
        "retransmits-vs-throughput": points(of.RETRANSMIT_RATE, of.TCP),
        "retransmits-vs-max-congestion-window": points(of.RETRANSMIT_RATE, of.CWND),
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


def _impairment(chapter: Chapter) -> dict[str, Chart]:
    profiles = partial(_by_profile, chapter)
    compared = [BARE_LINK, OFFLOADING_VPN, KERNEL_VPN]
    return {
        "Ping Average RTT Heatmap": profiles(of.RTT),
        "TCP Throughput Heatmap": profiles(of.TCP),
        "UDP Receiver Throughput Heatmap": profiles(of.UDP),
        "Parallel TCP Throughput Heatmap": profiles(of.PARALLEL),
        "QUIC Bandwidth Heatmap": profiles(of.QUIC),
        "Video Streaming Quality Heatmap": profiles(of.RIST),
        "Nix Cache Download Time Heatmap": profiles(of.NIX),
        "headscale-vs-internal-across-profiles": profiles(of.TCP, lines, *compared),
        "no_vpn_kernel_tuning_comparison": _by_tuning(chapter, BARE_LINK),
        "headscale-gap-reversal": _by_tuning(chapter, OFFLOADING_VPN),
    }


def _chart(
    plot: Plot, title: str, axis: str, tops: Iterable[str], rows: Rows, **more: Any
) -> Chart:
    heads, entries = [row for row, _ in rows], [list(map(Entry.of, values)) for _, values in rows]
    table = Table(title, list(map(Heading, tops)), heads, entries, _CLEAN, quantity=axis)
    return plot, replace(table, footnote=FOOTNOTE, **more)


def _at_baseline(chapter: Chapter, quantities: Sequence[Quantity]) -> Rows:
    return [
        (chapter.row(vpn), [chapter.value(quantity, vpn) for quantity in quantities])
        for vpn in chapter.ranked(quantities[0])
    ]


def _ranked(quantity: Quantity, subtitle: str) -> dict[str, Any]:
    direction = f"{'lower' if quantity.lower_first else 'higher'} is better"
    return {"subtitle": f"{subtitle}, {direction}", "lower_is_better": quantity.lower_first}


def _bars(chapter: Chapter, quantity: Quantity, subtitle: str = _CLEAN) -> Chart:
    rows, title = _at_baseline(chapter, [quantity]), quantity.title
    return _chart(bars, title, str(quantity), [title], rows, **_ranked(quantity, subtitle))


def _grouped(chapter: Chapter, title: str, axis: str, series: Mapping[str, Quantity]) -> Chart:
    shown = list(series.values())
    return _chart(bars, title, f"{axis} ({shown[0].unit})", series, _at_baseline(chapter, shown))


def _scatter(chapter: Chapter, across: Quantity, up: Quantity) -> Chart:
    plot = partial(scatter, logarithmic_x=across is of.RETRANSMIT_RATE)
    title = f"{up.title} by {across.title.replace('Mean', 'mean')}"
    return _chart(plot, title, "", [str(across), str(up)], _at_baseline(chapter, [across, up]))


def _scaling(chapter: Chapter) -> Chart:
    vpns = chapter.ranked_by(lambda vpn: [chapter.scaling(vpn)])
    rows = [(chapter.row(vpn), [chapter.scaling(vpn)]) for vpn in vpns]
    plot, axis = partial(bars, reference=1.0), "Parallel over single-stream throughput (ratio)"
    subtitle = "Baseline. At the dashed line, all links together carry what one does alone"
    return _chart(plot, "Parallel TCP scaling", axis, ["Scaling"], rows, subtitle=subtitle)


def _by_profile(chapter: Chapter, what: Quantity, plot: Plot = heatmap, *vpns: str) -> Chart:
    rows = [
        (chapter.row(vpn), [chapter.value(what, vpn, profile) for profile in chapter.profiles])
        for vpn in vpns or chapter.ranked(what)
    ]
    more = _ranked(what, f"{'Sum' if what is of.PARALLEL else 'Mean'} over the links")
    title, columns = f"{what.title} by profile", map(profile_title, chapter.profiles)
    return _chart(plot, title, str(what), columns, rows, notes=_profiles(chapter), **more)


def _profiles(chapter: Chapter) -> tuple[str, ...]:
    known = chapter.main.campaign.profiles
    return explanations(known[name] for name in chapter.profiles if name in known)


def _by_host(chapter: Chapter, quantity: Quantity) -> Chart:
    hosts = list(chapter.main.campaign.hosts) or ["unknown"]
    rows = [
        (chapter.row(vpn), [chapter.value(quantity, vpn, host=host) for host in hosts])
        for vpn in chapter.ranked(quantity)
    ]
    more = _ranked(quantity, "Baseline, by host")
    return _chart(heatmap, quantity.title, str(quantity), hosts, rows, **more)


def _by_link(chapter: Chapter, vpn: str) -> Chart:
    row, trials = chapter.row(vpn), chapter.main.trials(vpn, BASELINE, "tcp")
    links = {trial.trial.source: trial.link for trial in trials} or {"": "all links"}
    rows = [(replace(row, title=links[h]), [chapter.value(of.TCP, vpn, host=h)]) for h in links]
    title = f"{row.title}: TCP throughput by link"
    return _chart(bars, title, str(of.TCP), [of.TCP.title], rows, subtitle="Baseline")


def _by_tuning(chapter: Chapter, vpn: str) -> Chart:
    """The bare link's throughput, or that over a VPN's."""

    def value(profile: str, tuning: str) -> Value:
        bare, own = (chapter.value(of.TCP, name, profile, tuning) for name in (BARE_LINK, vpn))
        return bare if vpn == BARE_LINK else bare.over(own, f"TCP throughput over {row.title}'s")

    row = chapter.row(vpn)
    rows = [
        (replace(row, title=profile_title(name)), [value(name, own) for own in chapter.tunings])
        for name in chapter.profiles
    ]
    plot, title, axis = partial(bars), "TCP throughput without a VPN", str(of.TCP)
    if vpn != BARE_LINK:
        plot, title = partial(bars, reference=1.0), f"Internal over {row.title}"
        axis = "Ratio of TCP throughput (above 1, Internal is faster)"
    columns = map(str.capitalize, chapter.tunings)
    more = {"subtitle": "One stream, mean over the links", "notes": _profiles(chapter)}
    return _chart(plot, f"{title}, by kernel tuning", axis, columns, rows, **more)


def _durations(chapter: Chapter) -> Chart:
    phases, title = (SETTING_UP, MEASURING, WAITING), "Time to run the suite"
    spent = {vpn: chapter.main.campaign.time_spent.get((vpn, BASELINE), {}) for vpn in chapter.vpns}
    rows = [
        (chapter.row(vpn), [Value(spent[vpn].get(phase)) for phase in phases])
        for vpn in sorted(spent, key=lambda vpn: (not spent[vpn], sum(spent[vpn].values())))
    ]
    return _chart(stacked_bars, title, "Time (s)", phases, rows, subtitle="Baseline")


def _success_rate(chapter: Chapter) -> Chart:
    def rate(vpn: str) -> list[Value]:
        ran = filter(None, (chapter.main.trials(vpn, BASELINE, test) for test in _TESTS))
        passed = [100 * any(trial.as_recorded for trial in trials) for trials in ran]
        return [Value(fmean(passed) if passed else None)]

    tests = sum(any(chapter.main.trials(v, BASELINE, t) for v in chapter.vpns) for t in _TESTS)
    subtitle = f"Baseline, {counted(tests, 'test')}. A test passes if any one link gave a result"
    rows = [(chapter.row(vpn), rate(vpn)) for vpn in chapter.ranked_by(rate)]
    title, axis = "Benchmark success rate", "Tests passed (% of those run)"
    return _chart(bars, title, axis, ["Passed"], rows, subtitle=subtitle)
