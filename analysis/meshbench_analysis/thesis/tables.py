"""The chapter's twelve tables, with its labels, headings and digits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from meshbench.model.trial import BARE_LINK
from meshbench_analysis.readers.thesis.reader import KERNEL_VPN, OFFLOADING_VPN
from meshbench_analysis.tables import FAILED, Table, absent
from meshbench_analysis.text import CROSS, MARK, number, profile_title
from meshbench_analysis.thesis import chapter as of
from meshbench_analysis.thesis.chapter import (
    BASELINE,
    HIGH,
    LOW,
    MEDIUM,
    Chapter,
    Quantity,
    Value,
    tuning_title,
)

FOOTNOTE = f"{MARK} has a caveat: see audit.md"

Digits = Callable[[float], str]


@dataclass(frozen=True)
class Entry:
    row: tuple[str, ...]
    column: str
    value: Value | None  # None where the cell does not apply
    digits: Digits

    @property
    def printed(self) -> str:
        if self.value is None:
            return FAILED
        published = self.value.published
        return absent(self.value.estimate) if published is None else self.digits(published)


@dataclass(frozen=True)
class ChapterTable:
    name: str
    caption: str
    row_headings: tuple[str, ...]
    entries: list[list[Entry]]

    @property
    def label(self) -> str:
        return f"tab:{self.name}"

    def layout(self) -> Table:
        blank = Value("", "")
        return Table(
            label=self.label,
            caption=self.caption,
            header=[*self.row_headings, *(entry.column for entry in self.entries[0])],
            names=[list(row[0].row) for row in self.entries],
            cells=[[(entry.value or blank).estimate for entry in row] for row in self.entries],
            printed=[[entry.printed for entry in row] for row in self.entries],
            footnote=FOOTNOTE,
        )


Column = tuple[str, Callable[[str], Value | None], Digits]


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


def chapter_tables(chapter: Chapter) -> list[ChapterTable]:
    return [*_baseline_tables(chapter), *_impairment_tables(chapter), *_comparisons(chapter)]


def _by_vpn(
    chapter: Chapter, name: str, caption: str, vpns: list[str], columns: Sequence[Column]
) -> ChapterTable:
    entries = [
        [
            Entry((chapter.row(vpn).title,), title, cell(vpn), digits)
            for title, cell, digits in columns
        ]
        for vpn in vpns
    ]
    return ChapterTable(name, caption, ("VPN",), entries)


def _column(
    chapter: Chapter,
    title: str,
    quantity: Quantity,
    digits: Digits = _three_digits,
    profile: str = BASELINE,
) -> Column:
    return title, lambda vpn: chapter.value(quantity, vpn, profile), digits


def _baseline_tables(chapter: Chapter) -> list[ChapterTable]:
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

    return [
        _by_vpn(
            chapter,
            "tcp_baseline",
            "Throughput and retransmits of one TCP stream on the clean network: means over the "
            "links, fastest first.",
            chapter.ranked(of.TCP),
            [
                _column(chapter, "Throughput (Mbps)", of.TCP),
                ("Baseline (%)", share, _fixed(1)),
                _column(chapter, "Retransmits", of.RETRANSMITS, _count),
            ],
        ),
        _by_vpn(
            chapter,
            "latency_baseline",
            "Ping on the clean network, lowest RTT first. The spike ratio divides the maximum RTT "
            "by the mean.",
            chapter.ranked(of.RTT),
            [
                _column(chapter, "Avg RTT (ms)", of.RTT),
                _column(chapter, "Max RTT (ms)", of.MAX_RTT),
                ("Spike Ratio", spike, _fixed(1, CROSS)),
                _column(chapter, "Jitter (ms)", of.JITTER),
            ],
        ),
        _by_vpn(
            chapter,
            "parallel_scaling",
            "One TCP link against the sum of all links at once, on the clean network.",
            chapter.ranked_by(lambda vpn: [chapter.scaling(vpn)]),
            [
                _column(chapter, "Single (Mbps)", of.TCP),
                _column(chapter, "Parallel (Mbps)", of.PARALLEL),
                ("Scaling", chapter.scaling, _fixed(2, CROSS)),
            ],
        ),
        _by_vpn(
            chapter,
            "udp_baseline",
            "What the receiver got of a UDP stream on the clean network.",
            chapter.ranked(of.UDP),
            [
                _column(chapter, "Receiver (Mbps)", of.UDP),
                _column(chapter, "Loss (%)", of.UDP_LOSS, _fixed(1)),
            ],
        ),
        _by_vpn(
            chapter,
            "nix_cache",
            "Time to copy a closure from a Nix binary cache on the clean network, and the "
            "overhead over Internal.",
            chapter.ranked(of.NIX),
            [
                _column(chapter, "Mean (s)", of.NIX, _fixed(2)),
                ("Overhead (%)", overhead, _fixed(1, sign="+")),
            ],
        ),
    ]


def _impairment_tables(chapter: Chapter) -> list[ChapterTable]:
    def retention(vpn: str) -> Value:
        low, clean = chapter.value(of.TCP, vpn, LOW), chapter.value(of.TCP, vpn)
        return low.over(clean, "TCP retention (%)", _percent)

    def table(
        name: str, quantity: Quantity, order: str, digits: Digits, *more: Column
    ) -> ChapterTable:
        columns = [
            _column(chapter, profile_title(profile), quantity, digits, profile)
            for profile in chapter.profiles
        ]
        caption = f"{quantity} under each profile, best at {profile_title(order)} first."
        caption += " Retention divides Low by Baseline." * bool(more)
        return _by_vpn(chapter, name, caption, chapter.ranked(quantity, order), [*columns, *more])

    kept: Column = ("Retention", retention, _fixed(1, "%"))
    return [
        table("ping_impairment", of.RTT, HIGH, _fixed(2)),
        table("tcp_impairment", of.TCP, BASELINE, _three_digits, kept),
        table("parallel_impairment", of.PARALLEL, BASELINE, _three_digits),
        table("rist_impairment", of.RIST, HIGH, _fixed(1)),
        table("nix_impairment", of.NIX, LOW, _three_digits),
    ]


def _comparisons(chapter: Chapter) -> list[ChapterTable]:
    titles = {
        of.TCP: "Single TCP (Mbps)",
        of.PARALLEL: "Parallel TCP (Mbps)",
        of.RETRANSMIT_RATE: "Retransmit %",
        of.NIX: "Nix cache (s)",
    }

    def entries(
        rows: dict[Quantity, tuple[str, ...]], columns: dict[str, tuple[str, str]]
    ) -> list[list[Entry]]:
        return [
            [
                Entry(
                    (titles[quantity], profile_title(profile)),
                    title,
                    chapter.value(quantity, vpn, profile, tuning),
                    _three_digits,
                )
                for title, (vpn, tuning) in columns.items()
            ]
            for quantity, profiles in rows.items()
            for profile in profiles
        ]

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
    return [
        ChapterTable(
            "headscale_anomaly",
            "Two VPNs beside the bare link on impaired networks.",
            ("Benchmark", "Profile"),
            entries(anomaly, vpns),
        ),
        ChapterTable(
            "kernel_tuning_internal",
            "The bare link under each set of kernel TCP settings.",
            ("Metric", "Profile"),
            entries(tuned, {tuning_title(name): (BARE_LINK, name) for name in chapter.tunings}),
        ),
    ]
