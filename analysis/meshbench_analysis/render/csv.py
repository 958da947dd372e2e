"""The one writer of CSV."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TextIO

Rows = Iterable[Sequence[object]]


def write_csv(file: TextIO, header: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_csv_field, header))
    writer.writerows(map(_csv_field, row) for row in rows)


def csv_text(header: Sequence[str], rows: Rows) -> str:
    write_csv(text := io.StringIO(), header, rows)
    return text.getvalue()


def _csv_field(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return _harmless(value) if isinstance(value, str) else value


@lru_cache(maxsize=4096)
def _harmless(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")) and text.strip("+-.0123456789"):
        text = f"'{text}"
    return text.replace("\r", " ")
