"""The chapter's twelve tables, with its labels, headings and digits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.data.rows import Row
from meshbench_analysis.data.text import CROSS, MARK, number, profile_title
from meshbench_analysis.readers.thesis.reader import KERNEL_VPN, OFFLOADING_VPN
from meshbench_analysis.render.files import FAILED
from meshbench_analysis.render.table import Entry, Heading, Table
from meshbench_analysis.thesis import chapter as of
from meshbench_analysis.thesis.chapter import BASELINE, HIGH, LOW, MEDIUM, Chapter, Quantity, Value

FOOTNOTE = f"{MARK} has a caveat: see audit.md"

Digits = Callable[[float], str]
Column = tuple[str, Callable[[str], Value | None], Digits]
_Profiles = dict[Quantity, tuple[str, ...]]
_Subjects = dict[str, tuple[str, str]]  # by heading, a VPN and a tuning


def _entry(value: Value | None, digits: Digits) -> Entry:
    """None is a cell that does not apply."""
    if value is None or value.crossed:
        return Entry(FAILED, estimate=value or Value())
    return Entry(value.absence if value.value is None else digits(value.value), estimate=value)


def _fixed(decimals: int, suffix: str = "", sign: str = "") -> Digits:
    def digits(value: float) -> str:
        text = f"{value:{sign}.{decimals}f}"
        # A small value that was measured must not read as a zero.
        return (number(value) if value and not float(text) else text) + suffix

    return digits


def _three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return _fixed(2 if rounded < 10 else 1 if rounded < 100 else 0)(value)


def _count(value: float) -> str:
    return f"{value:.{1 if value < 10 else 0}f}".removesuffix(".0")


def _percent(ratio: float) -> float:
    return 100 * ratio


def chapter_tables(chapter: Chapter) -> list[Table]:
    return [*_baseline_tables(chapter), *_impairment_tables(chapter), *_comparisons(chapter)]


def _by_vpn(chapter: Chapter, name: str, title: str, vpns: list[str], *columns: Column) -> Table:
    entries = [[_entry(value(vpn), digits) for _, value, digits in columns] for vpn in vpns]
    headings, rows = [Heading(heading) for heading, *_ in columns], list(map(chapter.row, vpns))
    return Table(title, headings, rows, entries, footnote=FOOTNOTE, name=name)


def _column(chapter: Chapter, title: str, what: Quantity, digits: Digits = _three_digits) -> Column:
    return title, partial(chapter.value, what), digits


def _baseline_tables(chapter: Chapter) -> list[Table]:
    value = chapter.value

    def share(vpn: str) -> Value:
        return value(of.TCP, vpn).over(value(of.TCP, BARE_LINK), "Share of Internal (%)", _percent)

    def spike(vpn: str) -> Value:
        return value(of.MAX_RTT, vpn).over(value(of.RTT, vpn), "Maximum over mean RTT")

    def overhead(vpn: str) -> Value | None:
        if vpn == BARE_LINK:
            return None
        bare = value(of.NIX, BARE_LINK)
        return value(of.NIX, vpn).over(bare, "Nix overhead (%)", lambda ratio: _percent(ratio - 1))

    table, column = partial(_by_vpn, chapter), partial(_column, chapter)
    return [
        table(
            "tcp_baseline",
            "Throughput and retransmits of one TCP stream on the clean network: means over the "
            "links, fastest first.",
            chapter.ranked(of.TCP),
            column("Throughput (Mbps)", of.TCP),
            ("Baseline (%)", share, _fixed(1)),
            column("Retransmits", of.RETRANSMITS, _count),
        ),
        table(
            "latency_baseline",
            "Ping on the clean network, lowest RTT first. The spike ratio divides the maximum RTT "
            "by the mean.",
            chapter.ranked(of.RTT),
            column("Avg RTT (ms)", of.RTT),
            column("Max RTT (ms)", of.MAX_RTT),
            ("Spike Ratio", spike, _fixed(1, CROSS)),
            column("Jitter (ms)", of.JITTER),
        ),
        table(
            "parallel_scaling",
            "One TCP link against the sum of all links at once, on the clean network.",
            chapter.ranked_by(lambda vpn: [chapter.scaling(vpn)]),
            column("Single (Mbps)", of.TCP),
            column("Parallel (Mbps)", of.PARALLEL),
            ("Scaling", chapter.scaling, _fixed(2, CROSS)),
        ),
        table(
            "udp_baseline",
            "What the receiver got of a UDP stream on the clean network.",
            chapter.ranked(of.UDP),
            column("Receiver (Mbps)", of.UDP),
            column("Loss (%)", of.UDP_LOSS, _fixed(1)),
        ),
        table(
            "nix_cache",
            "Time to copy a closure from a Nix binary cache on the clean network, and the "
            "overhead over Internal.",
            chapter.ranked(of.NIX),
            column("Mean (s)", of.NIX, _fixed(2)),
            ("Overhead (%)", overhead, _fixed(1, sign="+")),
        ),
    ]


def _impairment_tables(chapter: Chapter) -> list[Table]:
    def retention(vpn: str) -> Value:
        low, clean = chapter.value(of.TCP, vpn, LOW), chapter.value(of.TCP, vpn)
        return low.over(clean, "TCP retention (%)", _percent)

    def table(name: str, quantity: Quantity, order: str, digits: Digits, *more: Column) -> Table:
        columns = [
            (profile_title(profile), partial(chapter.value, quantity, profile=profile), digits)
            for profile in chapter.profiles
        ]
        caption = f"{quantity} under each profile, best at {profile_title(order)} first."
        caption += " Retention divides Low by Baseline." if more else ""
        return _by_vpn(chapter, name, caption, chapter.ranked(quantity, order), *columns, *more)

    kept: Column = ("Retention", retention, _fixed(1, "%"))
    return [
        table("ping_impairment", of.RTT, HIGH, _fixed(2)),
        table("tcp_impairment", of.TCP, BASELINE, _three_digits, kept),
        table("parallel_impairment", of.PARALLEL, BASELINE, _three_digits),
        table("rist_impairment", of.RIST, HIGH, _fixed(1)),
        table("nix_impairment", of.NIX, LOW, _three_digits),
    ]


def _comparisons(chapter: Chapter) -> list[Table]:
    titles = {
        of.TCP: "Single TCP (Mbps)",
        of.PARALLEL: "Parallel TCP (Mbps)",
        of.RETRANSMIT_RATE: "Retransmit %",
        of.NIX: "Nix cache (s)",
    }

    def table(name: str, title: str, corner: str, rows: _Profiles, columns: _Subjects) -> Table:
        lines = [(quantity, profile) for quantity, own in rows.items() for profile in own]
        heads = [Row(titles[quantity], under=profile_title(profile)) for quantity, profile in lines]
        values = [[chapter.value(q, v, p, t) for v, t in columns.values()] for q, p in lines]
        entries = [[_entry(value, _three_digits) for value in row] for row in values]
        shown = Table(title, list(map(Heading, columns)), heads, entries, footnote=FOOTNOTE)
        return replace(shown, corner=(corner, "Profile"), name=name)

    vpns = {
        chapter.row(vpn).title: (vpn, chapter.tunings[0])
        for vpn in (BARE_LINK, OFFLOADING_VPN, KERNEL_VPN)
    }
    anomaly = {of.TCP: (LOW, MEDIUM, HIGH), of.PARALLEL: (LOW, MEDIUM), of.NIX: (MEDIUM, HIGH)}
    tuned = {
        of.TCP: (BASELINE, LOW, MEDIUM),
        of.PARALLEL: (LOW, MEDIUM),
        of.RETRANSMIT_RATE: (MEDIUM,),
        of.NIX: (MEDIUM,),
    }
    tunings = {name.capitalize(): (BARE_LINK, name) for name in chapter.tunings}
    beside = "Two VPNs beside the bare link on impaired networks."
    under = "The bare link under each set of kernel TCP settings."
    return [
        table("headscale_anomaly", beside, "Benchmark", anomaly, vpns),
        table("kernel_tuning_internal", under, "Metric", tuned, tunings),
    ]
