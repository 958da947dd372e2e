"""The one writer of Markdown. Text stays text, and tables are padded to read in a terminal too."""

import re
from collections.abc import Container, Iterable, Sequence

from meshbench_analysis.data.text import one_line

_WIDEST = 60  # one long sentence should not stretch every row


def markdown_text(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so file names stay readable."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def markdown_list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Container[int] = ()
) -> str:
    lines = [[markdown_text(text) for text in line] for line in (header, *rows)]
    widths = [min(max(4, *map(len, column)), _WIDEST) for column in zip(*lines, strict=True)]
    rule = ["-" * (width - 1) + (":" if n in numeric else "-") for n, width in enumerate(widths)]

    def padded(line: Sequence[str]) -> str:
        texts = (
            text.rjust(widths[n]) if n in numeric else text.ljust(widths[n])
            for n, text in enumerate(line)
        )
        return f"| {' | '.join(texts)} |"

    return "\n".join(map(padded, [lines[0], rule, *lines[1:]]))
