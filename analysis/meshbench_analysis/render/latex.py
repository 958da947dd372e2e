"""The one writer of LaTeX. A table needs no package, so that it drops into any document."""

from collections.abc import Sequence

from meshbench_analysis.data.text import CROSS, MARK, one_line

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end they would be its options
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    CROSS: r"$\times$",
    MARK: r"$^\dagger$",
    "→": r"$\rightarrow$",
}
# The accented letters that pdflatex sets in its default font encoding.
_LATIN = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"


def latex_text(text: str) -> str:
    def spelled(char: str) -> str:
        known = char.isascii() or char in _LATIN or char in _LATIN[:-2].upper()
        return _LATEX.get(char, char if known else f"U+{ord(char):04X}")

    return "".join(map(spelled, one_line(text)))


def latex_table(label: str, caption: str, table: Sequence[Sequence[str]], names: int) -> str:
    """The first `names` columns are text, and the others are numbers."""

    def entry(text: str) -> str:
        plain = latex_text(text.removesuffix(MARK))
        return rf"{plain}\rlap{{{_LATEX[MARK]}}}" if text.endswith(MARK) else plain

    header, *rows = table
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip\renewcommand{\arraystretch}{1.15}",
        rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(header) - names)}}}",
        r"\hline",
        " & ".join(rf"\textbf{{{latex_text(title)}}}" for title in header) + r" \\",
        r"\hline",
        *(" & ".join(map(entry, row)) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
